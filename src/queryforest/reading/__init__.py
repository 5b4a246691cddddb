"""Reading tables from files as people save them, and writing them. Start at `reading.py`."""
