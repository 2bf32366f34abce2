"""The `creatures` renderer: novel objects, drawn on the CPU, whose true factors are known."""
