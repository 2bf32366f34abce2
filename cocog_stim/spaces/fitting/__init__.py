"""Fit a space to choices, similarities or an embedding, and score it."""
