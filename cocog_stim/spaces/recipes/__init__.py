"""How the shipped spaces of photos were fitted."""
