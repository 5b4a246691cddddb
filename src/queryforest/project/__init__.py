"""A labelling job on disk, around the same `ActiveLearner`."""
