"""Each benchmark runs at a tiny size, only to show that it still works. `make test-benchmarks` runs this file.

They share this process and do in it what they would do in fresh ones, since loading the libraries is most of the cost.
"""

import gzip
import importlib
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import create_autospec

import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, make_classification

FOLDER = Path(__file__).parents[2] / "benchmarks"
TINY = {
    "alarms": "--data . --sets adult abalone",
    "answers": "--data . --numbers abalone --classes adult --seeds 1 --labels 24 --audit 60 --audits 2",
    "audits": "--data . --sets adult splice abalone --runs 1 --audit 60 --labels 24"
    " --scenarios stratified classes regression several",
    "choice": "--data . --sets adult splice abalone --strategies auto --seeds 2 --budget 24",
    "cluster": "--rows 2000 4000 --columns 5 --partition-rows 1000 --rounds 1 --tasks 10 --no-kill",
    "costs": "--data . --sets adult --seeds 1 --labels 12",
    "databases": "--rows 2000",
    "embedding": "--texts 20 --repeats 1",
    "faults": "",
    "goals": "table false search --data . --sets adult --levels 0.8 --seeds 1 --runs 1",
    "groups": "--groups 60 --runs 1 --seeds 1 --budget 24 --audit 60",
    "hints": "--data . --sets adult --seeds 1 --budget 12",
    "keypress": "--rows 2000 --paces 8 --seconds 1",
    "labels": "--data . --sets hiva_agnostic --seeds 2 --budget 12",
    "large": "--rows 2000 --patience 0 --steps init round",
    "many_classes": "--rows 300 --labels 100 --classes 20 --commands query",
    "predictor": "--data . --sets adult splice abalone --seeds 1 --many 200",
    "project": "--rows 2000 --times 1 --repeats 1",
    "rare": "--data . --sets covertype_rare_286k --seeds 1 --budget 12",
    "release": f"--release {shlex.quote(sys.executable)} --rows 2000 --repeats 1 --presses 1 --no-warm-up",
    "predicting": "--rows 2000 --labels 40 --repeats 1",
    "review": "--data . --sets adult splice --labels 60 --seeds 1",
    "rivals": "--runs 1 --audit 60",
    "serving": "--rows 2000 --presses 3",
    "speed": "--data . --rows 2000 --trees 5 --labels 100 --repeats 1"
    " --parts numeric mixed large huge beyond covertype_rare_286k adult",  # `compile` needs a process without Numba.
    "stopping": "--data . --sets adult abalone+noise --searches adult --seeds 1 --search-seeds 1 --budget 100"
    " --search-budget 16",
    "study": "paper generated alpha batch transfer covertype picture --data . --sets adult --seeds 1 --pool 100"
    " --test 200 --budget 12 --batches 6 --every 15",
    "tag_judging": "--data . --sets yeast --parts coverage doubts --runs 1 --audit 60 --labels 40",
    "tags": "--data . --sets yeast --seeds 1 --speed-rows 200 --speed-labels 20",
    "text": "--seeds 2 --budget 12 --rows 200 --speed-rows 500",
    "trees": "--data . --rows 2000 --trees 5 --rounds 5 --repeats 1 --set-rows 200 --seeds 1"
    " --sets adult hiva_agnostic splice abalone madelon noisy_copies",
    "wide": "--rows 600 --columns 300 --filled 0.05 --labels 50 --trees 5 --repeats 1 --beyond",
}
# `make test` runs these trials, so here only the calls to them are checked.
TRIALS = [
    *(f"fault_trials.{name}" for name in ("full_disk", "read_only", "damage", "crowd", "kills")),
    *(f"team_trials.{name}" for name in ("crowd", "kills")),
]


@pytest.fixture
def public_sets(tmp_path, monkeypatch):
    """Small generated files in the working folder, under the names of some public sets."""
    monkeypatch.chdir(tmp_path)
    numbers, target = make_classification(800, 8, weights=[0.8], random_state=0)
    frame = pd.DataFrame(numbers).add_prefix("x").assign(target=target)
    mixed = frame.assign(x0=pd.qcut(frame["x0"], 3, ["low", "middle", "high"]), x1=frame["x1"].mask(frame["x2"] > 1))
    tables = {
        "covertype_rare_286k": frame,
        "madelon": frame,
        "adult": mixed,
        "splice": mixed.assign(target=pd.qcut(frame["x3"], 3, list("abc"))),
        "abalone": mixed.assign(target=frame["x3"] + frame["x4"]),
        "yeast": frame.assign(target=[f"{a};{b}" for a, b in zip(target, frame["x3"] > 0, strict=True)]),
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv.gz", index=False)
    with gzip.open("hiva_agnostic.svm.gz", "wb") as file:
        dump_svmlight_file((numbers > 0.5).astype(int), target, file)


def test_every_script_has_a_tiny_size():
    assert {path.stem for path in FOLDER.glob("*.py") if "__main__" in path.read_text("utf-8")} == set(TINY)


@pytest.mark.usefixtures("public_sets")
@pytest.mark.parametrize("script", TINY)
def test_a_script_runs_to_its_figures(script, monkeypatch, capsys, request):
    if script == "embedding":
        request.getfixturevalue("default_text_model")
    if script == "databases":
        request.getfixturevalue("postgresql_installed")
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr("harness.ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    for trial in TRIALS:
        monkeypatch.setattr(trial, create_autospec(resolve_name(trial), return_value={}))
    monkeypatch.setattr(sys, "argv", [script, *shlex.split(TINY[script])])
    importlib.import_module(script).main()
    assert "\n| ---" in capsys.readouterr().out
