"""Private memory and time of each step of a job on a table that is streamed, at a small and a large size.

Each step runs in a process of its own, whose RssAnon is sampled from outside. Mapped files are not private memory.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import numpy as np
import polars as pl
from harness import print_machine, print_table

from queryforest.table.streaming.stream import Stream
from queryforest.table.writing import write_table

LABELS, BATCH, _FILE_ROWS = 500, 100, 1_000_000
_ROUNDS = """
import json, sys, time, queryforest as qf
project, seconds = qf.Project.open(sys.argv[1]), []
while len(seconds) < 2 or (len(seconds) < 10 and sum(seconds[1:]) < float(sys.argv[2])):
    start = time.perf_counter()
    project.query(int(sys.argv[3]))
    seconds.append(time.perf_counter() - start)
    project.release()
print(json.dumps(seconds))
"""
_LEARNER = """
import sys, numpy as np, queryforest as qf
learner = qf.ActiveLearner(sys.argv[1], id_column="id", ignore=["label"], random_state=0)
learner.teach(batch := learner.query(100), np.asarray(batch.table["x0"] > 0))
learner.query(100)
"""
_COMMANDS = {
    "init": "init {job} {data} --target label --id id --strategy {strategy}",
    "round": None,
    "query": f"query {{job}} -n {BATCH} -o {{batch}} --force",
    "teach": "teach {job} {batch}",
    "where": "query {job} --where count0<10 -o {out}.csv --force",
    "audit": "audit {job} -n 100 --stratify -o {out}-audit.csv --force",
    "status": "status {job} --refresh",
    "report": "report {job} -o {out}.html --force",
    "export": "export {job} --cells -o {out}-labels.csv --force",
    "predict": "predict {job} -o {out}.parquet --force",
    "predict-data": "predict {job} {data} -o {out}.parquet --force",
    "add": "add {job} {data}",
    "inspect": "inspect {data}",
    "learner": None,
}


def blocks(rows: int) -> Iterator[pl.DataFrame]:
    """An id, 20 inputs (16 of floats, 2 of whole numbers, 2 of words), and a target filled in for the first rows."""
    words = pl.Series([f"level {letter}" for letter in "abcdefghijkl"])
    for number, start in enumerate(range(0, rows, _FILE_ROWS)):
        random, count = np.random.default_rng(number), min(_FILE_ROWS, rows - start)
        columns: dict[str, Any] = {"id": np.arange(start, start + count)}
        columns |= {f"x{at}": random.random(count, np.float32) - 0.5 for at in range(16)}
        columns |= {f"count{at}": random.integers(0, 1000, count, np.int32) for at in range(2)}
        columns |= {f"word{at}": words.gather(random.integers(0, len(words), count)) for at in range(2)}
        yield pl.DataFrame(columns).with_columns(label=pl.when(pl.col("id") < min(LABELS, rows // 4)).then(label()))


def label() -> pl.Expr:
    return (pl.col("x0") + 4 * pl.col("x1") * pl.col("x2") > 0).cast(pl.Int8)


def write_data(path: Path, rows: int) -> None:
    if path.suffix != ".folder":
        return write_table(Stream(next(blocks(1)).schema, rows, lambda _: blocks(rows)), path)
    path.mkdir()
    for number, block in enumerate(blocks(rows)):
        block.write_parquet(path / f"part-{number}.parquet", compression="snappy")
    return None


def watched(*arguments: Any) -> tuple[float, float, str]:
    """A Python process's seconds, its most private megabytes, and what it printed."""
    start, most, command = time.perf_counter(), 0, [sys.executable, *map(str, arguments)]
    with (
        TemporaryFile("w+") as out,
        subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True) as process,
    ):
        while process.poll() is None:
            with suppress(OSError, IndexError):  # It has just ended.
                most = max(most, int(Path(f"/proc/{process.pid}/status").read_text().split("RssAnon:")[1].split()[0]))
            time.sleep(0.02)
        if process.returncode:
            raise SystemExit(f"This step failed: {arguments[2:]}\n{process.communicate()[1]}")
        out.seek(0)
        return time.perf_counter() - start, most * 1024 / 1e6, out.read()


def measure(folder: Path, source: str, rows: int, step: str, patience: float, strategy: str) -> list[str]:
    stem = folder / f"{source}-{rows}"
    paths = {"data": stem.with_suffix(f".{source}"), "job": stem, "batch": f"{stem}-batch.csv", "out": f"{stem}-out"}
    if not Path(paths["data"]).exists():
        write_data(Path(paths["data"]), rows)
    if step == "teach":
        pl.read_csv(paths["batch"]).with_columns(label=label()).write_csv(paths["batch"])
    if step == "round":
        _, megabytes, printed = watched("-c", _ROUNDS, stem, patience, BATCH)
        seconds = float(np.median(json.loads(printed)[1:]))  # The first also loads the kernels, and tests checksums.
    elif step == "learner":
        seconds, megabytes, _ = watched("-c", _LEARNER, paths["data"])
    else:
        words = [word.format(**paths, strategy=strategy) for word in str(_COMMANDS[step]).split()]
        seconds, megabytes, _ = watched("-m", "queryforest", *words)
    print(f"{step} of {rows:,} rows: {seconds:.2f} s, {megabytes:,.0f} MB", file=sys.stderr)
    return [step, f"{rows:,}", f"{seconds:.2f}", f"{1e9 * seconds / rows:,.0f}", f"{megabytes:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 100_000_000], help="100M need 25 GB of disk")
    parser.add_argument("--source", choices=["folder", "parquet", "csv"], default="folder")
    parser.add_argument("--steps", nargs="+", choices=list(_COMMANDS), default=["init", "round"])
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--patience", type=float, default=10, help="seconds, after which no more rounds are timed")
    parser.add_argument("--keep", type=Path, help="a folder to work in and leave, so that steps can be run apart")
    given = parser.parse_args()
    print_machine("polars")
    with TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        lines = [
            measure(folder, given.source, rows, step, given.patience, given.strategy)
            for step in given.steps
            for rows in given.rows
        ]
    print_table(f"20 inputs, from {given.source}", ["Step", "Rows", "Seconds", "ns a row", "Private MB"], lines)


if __name__ == "__main__":
    main()
