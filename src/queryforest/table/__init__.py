"""Tables of any library or size, their schema, and their pool of codes, one byte a cell."""
