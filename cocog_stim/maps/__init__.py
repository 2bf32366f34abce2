"""The similarity map of a set of pictures: its model, its sampler and its trials. NumPy only."""
