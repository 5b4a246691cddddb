import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

import queryforest as qf
from queryforest.evaluation.simulation import Method
from queryforest.learner.snapshot import Snapshot

QUICK = {"budget": 30, "batch_size": 15, "repeats": 2, "random_state": 0, "model": "forest"}


@pytest.fixture
def frame():
    size, noise = np.random.default_rng(0).random((2, 200))
    return pd.DataFrame({"size": size, "noise": noise, "y": np.where(size > 0.7, "big", "small")})


def test_a_plain_rule_is_learned_from_one_rare_row(frame):
    simulation = qf.simulate(frame, "y", **QUICK)
    assert (simulation.labels, simulation.positive, simulation.metric) == ((1, 16, 30), "big", "AUC")
    assert simulation.pool_rows + simulation.test_rows == 200
    assert simulation.summary()["strategy"].to_list() == ["auto", "random"]
    assert simulation.summary()["final"].min() > 0.95


@pytest.mark.parametrize("metric", ["auc", "accuracy", "macro F1", "average_precision"])
def test_every_metric_is_given_at_the_last_size_from_the_same_fit(frame, metric, monkeypatch):
    fits, fit = [], DummyClassifier.fit
    monkeypatch.setattr(DummyClassifier, "fit", lambda self, x, y: fits.append(len(y)) or fit(self, x, y))
    always_small = DummyClassifier(strategy="constant", constant="small")
    labels = np.repeat(["big", "small"], [40, 160])
    simulation = qf.simulate(frame, labels, metric=metric, strategies="random", **QUICK | {"model": always_small})
    (row,) = simulation.summary().iter_rows(named=True)
    expected = {"auc": 0.5, "accuracy": 0.8, "macro_f1": (0 + 8 / 9) / 2, "average_precision": 0.2}
    assert {name: row[f"final_{name}"] for name in expected} == pytest.approx(expected)
    assert (row["final"], row["alc"]) == pytest.approx((expected[metric.lower().replace(" ", "_")], 0))
    assert fits == [16, 30] * 2


def test_a_method_is_scored_by_its_own_model(frame):
    methods = {"blind": Method("random", DummyClassifier()), "seeing": "random"}
    blind, seeing = qf.simulate(frame, "y", strategies=methods, **QUICK).summary()["final"]
    assert (blind, seeing > 0.95) == (0.5, True)


def test_a_seed_gives_the_same_curve_whatever_runs_beside_it(frame):
    alone = qf.simulate(frame, "y", strategies="random", **QUICK).scores
    beside = qf.simulate(frame, "y", strategies=["sqbf", "random", qf.strategies.Random()], n_jobs=1, **QUICK).scores
    assert alone["random"].tolist() == beside["random"].tolist() == beside["random (3)"].tolist()
    assert alone["random"][0].tolist() != alone["random"][1].tolist()


def test_labels_given_beside_an_array_equal_a_target_column(frame):
    by_name = qf.simulate(frame, "y", **QUICK)
    beside = qf.simulate(frame[["size", "noise"]].to_numpy(), frame["y"].to_numpy(), **QUICK)
    assert beside.curves().equals(by_name.curves())


def test_test_rows_never_reach_the_learner(frame, monkeypatch):
    seen, make, predict = [], qf.ActiveLearner.__init__, Snapshot.predict_proba

    def spy(method):
        def noting(self, table, **options):
            seen.append(set(table.cells("size")))
            return method(self, table, **options)

        return noting

    monkeypatch.setattr(qf.ActiveLearner, "__init__", spy(make))
    monkeypatch.setattr(Snapshot, "predict_proba", spy(predict))
    qf.simulate(frame, "y", strategies="random", model="forest", budget=5, repeats=1)
    assert seen[0] == set(frame["size"]) - seen[-1]


@pytest.mark.parametrize("as_series", [False, True])
def test_neither_the_target_nor_the_row_counter_of_a_sorted_file_leaks(frame, as_series):
    table = frame.sort_values("y").drop(columns="size").assign(line=range(200))
    with pytest.warns(qf.QueryForestWarning, match="line") as said:
        simulation = qf.simulate(table, table["y"] if as_series else "y", **QUICK)
    assert len(said) == 1
    assert simulation.summary()["final"].max() < 0.7


