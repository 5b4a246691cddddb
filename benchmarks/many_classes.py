"""The peak memory and the time of the commands on a project of many classes, each in a process of its own."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from harness import print_machine, print_table, timed

import queryforest as qf

COLUMNS = 10
# It loads nothing but the product, and ends by printing what the system knows of its memory.
_COMMAND = """
import atexit, pathlib, runpy, time
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print("Processor:", time.process_time(), status.read_text() if status.exists() else ""))
runpy.run_module("queryforest", run_name="__main__")
"""
COMMANDS = {
    "query": "query default -n 100 -o batch.csv",
    "sqbf": "query sqbf -n 100 -o other_batch.csv",
    "predict": "predict default -o predictions.parquet",
    "report": "report default -o report.html",
    "save": "save-model default -o model.qf",
    "saved": "predict model.qf table.csv -o new.parquet",
}


def write_table(path: Path, rows: int, labels: int, classes: int) -> Path:
    """A cloud of rows for each class. The first rows are labelled, and every class is among them."""
    random, numbers = np.random.default_rng(0), np.arange(rows) % classes
    inputs = random.normal(size=(classes, COLUMNS))[numbers] + random.normal(0, 0.5, (rows, COLUMNS))
    names = pd.Series([f"class {number}" for number in numbers[:labels]])
    pd.DataFrame(inputs.round(4)).add_prefix("x").assign(label=names).to_csv(path, index=False)
    return path


def run(home: Path, command: str) -> list[Any]:
    """Seconds on the clock and of the processor, and the peak in MB. Only Linux tells the peak."""
    arguments = [sys.executable, "-c", _COMMAND, *command.split()]
    seconds, said = timed(lambda: subprocess.check_output(arguments, cwd=home, text=True))
    processor, peak = re.findall(r"Processor: (\S+)", said)[0], re.findall(r"VmHWM:\s*(\d+)", said) or ["nan"]
    return [f"{seconds:.1f}", f"{float(processor):.1f}", f"{float(peak[0]) * 1024 / 1e6:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--labels", type=int, default=5_000)
    parser.add_argument("--classes", type=int, default=1_000)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS, help="`saved` needs `save`")
    given = parser.parse_args()
    print_machine("polars")
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        table = write_table(home / "table.csv", given.rows, given.labels, given.classes)
        qf.Project.create(home / "default", table)
        qf.Project.create(home / "sqbf", table, strategy="sqbf")
        print_table(
            f"{given.classes:,} classes, {given.labels:,} labels, {given.rows:,} rows of {COLUMNS} columns",
            ["Command", "Seconds", "Processor seconds", "Peak, MB"],
            [[COMMANDS[name], *run(home, COMMANDS[name])] for name in given.commands],
        )
        if "save" in given.commands:
            print(f"\nThe saved model has {(home / 'model.qf').stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
