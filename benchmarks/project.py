"""What a large project costs: `init` beside polars, and `status` and `query` as whole processes."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from harness import print_machine, print_table, timed

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of

COLUMNS, LABELS, BATCH = 50, 500, 100
_CHUNK = 100_000


def write_table(path: Path, rows: int) -> Path:
    """An id, normal numbers of four decimals, and a target that is filled in for the first rows."""
    random, labelled = np.random.default_rng(0), min(LABELS, rows // 4)
    with path.open("wb") as file:
        for start in range(0, rows, _CHUNK):
            numbers = pl.DataFrame(random.normal(size=(min(_CHUNK, rows - start), COLUMNS)).round(4))
            label = (pl.col("column_0") + pl.col("column_1") * pl.col("column_2") > 0).cast(pl.Int8)
            numbers = numbers.with_row_index("id", start).with_columns(
                label=pl.when(pl.col("id") < labelled).then(label)
            )
            numbers.write_csv(file, include_header=not start)
    return path


def python(*arguments: Any) -> str:
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stderr


def command(*arguments: Any) -> None:
    python("-m", "queryforest", *arguments)


def least(repeats: int, *works: Callable[[], Any]) -> list[float]:
    """The works take turns, so that a busy moment falls on all of them."""
    return np.min([[timed(work)[0] for work in works] for _ in range(repeats)], axis=0).tolist()


def time_init(table: Path, repeats: int) -> list[float]:
    """Reading and `Project.create` in this process, then each as a process. The project is left beside the table."""
    folder, times = table.with_suffix(""), []
    works = (
        lambda: pl.read_csv(table).shape,
        lambda: qf.Project.create(folder, table, id_column="id"),
        lambda: python("-c", "import sys, polars; polars.read_csv(sys.argv[1])", table),
        lambda: command("init", folder, table, "--target", "label", "--id", "id"),
    )
    for work in works * repeats:
        shutil.rmtree(folder, ignore_errors=True)
        times.append(timed(work)[0])
    return np.reshape(times, (repeats, -1)).min(axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--times", type=int, default=10, help="how much larger the second table is; 1 leaves it out")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print_machine("polars")
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        small, large, numbers = home / "small", home / "large", count()
        qf.Project.create(small, write_table(home / "small.csv", 4 * LABELS), id_column="id")
        inits = {given.rows: time_init(write_table(home / "large.csv", given.rows), given.repeats)}

        def query(folder: Path) -> None:
            command("query", folder, "-n", BATCH, "-o", home / f"batch{next(numbers)}.csv")

        snapshots = [snapshot_of(qf.Project.open(folder)) for folder in (small, large)]
        works = {
            "status": [lambda: command("status", small), lambda: command("status", large)],
            "query": [lambda: query(small), lambda: query(large)],
            "A round in a running process": [lambda each=each: each.batch(each.pick(BATCH)) for each in snapshots],
        }
        lines = [[name, *(f"{each:.3f} s" for each in least(given.repeats, *pair))] for name, pair in works.items()]
        print_table("Commands", ["", f"{4 * LABELS:,} rows", f"{given.rows:,} rows"], lines)
        imports = python("-X", "importtime", "-m", "queryforest", "status", large)
        print(f"\nstatus imports Numba: {'numba' in imports}, polars: {'polars' in imports}", flush=True)
        if given.times > 1:
            rows = given.rows * given.times
            inits[rows] = time_init(write_table(home / "larger.csv", rows), 1)
    lines = [
        [f"{rows:,}", *(cell for a, b in (t[:2], t[2:]) for cell in (f"{a:.2f} s", f"{b:.2f} s", f"{b / a:.1f}x"))]
        for rows, t in inits.items()
    ]
    print_table("init", ["Rows", "read_csv", "Project.create", "Ratio", "read_csv, a process", "init", "Ratio"], lines)


if __name__ == "__main__":
    main()
