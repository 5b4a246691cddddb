"""Working toward a stated accuracy or recall, and proving it."""
