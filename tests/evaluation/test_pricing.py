import numpy as np
import pandas as pd
import polars as pl
import pytest

import queryforest as qf

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(400, 2)), columns=["a", "b"]).assign(price=RANDOM.choice([1, 10], 400))
FRAME["y"] = FRAME["a"] + FRAME["b"] > 1


def simulated(frame=FRAME, **options):
    return qf.simulate(frame, "y", cost_column="price", repeats=2, batch_size=5, random_state=0, **options)


def test_strategies_are_compared_at_equal_spending():
    simulation = simulated(budget=80)
    auto, random = simulation.summary().iter_rows(named=True)
    assert simulation.costs[-1] == auto["spent"] == 80
    assert 70 < random["spent"] <= 80
    assert random["labels"] < 22
    assert auto["labels"] > 2 * random["labels"]
    assert 0 < auto["cost_needed"] <= 80
    curves = simulation.curves()
    assert curves["labels"].min() == 1
    assert (curves["cost"].to_numpy().reshape(4, -1)[:, 1:] <= simulation.costs[1:]).all()
    axes = simulation.plot().axes[0]
    assert (axes.get_xlabel(), axes.lines[0].get_xdata()[-1]) == ('Cost ("price")', 80)


def test_a_search_stays_under_the_ideal_for_its_spending():
    assert all(0.2 < area <= 1 for area in simulated(budget=80, metric="found").alc["rare"])


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(qf.QueryForestError, match="fewer than two average labels"):
        simulated(budget=5)
    with pytest.raises(qf.QueryForestError, match="no spending to compare"):
        simulated(FRAME.assign(price=0))
    with pytest.raises(qf.QueryForestError, match=r"row 399 \(from 0\) is negative"):
        simulated(FRAME.assign(price=[1] * 399 + [-1]))


def test_the_command_takes_a_budget_as_costs_are_typed(run):
    pl.DataFrame({"x": range(60), "fee": 0.25, "y": [0, 1] * 30}).write_csv("data.csv")
    line = "simulate data.csv --target y --kind x=numeric --strategy random --model forest --repeats 1 --budget 2.50"
    assert "At a cost of 2.5" in run(f"{line} --cost fee")[1]
    assert "whole number" in run(line)[2]
