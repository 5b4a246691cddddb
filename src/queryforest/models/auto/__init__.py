"""The default predictor. Start at `blend.py`."""
