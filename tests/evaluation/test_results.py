from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from queryforest import QueryForestError
from queryforest.evaluation.results import Simulation

NAME = r"_costs $\nonsense$"


@pytest.fixture
def simulation():
    scores = {NAME: np.array([[0.5, 0.7], [0.5, 1.0]]), "random": np.array([[0.5, 0.6], [0.5, 0.9]])}
    return Simulation((1, 4), scores, "AUC", {"a": 5, "b": 5}, "a", 5, 5, 0)


def test_differences_from_random_are_paired_by_repeat(simulation):
    ours, random = simulation.summary().iter_rows(named=True)
    assert (ours["alc"], random["alc"], ours["final"]) == pytest.approx((0.35, 0.25, 0.85))
    assert ours["alc_high"] == pytest.approx(0.35 + 12.706 * 0.15, abs=1e-3)
    assert (ours["difference_low"], ours["difference_high"]) == pytest.approx((0.1, 0.1))
    assert random["difference"] is None


@pytest.mark.parametrize(
    ("metric", "expected"), [("AUC", [4, None, 16]), ("found", [7, None, 16]), ("RMSE", [1, 1, 1])]
)
def test_the_labels_needed_are_those_that_reach_the_references_last_score(simulation, metric, expected):
    ends = {"fast": 1.0, "slow": 0.6, "random": 0.75 if metric == "AUC" else 0.7}
    scores = {name: np.array([[0.5, end]]) for name, end in ends.items()}
    changed = replace(simulation, labels=(1, 16), scores=scores, metric=metric, pool_rows=50, _unskilled=(1.0,))
    assert changed.summary()["labels_needed"].to_list() == expected
    assert ("not reached" in changed.plot().axes[0].get_legend().get_texts()[1].get_text()) == (None in expected)


def test_accuracy_below_that_of_the_commonest_class_counts_as_no_skill(simulation):
    scores = {"random": np.array([[0.2, 0.9]])}
    changed = replace(simulation, scores=scores, metric="accuracy", _unskilled=(0.8,))
    assert changed.alc["random"] == pytest.approx([(0 + 0.5) / 2])


def test_the_csv_holds_every_point(simulation, tmp_path):
    simulation.to_csv(tmp_path / "curves.csv")
    written = pl.read_csv(tmp_path / "curves.csv")
    assert written.equals(simulation.curves())
    assert (len(written), written.row(-1)) == (8, ("random", 2, 4, "AUC", 0.9))


def test_a_caption_is_no_formula_in_the_csv(simulation, tmp_path):
    replace(simulation, scores={"=1+1": simulation.scores["random"]}).to_csv(tmp_path / "curves.csv")
    assert (tmp_path / "curves.csv").read_text().splitlines()[1] == "'=1+1,1,1,AUC,0.5"


def test_a_search_is_drawn_on_a_linear_axis_between_the_ideal_and_chance():
    search = Simulation((1, 11), {"rare": np.array([[1.0, 4.0]])}, "found", {"a": 5, "b": 16}, "a", 21, 0, 0)
    (axes,) = search.plot().axes
    _, ideal, chance = (line.get_xydata().tolist() for line in axes.lines)
    assert (axes.get_xscale(), ideal, chance[-1]) == ("linear", [[1, 1], [5, 5], [11, 5]], [11, 3])


def test_the_plot_shows_mean_curves_and_takes_names_as_text(simulation, tmp_path):
    (axes,) = simulation.plot(tmp_path / "curves.png", title=NAME).axes
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert axes.lines[0].get_ydata() == pytest.approx([0.5, 0.85])
    assert axes.get_legend().get_texts()[0].get_text().startswith(NAME)


def test_a_plot_needs_a_picture_format(simulation, tmp_path):
    with pytest.raises(QueryForestError, match=r"\.png"):
        simulation.plot(tmp_path / "curves.csv")
