import numpy as np
import pytest

from queryforest import QueryForestError, alc
from queryforest.evaluation.curves import labels_to_reach, mean_interval, mean_skill, search_area


@pytest.mark.parametrize(
    ("labels", "scores", "total", "expected"),
    [
        ([1, 10, 100], [0.5, 0.5, 0.5], None, 0),
        ([1, 7], [1, 1], 1000, 1),
        ([1, 4], [0.5, 1], None, 0.5),
        ([1, 4], [0.5, 1], 16, 0.75),
        ([1, 2, 8], [0.5, 0.7, 0.9], None, 2 * (0.6 + 2 * 0.8) / 3 - 1),
        ([1], [0.75], 8, 0.5),
    ],
)
def test_alc_equals_the_area_worked_out_on_paper(labels, scores, total, expected):
    assert alc(labels, scores, total) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("labels", "scores", "total", "cause"),
    [
        ([], [], None, "not empty"),
        ([1, 2], [0.5], None, "same length"),
        ([2, 4], [0.5, 0.6], None, "starts at 1"),
        ([1, 5, 5], [0.5, 0.6, 0.7], None, "must rise"),
        ([1, 2], [50, 60], None, "from 0 to 1"),
        ([1, 2], [0.5, np.nan], None, "from 0 to 1"),
        ([1, 8], [0.5, 0.6], 4, "runs to 8"),
        ([1], [0.5], None, "no area"),
        ([1, "many"], [0.5, 0.6], None, "must be numbers"),
    ],
)
def test_alc_refuses_what_is_no_curve(labels, scores, total, cause):
    with pytest.raises(QueryForestError, match=cause):
        alc(labels, scores, total)


def test_errors_give_the_mean_r_squared_and_none_counts_below_zero():
    assert mean_skill([1, 2, 8], [81, 1, 0], unskilled=4) == pytest.approx((0.375 + 2 * 0.875) / 3)


@pytest.mark.parametrize(
    ("goal", "logarithmic", "expected"),
    [(0.4, True, 1), (0.7, True, 8), (0.7, False, 10), (0.61, False, 5), (0.8, True, 16), (0.81, True, None)],
)
def test_a_goal_is_reached_where_the_curve_first_crosses_it(goal, logarithmic, expected):
    assert labels_to_reach([1, 4, 16, 64], [0.5, 0.6, 0.8, 0.65], goal, logarithmic=logarithmic) == expected


@pytest.mark.parametrize(("found", "expected"), [([1, 5, 5], 1), ([1, 2, 3], 0), ([1, 3, 5], 0.5), ([1, 1, 1], -0.5)])
def test_a_search_is_placed_between_chance_and_the_ideal(found, expected):
    assert search_area([1, 6, 11], found, positives=5, rows=21) == pytest.approx(expected)


def test_one_batch_of_the_whole_table_gains_nothing():
    assert search_area([1, 21], [1, 5], positives=5, rows=21) == 0


def test_the_interval_is_students():
    half = 4.3027 / 3**0.5  # The tabled t for two degrees of freedom.
    assert mean_interval([1, 2, 3]) == pytest.approx((2, 2 - half, 2 + half), abs=1e-4)


def test_one_repeat_has_no_interval():
    assert mean_interval([0.3]) == pytest.approx((0.3, np.nan, np.nan), nan_ok=True)
