"""A project's rows on disk: how they come in, their parts, their ids and their cached codes."""
