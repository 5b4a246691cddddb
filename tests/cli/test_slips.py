"""Slips that would cost a file, or spoil a job without a word."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.filterwarnings("default::queryforest.errors.QueryForestWarning")

MINE = "id,y\n001,a\n"


@pytest.fixture(autouse=True)
def job(run):
    lines = [f"{row:03},{row % 7}.5,{'ab'[row % 2] if row < 20 else ''}\n" for row in range(40)]
    Path("data.csv").write_text("id,x,y\n" + "".join(lines))
    Path("full.csv").write_text("id,x,y\n" + "".join(lines[:20]))
    assert run("init job data.csv --target y --id id --model forest --strategy random")[0] == 0


@pytest.mark.parametrize(
    "command",
    [
        "predict m.qf data.csv",
        "train full.csv --target y --id id --model tree",
        "simulate full.csv --target y --id id --strategy random --model forest --repeats 1 --budget 4",
    ],
)
def test_only_an_earlier_output_is_written_over_without_force(run, command):
    run("save-model job -o m.qf")
    Path("mine.csv").write_text(MINE)
    status, _, told = run(f"{command} -o mine.csv")
    assert (status, "--force" in told, Path("mine.csv").read_text()) == (1, True, MINE)
    assert run(f"{command} -o mine.csv --force")[0] == 0
    assert run(f"{command} -o mine.csv")[0] == 0


def test_the_next_step_names_the_file_of_a_pending_batch(run):
    run("query job -n 2 -o monday.csv")
    run("query job -n 2 -o tuesday.xlsx")
    assert "teach job tuesday.xlsx" in run("status job")[2]
    assert "teach job monday.csv" in run("release job --batch 2")[2]
    Path("monday.csv").unlink()
    assert "teach job FILE" in run("status job")[2]


def test_added_ids_that_lost_their_zeros_are_pointed_out(run):
    Path("new.csv").write_text("id,x\n7,1.5\n100,2.5\n")
    assert "id 7 is added as a new row, though the project has 007 (1 such" in run("add job new.csv")[2]


@pytest.mark.parametrize(("pair", "typed"), [(("true", "false"), "1"), (("1", "0"), "TRUE"), (("Yes", "No"), "true")])
def test_another_word_for_yes_is_no_third_class(run, pair, typed):
    run(f"configure job --rename a={pair[0]} --rename b={pair[1]}")
    Path("more.csv").write_text(f"id,y\n030,{typed}\n")
    assert f'"{typed}" looks like a slip for "{pair[0]}"' in run("teach job more.csv")[2]
    assert run("teach job more.csv --new-class")[0] == 0
