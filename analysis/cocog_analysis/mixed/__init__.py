"""Hierarchical models of choices with lapses: their statement in PyMC, and a quick sampler."""
