"""A learner's rows: where they are held, and how a batch, a position or an id finds them."""
