"""A participant's session: its plan, its screens and its log."""
