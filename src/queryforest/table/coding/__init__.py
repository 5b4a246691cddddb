"""From a table's cells to its schema (`inference.py`), and with that to its codes (`coder.py`)."""
