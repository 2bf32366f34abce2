"""A map of how alike people find a set of pictures, and how far it can be trusted."""
