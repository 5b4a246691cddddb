"""Files of labels as they come back from a spreadsheet. Start at `parsing.py`."""
