"""How many participants and trials a study needs."""
