"""The `retrieve` renderer: the pool's best photo for each target."""
