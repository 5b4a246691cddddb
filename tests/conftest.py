def pytest_make_parametrize_id(val, argname):
    """A gzip or zip file holds the time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
