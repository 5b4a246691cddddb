"""What the benchmark scripts share: data sets, timing, memory and the form of their output.

It also puts tests/ on the path, whose trials and helpers the scripts use too.
"""

import argparse
import ctypes
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SUITE = (
    "ada_agnostic",
    "gina_agnostic",
    "hiva_agnostic",
    "sylva_agnostic",
    "adult",
    "bank_small",
    "coil2000",
    "covertype_50k",
    "magic",
    "mammography",
    "mushroom",
    "musk2",
    "ozone_8hr",
    "phoneme",
    "sick",
    "spambase",
)
CLASSES = ("letter", "pendigits", "satimage", "segment", "shuttle", "splice")
REGRESSION = ("abalone", "ames", "california_housing", "concrete", "diamonds")
POSITIVE = {"covertype_50k": "Krummholz"}  # One class against six. Elsewhere the rarer of two is the positive one.


def read_set(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """A public set's inputs and its target."""
    if (sparse := folder / f"{name}.svm.gz").exists():
        matrix, labels = load_svmlight_file(str(sparse), dtype=np.float32)
        inputs, target = pd.DataFrame(matrix.toarray()).add_prefix("x"), pd.Series(labels)
    else:
        inputs = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""], low_memory=False)
        target = inputs.pop(inputs.columns[-1])
    return inputs, target


def load_set(folder: Path, name: str) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """A public set's inputs, and for each row 1 if it is positive, else 0."""
    inputs, target = read_set(folder, name)
    return inputs, (target == POSITIVE.get(name, target.value_counts().idxmin())).to_numpy(np.int64)


last_set = lru_cache(1)(load_set)


def doubling(budget: int) -> list[int]:
    """The number of labels after each batch: 1, 6, 12, 24 and so on."""
    from queryforest.evaluation.schedules import given_schedule  # Or Numba would count in the peers' memory.

    return given_schedule([6 * 2**step for step in range(20)], budget)


def auc_curve(start: Any, frame: pd.DataFrame, target: NDArray[np.int64], split: Any, sizes: list[int]) -> list[float]:
    """The test AUC at each size, as a snapshot of the split's pool is labelled."""
    from queryforest.evaluation.oracle import Oracle
    from queryforest.evaluation.simulation import replay

    oracle, test = Oracle((0, 1), target, 1), frame.take(split.test)
    return [oracle.score(now, split, test, ["auc"])["auc"] for now in replay(start, oracle, split, sizes)]


def add_seeds(parser: argparse.ArgumentParser, count: int, first: int = 0) -> None:
    parser.add_argument("--seeds", type=int, default=count)
    parser.add_argument("--first-seed", type=int, default=first)


def seeds_of(options: argparse.Namespace) -> range:
    return range(options.first_seed, options.first_seed + options.seeds)


def one_hot(frame: pd.DataFrame) -> NDArray[np.float32]:
    """A table as the peers need it. Gaps among numbers stay NaN."""
    return np.ascontiguousarray(pd.get_dummies(frame).to_numpy(np.float32))


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The seconds that a call took, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def fresh_processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, get_context("spawn"))


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with fresh_processes(1) as process:
        return process.submit(function, *arguments).result()


def peak_megabytes() -> float:
    """The most memory that this process has held. Only Linux tells, so elsewhere it is NaN."""
    if platform.system() != "Linux":
        return np.nan
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def restart_peak() -> float:
    """Lower the peak to what is held now, and return that."""
    if platform.system() == "Linux":
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)  # Or work that reuses freed memory would seem to need none.
        Path("/proc/self/clear_refs").write_text("5")
    return peak_megabytes()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def print_machine(*peers: str) -> None:
    details = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", details.read_text()) if details.exists() else []
    print(f"{names[0] if names else platform.machine()}, {cores()} cores, Python {platform.python_version()}")
    print(", ".join(f"{name} {version(name)}" for name in ("queryforest", "numba", "numpy", "scikit-learn", *peers)))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print Markdown that also reads well on a terminal."""
    lines = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print(f"| {' | '.join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))} |", flush=True)
