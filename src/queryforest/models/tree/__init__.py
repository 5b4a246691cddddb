"""A single tree, and the ways to read it. Start at `single.py`."""
