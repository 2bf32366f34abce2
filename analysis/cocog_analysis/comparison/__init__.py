"""Which concept moved choices most, by how much, and for whom."""
