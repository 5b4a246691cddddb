"""The files that go out to be labelled, and those that come back."""
