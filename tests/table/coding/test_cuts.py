import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from queryforest.table.coding.cuts import choose_cuts


def cuts_of(values, max_bins=255):
    return choose_cuts(*np.unique(np.asarray(values, float), return_counts=True), max_bins)


def test_cuts_lie_midway_between_neighbours():
    assert cuts_of([4, 1, 2, 2, 10]).tolist() == [1.5, 3, 7]


def test_quantile_bins_are_even():
    assert cuts_of(range(100), 4).tolist() == [24.5, 49.5, 74.5]


def test_a_dominant_value_gets_one_bin_and_leaves_the_rest_to_the_others():
    rare = np.random.default_rng(0).normal(size=1000)
    cuts = cuts_of(np.r_[np.zeros(999_000), rare])
    assert len(cuts) > 245
    assert np.searchsorted(cuts, 0) not in np.searchsorted(cuts, rare)


def test_infinities_have_bins_of_their_own():
    cuts = cuts_of([-np.inf, *range(1000), np.inf])
    assert np.searchsorted(cuts, [-np.inf, -1e300, 1e300, np.inf]).tolist() == [0, 1, len(cuts) - 1, len(cuts)]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.dictionaries(st.floats(allow_nan=False), st.sampled_from([1, 2, 50, 10_000]), min_size=2), st.integers(2, 9))
def test_cuts_are_finite_rising_within_the_limit_and_leave_no_bin_empty(counts, max_bins):
    values = np.array(sorted(counts))
    cuts = choose_cuts(values, np.array([counts[value] for value in values]), max_bins)
    assert len(cuts) < max_bins
    assert np.isfinite(cuts).all()
    assert (cuts[1:] > cuts[:-1]).all()
    bins = len(set(np.searchsorted(cuts, values)))
    assert bins == len(cuts) + 1 > 1 or -np.finfo(float).max in values
    assert len(values) > max_bins or bins == len(values) or -np.finfo(float).max in values
