"""Labels: their classes, the answers so far, and the one parser of the cells that hold them."""
