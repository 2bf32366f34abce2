"""Front ends ask a session what to show, and submit the answers."""