def test_three_classes_are_scored_by_macro_auc_until_the_pool_is_used_up(frame):
    table = frame.assign(y=(frame["size"] * 3).astype(int), key=np.arange(200)[::-1])
    simulation = qf.simulate(table, "y", sizes=[10, 1000], id_column="key", test_size=150, repeats=1, random_state=0)
    assert (simulation.metric, simulation.labels) == ("macro AUC", (1, 10, simulation.pool_rows))
    assert simulation.test_rows == pytest.approx(150, abs=1)
    assert simulation.summary()["final"].min() > 0.95


def test_regression_learns_a_quantity_with_the_default_model(frame):
    simulation = qf.simulate(
        frame.drop(columns="y"), 100 * frame["size"].to_numpy(), task="regression", **QUICK | {"model": "auto"}
    )
    assert (simulation.metric, simulation.classes, simulation.positive) == ("RMSE", {}, None)
    assert simulation.summary()["final"].max() < 10  # The mean's error is 29.
    assert 0.3 < simulation.summary()["alc"].min() < 1


def test_rmse_is_in_the_unit_of_the_target(frame):
    always_one = DummyRegressor(strategy="constant", constant=1)
    labels = np.tile([-2.0, 4.0], 100)
    simulation = qf.simulate(frame, labels, task="regression", strategies="random", **QUICK | {"model": always_one})
    assert simulation.scores["random"][:, 1:] == pytest.approx(3)
    assert simulation.alc["random"] == pytest.approx(0)


def test_found_counts_positives_in_the_whole_table_and_fits_no_model(frame, monkeypatch):
    monkeypatch.delattr(Snapshot, "_fit")
    simulation = qf.simulate(frame, "y", metric="found", sizes=[10, 20, 40, 200], repeats=2, random_state=0)
    rare, random = simulation.scores["rare"], simulation.scores["random"]
    assert (simulation.pool_rows, simulation.test_rows) == (200, 0)
    assert rare[:, [0, -1]].tolist() == random[:, [0, -1]].tolist() == [[1, sum(frame["size"] > 0.7)]] * 2
    assert rare[:, 3].min() > 28 > random[:, 3].max()


@pytest.mark.parametrize("aim", [{"positive": "SMALL"}, {"strategies": qf.strategies.Rare(wanted="small")}])
def test_the_class_that_is_counted_is_the_one_that_rare_looks_for(frame, aim):
    simulation = qf.simulate(frame, "y", metric="found", budget=50, repeats=1, random_state=0, **aim)
    assert (simulation.positive, simulation.labels) == ("small", (1, *range(2, 51, 2)))
    assert simulation.scores["rare"][0, -1] > 42  # Chance finds 33.


def test_a_function_is_a_strategy_under_its_own_name(frame):
    def doubt(candidates):
        return candidates.disagreement()

    assert qf.simulate(frame, "y", strategies=doubt, **QUICK).scores["doubt"][:, -1].min() > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "Y"}, 'Did you mean "y"'),
        ({"target": [0, 1]}, "2 labels for 200 rows"),
        ({"strategies": ["best"]}, "best"),
        ({"strategies": []}, "No strategy"),
        ({"task": "ranking"}, "ranking"),
        ({"metric": "f1"}, "macro_f1, average_precision, rmse, micro_f1, found"),
        ({"metric": "RMSE"}, "needs the task regression"),
        ({"metric": "accuracy", "task": "regression"}, "needs the task classification"),
        ({"metric": "found", "task": "regression"}, "needs the task classification"),
        ({"metric": "found", "test_size": 0.2}, "whole table"),
        ({"target": "size"}, 'task="regression"'),
        ({"task": "regression"}, "not a number"),
        ({"target": "size", "task": "regression", "positive": 1}, "no positive class"),
        ({"target": "size", "task": "regression", "strategies": ["random", "rare"]}, "looks for a class"),
        ({"budget": 1}, "budget"),
        ({"batch_size": 0}, "batch size"),
        ({"batch_size": 5, "sizes": [9]}, "one of batch_size= and sizes="),
        ({"sizes": [10, 10]}, "rising"),
        ({"repeats": 0}, "repeats"),
        ({"test_size": 200}, "test size"),
        ({"test_size": 1.5}, "test size"),
        ({"ignore": ["colour"]}, "colour"),
        ({"id_column": "y"}, "both the target"),
    ],
)
def test_bad_input_is_refused_by_name(frame, options, cause):
    with pytest.raises(qf.QueryForestError, match=cause):
        qf.simulate(frame, **{"target": "y"} | options)
