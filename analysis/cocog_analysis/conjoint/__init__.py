"""Conjoint measurement (Ho, Landy & Maloney, 2008): stimuli with a known level of each factor."""
