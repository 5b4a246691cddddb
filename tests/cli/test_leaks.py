"""The warning about a column that gives the label away."""

import re

import numpy as np
import polars as pl
import pytest

import queryforest as qf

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


def test_a_project_names_each_column_once(run):
    leaking = TABLE.with_columns(**dict.fromkeys("abcd", LEAKS["copy"]))
    for number in range(3):
        leaking.slice(100 * number, 100).write_csv(f"{number}.csv")
    commands = "init job 0.csv --target y", "add job 1.csv", "add job 2.csv"
    assert [re.findall(r"--ignore (\w)", run(command)[2]) for command in commands] == [["a", "b", "c"], ["d"], []]


def few_cases(marked, rest, n_rows=60_000):
    random, known = np.random.default_rng(1), pl.int_range(pl.len()).is_in(CASES)
    cells = pl.Series(marked * (n_rows // len(marked)))
    return pl.DataFrame({"x": random.normal(size=n_rows), "kind": random.integers(4, size=n_rows)}).with_columns(
        case=pl.when(known).then(cells).otherwise(pl.lit(rest)), y=pl.when(known).then(pl.lit("yes"))
    )


CASES = [11, 12_002, 30_003, 44_444, 59_000]
MARKS = [
    (["found"], None),
    (["found"], "open"),
    ([None], "open"),
    ([1], 0),
    ([1.5, 20.0, 31.0, 4.0, 500.0], None),
    ([1.5, 20.0, 31.0, 4.0, 500.0], 0.0),
    (["C-1", "C-2", "C-3", "C-4", "C-5"], None),
    (["2024-01-05", "2024-02-06", "2024-03-07", "2024-04-08", "2024-05-09"], None),
]


@pytest.mark.parametrize(("marked", "rest"), MARKS)
def test_five_cases_are_enough_where_no_other_row_is_like_them(run, marked, rest):
    few_cases(marked, rest).write_csv("data.csv")
    told = run("init job data.csv --target y")[2]
    assert told.count("gives the label away") == 1
    assert "--ignore case" in told


@pytest.mark.parametrize("negatives", [3, 100, 60_000])
@pytest.mark.parametrize(("task", "no"), [("classification", "no"), ("tags", "none")])
def test_five_cases_among_negatives(run, negatives, task, no):
    filled = pl.col("y").fill_null(pl.when(pl.int_range(pl.len()) < negatives).then(pl.lit(no)))
    few_cases(["found"], None).with_columns(filled).write_csv("data.csv")
    assert "--ignore case" in run(f"init job data.csv --target y --task {task}")[2]


def test_a_learner_names_the_column_once(recwarn):
    learner = qf.ActiveLearner(few_cases(["found"], None).drop("y"))
    learner.teach(CASES, ["yes"] * 5)
    learner.teach(range(5), ["no"] * 5)
    (told,) = (str(each.message) for each in recwarn if "label away" in str(each.message))
    assert 'is filled in 5 of the 5 rows labelled "yes", and in 0 of' in told


def test_five_cases_in_a_common_group_are_no_leak(run):
    table = few_cases(["north"], "south").with_columns(
        case=pl.when(pl.int_range(pl.len()) % 20 == 0).then(pl.lit("north")).otherwise("case")
    )
    table.write_csv("data.csv")
    assert "label away" not in run("init job data.csv --target y")[2]


@pytest.mark.parametrize(("rows_with_word", "leaks"), [(10, True), (60, False)])
def test_a_word_that_other_rows_share_is_no_leak(rows_with_word, leaks, recwarn):
    texts = [
        f"please help with my {'refund' if n < rows_with_word else 'card'} from day {n % 31} in shop {n % 97}"
        for n in range(2000)
    ]
    learner = qf.ActiveLearner(pl.DataFrame({"text": texts}), kinds={"text": "text"}, strategy="random")
    learner.teach(rows=range(10), labels=["yes"] * 10)
    said = [str(each.message) for each in recwarn]
    assert any("gives the label away" in each for each in said) == leaks, said
