"""From a plan to saved pictures and the rows that describe them."""
