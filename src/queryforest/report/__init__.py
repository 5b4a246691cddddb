"""A project's overview as HTML."""
