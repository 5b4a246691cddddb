"""From files and frames to a schema and a pool of one byte a cell."""
