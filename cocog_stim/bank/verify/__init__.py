"""What a finished bank achieved, and what the researcher should know about it."""
