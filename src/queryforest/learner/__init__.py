"""The loop of query and teach: a frozen `Snapshot` of a job, and `ActiveLearner`, which moves from one to the next."""
