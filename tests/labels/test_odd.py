import warnings

import numpy as np
import pytest

from queryforest.errors import QueryForestWarning
from queryforest.labels.odd import find_odd, warn_of_odd

HONEST = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "log-normal": lambda rng, n: rng.lognormal(0, 1, n),
    "very skewed": lambda rng, n: rng.lognormal(0, 3, n),
    "mirrored": lambda rng, n: 100 - rng.lognormal(0, 2, n),
    "mostly zero": lambda rng, n: rng.lognormal(5, 1, n) * (rng.random(n) < 0.1),
    "counts": lambda rng, n: rng.poisson(0.5, n).astype(float),
}


@pytest.mark.parametrize("kind", HONEST)
@pytest.mark.parametrize("n", [12, 50, 400])
def test_honest_labels_are_seldom_odd(kind, n):
    rng = np.random.default_rng(0)
    assert sum(find_odd(HONEST[kind](rng, n)).any() for _ in range(200)) <= 6


@pytest.mark.parametrize("factor", [1000, 0.001])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("spread", [0, 0.01, 0.6])
@pytest.mark.parametrize(("n", "slips"), [(12, [3]), (100, [3, 40])])
def test_slips_of_three_places_are_found(factor, sign, spread, n, slips):
    labels = sign * np.random.default_rng(0).lognormal(4, spread, n)
    labels[slips] *= factor
    assert np.flatnonzero(find_odd(labels)).tolist() == slips


@pytest.mark.parametrize("labels", [[], [5], [1, 1e6], [0] * 20, [0] * 20 + [300], [1] * 50 + [1000] * 10])
def test_too_few_labels_or_a_whole_group_are_not_odd(labels):
    assert not find_odd(np.array(labels, float)).any()


def test_the_warning_names_only_new_rows():
    labels = {10 * row: 20.0 + row for row in range(12)} | {7: 25_500.0}
    with pytest.warns(QueryForestWarning, match=r"A label is far .* from 20 to 31: 25500 for row 7\. If"):
        warn_of_odd(labels, [7, 10], "row {}".format)
    with warnings.catch_warnings(action="error"):
        warn_of_odd(labels, [10], "row {}".format)
