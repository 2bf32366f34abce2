"""What picks the next trial: a fixed schedule, or the answers so far."""
