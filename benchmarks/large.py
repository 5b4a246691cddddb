"""Private memory and time of `init`, a round and `predict` on a folder of Parquet files, at a small and a large size.

Each step runs in a process of its own, whose RssAnon is sampled from outside. Mapped files are not private memory.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from harness import print_machine, print_table

LABELS, BATCH, _FILE_ROWS = 500, 100, 1_000_000
_MAIN = "from queryforest.cli import main; main()"
_ROUNDS = """
import json, sys, time, queryforest as qf
project, seconds = qf.Project.open(sys.argv[1]), []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    project.query(int(sys.argv[3]))
    seconds.append(time.perf_counter() - start)
    project.release()
print(json.dumps(seconds))
"""


def write_folder(folder: Path, rows: int) -> None:
    """An id, 20 inputs (16 of floats, 2 of whole numbers, 2 of words), and a target filled in for the first rows."""
    folder.mkdir()
    words = pl.Series([f"level {letter}" for letter in "abcdefghijkl"])
    for number, start in enumerate(range(0, rows, _FILE_ROWS)):
        random, count = np.random.default_rng(number), min(_FILE_ROWS, rows - start)
        columns: dict[str, Any] = {"id": np.arange(start, start + count)}
        columns |= {f"x{at}": random.random(count, np.float32) - 0.5 for at in range(16)}
        columns |= {f"count{at}": random.integers(0, 1000, count, np.int32) for at in range(2)}
        columns |= {f"word{at}": words.gather(random.integers(0, len(words), count)) for at in range(2)}
        label = (pl.col("x0") + 4 * pl.col("x1") * pl.col("x2") > 0).cast(pl.Int8)
        frame = pl.DataFrame(columns).with_columns(label=pl.when(pl.col("id") < min(LABELS, rows // 4)).then(label))
        frame.write_parquet(folder / f"part-{number}.parquet", compression="snappy")


def watched(*arguments: Any) -> tuple[float, float, str]:
    """A Python process's seconds, its most private megabytes, and what it printed."""
    start, most = time.perf_counter(), 0
    with subprocess.Popen([sys.executable, "-c", *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):  # It has just ended.
                most = max(most, int(Path(f"/proc/{process.pid}/status").read_text().split("RssAnon:")[1].split()[0]))
            time.sleep(0.02)
        printed = process.communicate()[0]
    if process.returncode:
        raise SystemExit(f"This step failed: {arguments[1:]}")
    return time.perf_counter() - start, most * 1024 / 1e6, printed


def measure(folder: Path, rows: int, step: str, rounds: int) -> list[str]:
    data, job, output = folder / f"data-{rows}", folder / f"job-{rows}", folder / f"predictions-{rows}.parquet"
    if not data.exists():
        write_folder(data, rows)
    if step == "round":
        _, megabytes, printed = watched(_ROUNDS, job, rounds + 1, BATCH)
        seconds = float(np.median(json.loads(printed)[1:]))  # The first also loads the kernels.
    else:
        command = {
            "init": ["init", job, data, "--target", "label", "--id", "id"],
            "predict": ["predict", job, "-o", output, "--force"],
            "predict-data": ["predict", job, data, "-o", output, "--force"],
        }[step]
        seconds, megabytes, _ = watched(_MAIN, *command)
    return [f"{rows:,}", step, f"{seconds:.2f}", f"{1e9 * seconds / rows:,.0f}", f"{megabytes:,.0f}"]


def main() -> None:
    steps = ["init", "round", "predict", "predict-data"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 100_000_000], help="100M need 20 GB of disk")
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder to work in and leave, so that steps can be run apart")
    options = parser.parse_args()
    print_machine("polars")
    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        lines = [measure(folder, rows, step, options.rounds) for step in options.steps for rows in options.rows]
    print_table("From Parquet, 20 inputs", ["Rows", "Step", "Seconds", "ns a row", "Private MB"], lines)


if __name__ == "__main__":
    main()
