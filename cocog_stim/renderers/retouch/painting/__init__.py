"""Find a photo's object, and change it by a few smooth parameters."""
