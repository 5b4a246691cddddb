from dataclasses import fields

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.cli import options, strategy_flags
from queryforest.cli.simulate import show_simulation
from queryforest.evaluation.results import Simulation
from queryforest.models import choices

QUICK = "simulate data.csv --target y --budget 20 --repeats 2 --model forest"


@pytest.fixture
def data(tmp_path):
    size, noise = np.random.default_rng(0).random((2, 120)).round(3)
    frame = pl.DataFrame({"size": size, "noise": noise, "y": np.where(size + noise > 1.2, "[/big]", "small")})
    frame.write_csv(tmp_path / "data.csv")
    return frame


def test_the_command_equals_the_library(run, data, tmp_path):
    status, out, _ = run(f"{QUICK} --seed 3 --ignore noise -o curves.csv --plot curves.svg")
    expected = qf.simulate(data, "y", budget=20, repeats=2, model="forest", ignore=["noise"], random_state=3)
    assert status == 0
    assert pl.read_csv("curves.csv").equals(expected.curves())
    assert f"{expected.alc['auto'].mean():.3f}" in out
    assert "[/big]" in out
    assert "<svg" in (tmp_path / "curves.svg").read_text()


def test_a_flag_of_sqbf_alone_means_sqbf(run, data):
    run(f"{QUICK} --trees 9 -o curves.csv")
    assert set(pl.read_csv("curves.csv")["strategy"]) == {"sqbf", "random"}


def test_the_other_metrics_and_the_labels_needed_are_shown(run, data):
    _, out, _ = run(f"{QUICK} --metric macro-f1 --strategy margin,random")
    options = {"strategies": ["margin", "random"], "budget": 20, "repeats": 2, "model": "forest", "random_state": 0}
    margin = qf.simulate(data, "y", metric="macro_f1", **options).summary().row(0, named=True)
    finals = [f"{margin[f'final_{name}']:.3f}" for name in ("auc", "accuracy", "macro_f1", "average_precision")]
    assert ["margin", *finals] in [line.split() for line in out.splitlines()]
    assert ("Final macro F1" in out, f"margin: {margin['labels_needed'] or 'not reached'}" in out) == (True, True)


def test_a_strategy_that_stays_behind_is_said_not_to_reach_the_goal(capsys):
    scores = {"fast": np.array([[0.5, 1.0]]), "slow": np.array([[0.5, 0.6]]), "random": np.array([[0.5, 0.75]])}
    show_simulation(Simulation((1, 16), scores, "AUC", {"a": 50, "b": 50}, "a", 50, 50, 0))
    said = capsys.readouterr().out.splitlines()[-3:]
    assert said == ["  fast: 4, which is 12 fewer", "  slow: not reached with 16", "  random: 16"]


def test_a_quantity_is_recognised_said_and_scored_by_rmse(run, data):
    status, out, err = run(f"{QUICK} --target size -o curves.csv --plot curves.png")
    expected = qf.simulate(data, "size", task="regression", budget=20, repeats=2, model="forest", random_state=0)
    assert (status, "taken as a quantity" in err, "Final RMSE" in out) == (0, True, True)
    assert pl.read_csv("curves.csv").equals(expected.curves())


def test_few_whole_numbers_are_classes_unless_the_task_is_given(run, data):
    data.with_columns(y=(data["size"] * 2.99).floor()).write_csv("data.csv")
    _, out, err = run(QUICK)
    assert ("taken as a set of classes" in err, "Final macro AUC" in out) == (True, True)
    _, out, err = run(f"{QUICK} --task regression")
    assert (err, "Final RMSE" in out) == ("", True)


def test_a_search_equals_the_library(run, data):
    status, out, _ = run(f"{QUICK} --metric found --wanted small --explore 0.5 -o curves.csv")
    strategies = [qf.strategies.Rare(explore=0.5), "random"]
    expected = qf.simulate(
        data, "y", metric="found", strategies=strategies, positive="small", budget=20, repeats=2, random_state=0
    )
    assert (status, "120 in the pool\n" in out) == (0, True)
    assert pl.read_csv("curves.csv").equals(expected.curves())


def test_each_strategy_gets_the_settings_that_it_has(run, data):
    flags = "--alpha 0.2 --trees 9 --max-depth 1 --max-candidates 30"
    run(f"{QUICK} --strategy sqbf,qbc --strategy random {flags} -o c.csv")
    shared = {"n_trees": 9, "max_depth": 1, "max_candidates": 30}
    strategies = [qf.strategies.SQBF(alpha=0.2, **shared), qf.strategies.QBC(**shared), "random"]
    expected = qf.simulate(data, "y", strategies=strategies, budget=20, repeats=2, model="forest", random_state=0)
    assert pl.read_csv("c.csv").equals(expected.curves())


def test_the_flags_cover_every_strategy_setting_and_model():
    settings = {field.name for kind in qf.strategies.BY_NAME.values() for field in fields(kind)}
    assert settings == {*strategy_flags._SETTINGS, "wanted"}
    assert (tuple(qf.strategies.BY_NAME), choices.NAMES) == (strategy_flags.NAMES, options.MODELS)


def test_a_european_file_gives_the_same_result(run, data):
    clean = run(QUICK)
    data.write_csv("data.csv", separator=";", decimal_comma=True)
    assert run(f"{QUICK} --separator ; --decimal ,") == clean


def test_a_warning_is_one_line_and_is_said_once(run, data):
    data.with_columns(data["y"].scatter([0, 1], None)).write_csv("data.csv")
    assert run(QUICK)[::2] == (0, 'Warning: The target "y" is empty in 2 of 120 rows. Those are left out.\n')


def test_one_repeat_claims_no_winner(run, data):
    assert "too few to judge" in run(f"{QUICK} --repeats 1 --strategy random,sqbf")[1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target absent", "absent"),
        ("--strategy best", "best"),
        ("--model best", "best"),
        ("--kind size", "NAME=KIND"),
        ("--kind size=huge", "huge"),
        ("--alpha 2", "at most 1"),
        ("--strategy random --alpha 0.5", "--strategy sqbf"),
        ("--metric f1", "found"),
        ("--task regression", "no number"),
        ("-o curves.doc", ".csv"),
        ("--jobs 0", "n_jobs"),
        ("-o data.csv", "already reads"),
        ("-o same.png --plot same.png", "already reads or writes"),
        ("-o absent/curves.csv", "no folder"),
        ("-o curves.csv --plot curves.doc", ".png"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(run, data, tmp_path, flags, cause):
    status, out, err = run(f"{QUICK} {flags}")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert [file.read_text() for file in tmp_path.iterdir()] == [data.write_csv()]
