"""Batches as Label Studio's tasks, and its exports as labels. Nothing here talks to a server."""
