"""Adaptive selection for a map, from the answers of everybody so far."""
