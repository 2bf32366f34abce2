"""What a continuum is made of: its line, its pictures, and how these are picked from a pool."""
