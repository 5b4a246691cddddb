"""How a batch, a position or an id finds rows."""
