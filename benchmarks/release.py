"""This tree beside an installed release: a round, the commands, and a key press on the page.

The two take turns at each step, each in a process of its own, after a warm-up on a small table. The least time counts.
Only public names, commands and routes are used, so any release will do.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from harness import print_machine, print_table, timed
from project import BATCH, COLUMNS, LABELS, write_table
from team_trials import HAND, Client

WARM_UP_ROWS = 4 * LABELS
_PAUSE = 0.1  # seconds between a person's labels
_FIRST_RUN = """
import numpy as np, queryforest as qf
table = np.random.default_rng(0).standard_normal((20_000, 20))
learner = qf.ActiveLearner(table, random_state=0)
learner.teach(np.arange(400), (table[:, 0] + table[:, 1] * table[:, 2] > 0)[:400])
learner.predict()
"""
_ROUND = """
import sys, time, numpy as np, queryforest as qf
rows, columns, labels, batch = map(int, sys.argv[1:])
table = np.random.default_rng(0).standard_normal((rows, columns), np.float32)
for part in (table[: 2 * labels], table):  # The first loads the kernels.
    learner = qf.ActiveLearner(part, strategy="sqbf", random_state=0)
    learner.teach(np.arange(labels), (part[:, 0] + part[:, 1] * part[:, 2] > 0)[:labels])
    start = time.perf_counter()
    learner.query(batch)
    seconds = time.perf_counter() - start
print(seconds)
"""


@dataclass(frozen=True)
class Side:
    """One installation, which works in a folder of its own. Each step gives its seconds."""

    interpreter: str
    source: str  # for PYTHONPATH
    folder: Path
    variables: dict[str, str] = field(default_factory=lambda: {"QUERYFOREST_COMPILE_AHEAD": "0"})

    def start(self, *arguments: Any) -> subprocess.Popen[str]:
        environment = os.environ | {"PYTHONPATH": self.source, "QUERYFOREST_TOKEN": ""} | self.variables
        command = [self.interpreter, *map(str, arguments)]
        with (self.folder / "errors.txt").open("w") as errors:
            return subprocess.Popen(
                command, cwd=self.folder, env=environment, text=True, stdout=subprocess.PIPE, stderr=errors
            )

    def failure(self) -> SystemExit:
        return SystemExit(f"A step of {self.folder.name} failed.\n{(self.folder / 'errors.txt').read_text()}")

    def python(self, *arguments: Any) -> str:
        with self.start(*arguments) as process:
            printed = process.communicate()[0]
        if process.returncode:
            raise self.failure()
        return printed.strip()

    def command(self, *arguments: Any) -> float:
        return timed(self.python, "-m", "queryforest", *arguments)[0]

    def first_run(self) -> float:
        fresh = replace(self, variables={"NUMBA_CACHE_DIR": str(self.folder / "kernels")})
        seconds = timed(fresh.python, "-c", _FIRST_RUN)[0]
        if self.source:  # This outlasts the processes that compile ahead, which write to the folder.
            fresh.python("-m", "queryforest.warm")
        return seconds

    def round(self, rows: int) -> float:
        return float(self.python("-c", _ROUND, rows, COLUMNS, LABELS, BATCH))

    def init(self, table: Path) -> float:
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        return self.command("init", "job", table, "--target", "label", "--id", "id", "--seed", 0)

    def query(self) -> float:
        return self.command("query", "job", "-n", BATCH, "-o", "batch.csv")

    def teach(self) -> float:
        batch = self.folder / "batch.csv"
        label = pl.col("column_0") > pl.col("column_0").median()
        pl.read_csv(batch).with_columns(label=label.cast(pl.Int8)).write_csv(batch)
        return self.command("teach", "job", batch)

    def predict(self) -> float:
        return self.command("predict", "job", "-o", "predictions.csv")

    def press(self, presses: int) -> float:
        """The median of saving a label and topping the hand up."""
        with self.start("-m", "queryforest", "serve", "job", "--port", 0, "--no-browser") as server:
            try:
                if not (address := re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())):
                    raise self.failure()
                with Client("person").at(int(address[1])) as client:
                    return float(np.median([_press(client) for _ in range(presses)]))
            finally:
                server.kill()


def _press(client: Client) -> float:
    while len(client.hand) < HAND:
        time.sleep(_PAUSE)
        client.top_up()
    time.sleep(_PAUSE)
    return timed(client.send)[0] + timed(client.top_up)[0]


def public_table(source: Path, path: Path) -> Path:
    """With the columns that `write_table` gives. The first must hold numbers, and the last two classes."""
    table = pl.read_csv(source, infer_schema_length=None)
    label = pl.when(pl.col("id") < LABELS).then(pl.col("label").rank("dense") - 1)
    table = table.rename({table.columns[0]: "column_0", table.columns[-1]: "label"})
    table.with_row_index("id").with_columns(label=label).write_csv(path)
    return path


def take_turns(sides: list[Side], table: Path, rows: int, presses: int) -> dict[str, list[float]]:
    steps = {
        f"A round of sqbf, {LABELS} labels": lambda side: side.round(rows),
        "init of a CSV file": lambda side: side.init(table),
        f"query of {BATCH} rows": Side.query,
        "teach": Side.teach,
        "predict": Side.predict,
        "A key press": lambda side: side.press(presses),
    }
    return {name: [step(side) for side in sides] for name, step in steps.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", required=True, metavar="PYTHON", help="the interpreter that has the release")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--table", type=Path, metavar="FILE", help="for the commands, such as adult.csv.gz")
    parser.add_argument("--first-run", action="store_true", help="time only a first prediction, with no compiled code")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--presses", type=int, default=40, help="of which the median counts")
    parser.add_argument("--no-warm-up", action="store_true")
    options = parser.parse_args()
    if options.rows < WARM_UP_ROWS:
        parser.error(f"--rows must be at least {WARM_UP_ROWS}")
    if not (release := shutil.which(options.release)):
        parser.error(f"{options.release} is not a program")
    print_machine("polars")
    with TemporaryDirectory() as name:
        home = Path(name)
        sides = [
            Side(os.path.abspath(release), "", home / "the release"),  # Following its link would leave its environment.
            Side(sys.executable, str(Path(__file__).resolve().parents[1] / "src"), home / "this tree"),
        ]
        for side in sides:
            side.folder.mkdir()
            print(f"{side.folder.name}: {side.python('-c', 'import queryforest; print(*queryforest.__path__)')}")
        if options.first_run:
            old, new = (side.first_run() for side in sides)
            print(f"From no compiled code to a prediction: {old:.1f} s, then {new:.1f} s, which is {new / old:.2f}")
            return
        if not options.no_warm_up:
            take_turns(sides, write_table(home / "small.csv", WARM_UP_ROWS), WARM_UP_ROWS, 1)
        table = home / "table.csv"
        table = public_table(options.table, table) if options.table else write_table(table, options.rows)
        turns = [take_turns(sides, table, options.rows, options.presses) for _ in range(options.repeats)]
    least = {step: np.min([turn[step] for turn in turns], axis=0) for step in turns[0]}
    print_table(
        f"{options.rows:,} rows of {COLUMNS} columns, the least of {options.repeats}"
        + (f", with the commands on {options.table.name}" if options.table else ""),
        ["Step", "The release, ms", "This tree, ms", "Ratio"],
        [[step, f"{1e3 * old:,.1f}", f"{1e3 * new:,.1f}", f"{new / old:.2f}"] for step, (old, new) in least.items()],
    )


if __name__ == "__main__":
    main()
