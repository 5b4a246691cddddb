from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from queryforest.errors import QueryForestError
from queryforest.estimators.decision_tree import DecisionTreeClassifier


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    towns = rng.choice([f"A town with the number {i}" for i in range(30)], 3000)
    return DecisionTreeClassifier().fit(pd.DataFrame({"x": rng.random(3000), "town": towns}), rng.integers(0, 4, 3000))


def test_the_top_of_a_large_tree_is_drawn_with_no_text_overlapping_or_cut_off(large):
    figure = large.plot()
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in figure.axes[0].texts]
    assert 30 < len(boxes) < 200
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_dollar_signs_are_no_formula(tmp_path):
    tree = DecisionTreeClassifier().fit(pd.DataFrame({r"$\nope$": [1, 2]}), ["$a^$", "b"])
    texts = {text.get_text() for text in tree.plot(tmp_path / "tree.png").axes[0].texts}
    assert {r"$\nope$?", "$a^$", "≤ 1.5 *", "> 1.5"} <= texts
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"), [({"max_depth": 99}, "smaller max_depth"), ({"path": "a.txt"}, "png")]
)
def test_a_picture_that_cannot_be_made_is_refused(large, arguments, message):
    with pytest.raises(QueryForestError, match=message):
        large.plot(**arguments)
