"""Refit the concept encoder to a study's answers."""
