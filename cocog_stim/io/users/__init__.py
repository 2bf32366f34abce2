"""Tables as people and other programs save them. All guessing about a file is done here."""
