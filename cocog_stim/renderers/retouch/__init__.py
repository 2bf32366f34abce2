"""The `retouch` renderer: the same photo, with its object's colour, shading and texture changed."""
