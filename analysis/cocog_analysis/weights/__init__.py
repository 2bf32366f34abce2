"""Each person's concept weights, and the population that they come from."""
