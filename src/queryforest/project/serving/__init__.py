"""A project as the labelling page uses it, without any HTTP. Start at `desk.py`."""
