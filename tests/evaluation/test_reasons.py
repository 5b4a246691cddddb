from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import queryforest as qf
from queryforest.evaluation.reasons import important_columns
from queryforest.evaluation.shapley import shapley

CELLS = np.random.default_rng(0).random((100, 70))
TABLE = pd.DataFrame(CELLS[:, :6]).add_prefix("x")


def taught(table, labels, **options):
    learner = qf.ActiveLearner(table, random_state=0, **options)
    learner.teach(rows=range(len(labels)), labels=labels)
    return learner


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x[0] * x[1] * x[2] * 6 + x[3], [2, 2, 2, 1]),
        (lambda x: x[0] * x[1] * 4 + x[2] * 3 - x[4] * x[5] * 2, [2, 2, 3, 0, -1, -1]),
    ],
)
def test_an_interaction_is_shared_equally(function, expected):
    players = np.arange(len(expected))
    base, shares = shapley(lambda own, _: 5.0 + function(own), players, 3, np.random.default_rng(0))
    assert (base, *shares) == pytest.approx((5, *expected))


@pytest.mark.parametrize(("model", "regression"), list(product(["auto", "forest", "boosting", "cv"], [False, True])))
def test_contributions_add_up_to_the_prediction(model, regression):
    labels = CELLS[:40, 0] if regression else (CELLS[:40, 0] * 3).astype(int)
    learner = taught(CELLS, labels, model=model, task="regression" if regression else "classification")
    row = int(CELLS[:, 0].argmax())
    (found,) = qf.explain(learner, [row])
    expected = learner.predict()[row] if regression else learner.predict_proba()[row].max()
    assert found.base + sum(found.contributions.values()) + found.rest == pytest.approx(expected, abs=1e-6)
    assert next(iter(found.contributions)) == next(iter(important_columns(learner))) == learner.schema.inputs[0].name


def test_an_explanation_carries_the_row_s_own_cells(tmp_path):
    table = pd.DataFrame({"size": [1.5, 9.5] * 20, "shade": ["dark", "pale"] * 20})
    learner = taught(table, ["a", "b"] * 10, model="forest")
    assert qf.explain(learner, [31])[0].cells == {"size": "9.5", "shade": "pale"}
    (tmp_path / "new.csv").write_text("shade,size\ndark,\npale,9.5\n")
    assert qf.explain(learner, new=tmp_path / "new.csv")[0].cells == {"size": "", "shade": "dark"}


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table, np.asarray])
def test_a_linear_estimator_gets_its_coefficients_times_the_distance_from_the_mean(form):
    slopes = np.arange(1.0, 7)
    learner = taught(form(TABLE), TABLE[:30] @ slopes, model=LinearRegression(), task="regression")
    for (found,) in (qf.explain(learner, [50]), qf.explain(learner, new=form(TABLE[50:51]))):
        shares = [found.contributions[each.name] for each in learner.schema.inputs]
        assert shares == pytest.approx((slopes * (TABLE.iloc[50] - TABLE.mean())).tolist())


def test_a_twin_is_the_most_similar_row_and_the_row_itself_is_left_out():
    table = pd.concat([TABLE[:1], TABLE]).assign(name=[f"r{i}" for i in range(101)])
    learner = taught(table, table.x0[:40] > 0.5, id_column="name")
    twin = qf.explain(learner, ids=["r0"])[0].similar[0]
    assert (twin.id, twin.label, twin.similarity) == ("r1", CELLS[0, 0] > 0.5, 1)


@pytest.mark.parametrize("labels", [["a"], ["a", "b"], ["a"] * 9])
def test_few_labels_give_reasons_and_no_doubts(labels):
    learner = taught(TABLE, labels, classes=["a", "b"])
    (found,) = qf.explain(learner, [60], of="b")
    assert found.base + sum(found.contributions.values()) == pytest.approx(learner.predict_proba()[60, 1], abs=1e-6)
    assert qf.doubtful_labels(learner) == []


def test_a_slipped_decimal_point_is_doubted_and_an_audit_label_never():
    learner = taught(TABLE, TABLE.x0[:60] + 1, task="regression")
    learner.teach([7], [(TABLE.x0[7] + 1) * 10])
    learner.teach(learner.audit(5), [1000] * 5)
    doubts = qf.doubtful_labels(learner, 100)
    assert doubts[0].row == 7
    assert doubts[0].suggested == pytest.approx(TABLE.x0[7] + 1, abs=0.4)
    assert sorted(doubt.row for doubt in doubts) == list(range(60))
