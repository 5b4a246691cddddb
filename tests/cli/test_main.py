import subprocess
import sys
from importlib.metadata import version

import pytest
import typer

import queryforest as qf
from queryforest.cli import app


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_help_has_an_example_and_loads_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "queryforest", *command.split(), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Example: queryforest" in done.stdout
    assert "typer" in imported
    assert not imported & {"numba", "sklearn", "polars", "matplotlib"}


def test_the_version_is_the_installed_one(run):
    assert run("--version") == (0, f"queryforest {version('queryforest')}\n", "")


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted."),
        (PermissionError(13, "Permission denied", "a.csv"), 1, "Error: a.csv: Permission denied."),
        (qf.QueryForestError("[/bold] \x1b[2J"), 1, r"Error: [/bold] \x1b[2J"),
    ],
)
def test_a_failure_is_one_plain_line(run, monkeypatch, failure, status, message):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr("queryforest.reading.formats.open_file", fail)
    assert run("simulate a.csv --target y") == (status, "", message + "\n")
