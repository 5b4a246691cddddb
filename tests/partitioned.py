"""A table, and ways to cut it, for the tests of Dask frames."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import queryforest as qf

ROWS = 3000


def table(n=ROWS):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"r{number}" for number in rng.permutation(n)],
            "a": rng.normal(size=n),
            "b": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "count": rng.poisson(3, n),
            "town": np.sort(rng.choice(["Bath", "Hull", "York"], n)),  # Each partition lacks some levels.
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"),
            "rare": (np.arange(n) == n - 7) * 1.0,
        }
    )


FRAME = table()
TRUTH = np.where((FRAME.a + (FRAME.town == "Hull")) > 1, "yes", "no")


def cut(frame, *ends):
    """Partitions that end at these rows, with unknown divisions and each with an index from 0."""
    pieces = [frame.iloc[a:b].reset_index(drop=True) for a, b in zip((0, *ends), (*ends, len(frame)), strict=True)]
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=frame.iloc[:0])


def taught(source, **settings):
    learner = qf.ActiveLearner(source, **{"id_column": "id", "model": "forest", "random_state": 3} | settings)
    learner.teach(rows=np.arange(0, ROWS, 50), labels=TRUTH[::50])
    return learner


def assert_same(one, other):
    assert len(one) > 0
    assert one.rows.tolist() == other.rows.tolist()
    assert one.ids.tolist() == other.ids.tolist()
    np.testing.assert_array_equal(one.scores, other.scores)
