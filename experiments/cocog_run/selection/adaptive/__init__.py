"""Adaptive selection: each trial is chosen from the answers so far. See docs/explanations/adaptive.md."""
