"""How objects show in Jupyter. Nothing here fits a model or reads a pool."""
