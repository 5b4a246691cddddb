"""The labelling page: a JSON API over a project's desk, and the static files that use it."""
