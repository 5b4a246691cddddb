import numpy as np
import pandas as pd
import polars as pl
import pytest

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.strategies import BY_NAME

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(600, 3)), columns=list("abc")).assign(price=RANDOM.choice([1.0, 10.0], 600))
TRUTH, PRICES = (FRAME["a"] + FRAME["b"] > 0.8).to_numpy().astype(int), FRAME["price"].to_numpy()


def started(prices=PRICES, **options):
    learner = qf.ActiveLearner(FRAME.assign(price=prices), cost_column="price", random_state=0, **options)
    learner.teach(range(30), TRUTH[:30])
    return learner


@pytest.mark.parametrize("strategy", [*BY_NAME, lambda candidates: candidates.disagreement()])
def test_every_strategy_uses_a_budget_up_and_only_random_ignores_the_price(strategy):
    learner = started(strategy=strategy)
    rows = learner.query(budget=47).rows
    assert PRICES[rows].sum() == 47
    assert len(set(rows) - set(range(30))) == len(rows)
    assert len(learner.query(3, budget=47)) == 3
    dear = np.mean(PRICES[learner.query(40).rows] == 10)
    assert dear > 0.3 if strategy == "random" else dear < 0.3


@pytest.mark.parametrize("strategy", ["auto", "margin"])
@pytest.mark.parametrize("price", [0, 7.5])
def test_equal_costs_change_no_batch(strategy, price):
    blind = qf.ActiveLearner(FRAME, ignore=["price"], strategy=strategy, random_state=0)
    blind.teach(range(30), TRUTH[:30])
    assert started(price, strategy=strategy).query(10).rows.tolist() == blind.query(10).rows.tolist()


def test_a_smaller_batch_is_the_start_of_a_larger_one():
    learner = started()
    assert learner.query(budget=60).rows[:5].tolist() == learner.query(5).rows.tolist()


def test_a_budget_of_nothing_buys_the_free_rows_and_tenths_add_up():
    assert sorted(started(np.where(np.arange(600) >= 595, 0, 3)).query(budget=0).rows) == [*range(595, 600)]
    assert len(started(0.1).query(budget=0.3)) == 3


def test_a_budget_that_cannot_be_met_is_refused():
    with pytest.raises(qf.QueryForestError, match=r"0\.5 is too small\. The cheapest row that is left costs 1\."):
        started().query(budget=0.5)
    with pytest.raises(qf.QueryForestError, match="no cost column"):
        qf.ActiveLearner(FRAME).query(5, budget=10)
    for budget in (-1, np.nan, "5", True):
        with pytest.raises(qf.QueryForestError, match="budget must be a number"):
            started().query(budget=budget)
    with pytest.raises(qf.QueryForestError, match="n must be"):
        started().query()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        ([1.0, None, 2.0], "is missing"),
        ([1, -2, 2], "is negative: -2"),
        ([1.0, np.inf, 2.0], 'is "inf", which is no amount'),
        ([2, None, 2], "is missing"),
        (["$5", "ask", "2"], 'is "ask", which is no amount'),
        (["$5", "n/a", "2"], "is missing"),
        (["$5", "1,250", "2"], 'is "1,250", whose mark may'),
    ],
)
def test_a_bad_cost_names_its_row(frame, cells, fault):
    table = frame({"name": ["x", "y", "z"], "a": [1.5, 0.5, 2.5], "price": cells})
    with pytest.raises(qf.QueryForestError, match=f'The cost "price" of name y {fault}'):
        qf.ActiveLearner(table, id_column="name", cost_column="price")


def test_money_is_read_as_typed():
    table = pd.DataFrame({"a": [1.5, 0.5, 2.5, 0.1], "price": ["12,50 EUR", "$5", "1.250", 3]})
    assert snapshot_of(qf.ActiveLearner(table, cost_column="price")).costs.tolist() == [12.5, 5, 1250, 3]


def test_a_dask_frame_gives_the_same_batch():
    frame = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=3)
    batches = [qf.ActiveLearner(each, cost_column="price", random_state=0).query(budget=12) for each in (frame, FRAME)]
    assert batches[0].rows.tolist() == batches[1].rows.tolist()


def test_a_table_on_disk_gives_the_same_batch(tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "rows.parquet")
    expected = qf.ActiveLearner(FRAME, cost_column="price", random_state=0).query(budget=12)
    monkeypatch.setattr("queryforest.table.limits.BLOCK_ROWS", 100)
    learner = qf.ActiveLearner(tmp_path / "rows.parquet", cost_column="price", random_state=0)
    assert snapshot_of(learner).table.streamed
    assert learner.query(budget=12).rows.tolist() == expected.rows.tolist()


def test_a_budget_holds_with_groups_and_tags():
    table = FRAME.assign(owner=np.arange(600) // 5)
    learner = qf.ActiveLearner(table, task="tags", cost_column="price", group_column="owner", random_state=0)
    learner.teach(range(30), [["x", "y"] if each else ["y"] for each in TRUTH[:30]])
    assert PRICES[learner.query(budget=25).rows].sum() == 25


def test_an_audit_is_the_same_draw_with_costs_and_fits_its_budget():
    assert started().audit(200, budget=205).rows.tolist() == started(1).audit(20).rows.tolist()
    with pytest.raises(qf.QueryForestError, match="the dearest costs 10"):
        started().audit(200, budget=9)


def test_a_goal_is_proved_within_budgets_and_no_check_is_passed_over():
    learner = started(goal={"accuracy": 0.85})
    while len(batch := learner.query(budget=60)):
        assert PRICES[batch.rows].sum() <= 60
        learner.teach(batch, TRUTH[batch.rows])
        now = snapshot_of(learner)
        checks = [each.row for each in now.pursuit.claim.checks] if now.pursuit.claim else []
        answered = [row in now.answers.labels for row in checks]
        assert answered == sorted(answered, reverse=True)
    assert len(now.answers.labels) < 300
    assert np.mean(PRICES[checks] == 10) > 0.25


def test_a_goals_most_doubted_rows_are_ranked_for_their_cost():
    learner = started(np.where(PRICES == 10, 1000, 1), goal={"accuracy": 0.999})
    assert PRICES[learner.query(20).rows].tolist() == [1] * 20


def test_a_check_that_is_too_dear_stays_drawn():
    learner = started(goal={"accuracy": 0.85})

    def label_cheaply():
        while len(batch := learner.query(budget=9)):
            learner.teach(batch, TRUTH[batch.rows])

    with pytest.raises(qf.QueryForestError, match=r"The proof needs row \d+ next, which costs 10") as refused:
        label_cheaply()
    assert f"row {learner.query(budget=10).rows[0]} " in str(refused.value)
