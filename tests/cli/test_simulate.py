import numpy as np
import polars as pl
import pytest

import queryforest as qf

QUICK = "simulate data.csv --target y --budget 20 --repeats 2"


@pytest.fixture
def data(tmp_path):
    size, noise = np.random.default_rng(0).random((2, 120)).round(3)
    frame = pl.DataFrame({"size": size, "noise": noise, "y": np.where(size + noise > 1.2, "[/big]", "small")})
    frame.write_csv(tmp_path / "data.csv")
    return frame


def test_the_command_equals_the_library(run, data, tmp_path):
    status, out, _ = run(f"{QUICK} --seed 3 --ignore noise -o curves.csv --plot curves.svg")
    expected = qf.simulate(data, "y", budget=20, repeats=2, ignore=["noise"], random_state=3)
    assert status == 0
    assert pl.read_csv("curves.csv").equals(expected.curves())
    assert f"{expected.alc['sqbf'].mean():.3f}" in out
    assert "[/big]" in out
    assert "<svg" in (tmp_path / "curves.svg").read_text()


def test_a_european_file_gives_the_same_result(run, data):
    clean = run(QUICK)
    data.write_csv("data.csv", separator=";", decimal_comma=True)
    assert run(f"{QUICK} --separator ; --decimal ,") == clean


def test_a_warning_is_one_line_and_is_said_once(run, data):
    data.with_columns(data["y"].scatter([0, 1], None)).write_csv("data.csv")
    assert run(QUICK)[::2] == (0, "Warning: The target is empty in 2 of 120 rows. Those are left out.\n")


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
