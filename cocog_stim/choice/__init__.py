"""The choice rule, and how well it predicts answers."""
