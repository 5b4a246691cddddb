"""Plain values in, HTML or a picture out: the report, the notebook's cards, and saving a plot."""
