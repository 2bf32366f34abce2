"""`cocog serve`: live browser sessions."""
