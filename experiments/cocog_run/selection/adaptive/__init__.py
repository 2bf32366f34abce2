"""Selectors that learn from the answers. docs/explanations/adaptive.md gives the method."""
