"""The warning about a column that gives the label away."""

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.filterwarnings("default::queryforest.errors.QueryForestWarning")

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(3, 400))
POSITIVE = np.arange(400) % 4 == 0
TABLE = pl.DataFrame(
    {
        "honest": POSITIVE * 2 + NOISE[0],
        "town": [f"town {number}" for number in RANDOM.integers(200, size=400)],
        "y": np.where(POSITIVE, "yes", "no"),
    }
)
LEAKS = {
    "copy": pl.Series(np.where(POSITIVE, "closed", "open")),
    "gaps": pl.Series(np.where(POSITIVE, NOISE[1], np.nan), nan_to_null=True),
    "cut": pl.Series(POSITIVE * 10 + NOISE[1]),
    "text": pl.Series([f"case {row} is now {'closed' if done else 'open'}" for row, done in enumerate(POSITIVE)]),
    "vector": pl.Series([f"[{done * 10 + noise}, {noise}]" for done, noise in zip(POSITIVE, NOISE[1], strict=True)]),
}


@pytest.mark.parametrize("command", ["init job", "train -o m.qf --model tree"])
@pytest.mark.parametrize("leak", LEAKS)
def test_only_the_leaking_column_is_named(run, command, leak):
    TABLE.with_columns(after=LEAKS[leak]).write_csv("data.csv")
    told = run(f"{command} data.csv --target y")[2]
    assert told.count("gives the label away") == 1
    assert "--ignore after" in told


@pytest.mark.parametrize("rest", [None, "other"])
def test_a_column_that_marks_the_known_positives_is_named(run, rest):
    known = pl.int_range(pl.len()) < 15
    TABLE.with_columns(
        y=pl.when(known).then(1), case=pl.when(known).then(pl.lit("found")).otherwise(pl.lit(rest))
    ).write_csv("data.csv")
    told = run("init job data.csv --target y")[2]
    assert told.count("gives the label away") == 1
    assert "--ignore case" in told


def test_a_multiple_of_a_numeric_target_is_named(run):
    TABLE.with_columns(y=NOISE[2], tax=NOISE[2] / 5).write_csv("data.csv")
    assert "--ignore tax" in run("init job data.csv --target y --task regression")[2]


def test_few_labels_prove_nothing_until_more_are_added(run):
    leaking = TABLE.with_columns(after=LEAKS["copy"])
    leaking[:12].write_csv("first.csv")
    leaking[12:200].write_csv("second.csv")
    leaking[200:].write_csv("third.csv")
    assert "--ignore" not in run("init job first.csv --target y")[2]
    assert "--ignore after" in run("add job second.csv")[2]
    run("configure job --ignore after")
    assert "--ignore" not in run("add job third.csv")[2]


def test_teach_warns_once_the_labels_show_it(run):
    TABLE.drop("y").with_columns(after=LEAKS["gaps"]).write_csv("data.csv")
    TABLE.select("y").with_row_index("row")[:60].write_csv("labels.csv")
    run("init job data.csv --target y")
    assert "--ignore after" in run("teach job labels.csv")[2]
