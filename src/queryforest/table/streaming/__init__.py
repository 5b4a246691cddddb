"""Tables that are larger than memory: read a block at a time, and kept in temporary files."""
