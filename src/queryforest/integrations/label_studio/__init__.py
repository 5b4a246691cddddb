"""A project's batches as Label Studio's tasks, and its exports as labels. Nothing here talks to a server."""

from queryforest.integrations.label_studio.outgoing import config, tasks
from queryforest.integrations.label_studio.teaching import Taught, teach

__all__ = ["Taught", "config", "tasks", "teach"]
