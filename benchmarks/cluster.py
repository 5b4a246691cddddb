"""A round on two Dask workers of one thread each, beside the same round on two threads: time, traffic and a kill.

Traffic is every byte on the loopback interface, so nothing else should be using it.
"""

import argparse
import logging
import os
import signal
import threading
import time
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from harness import print_machine, print_table, timed

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of

WORKERS, LABELS, BATCH = 2, 500, 100


class Figures(NamedTuple):
    rows: int
    load_threads: float
    load_workers: float
    threads: float
    workers: float
    tasks: float
    sent: float
    idle: float  # bytes that the cluster sends in as long a time without work


def partition(start: int, stop: int, width: int) -> pd.DataFrame:
    numbers = np.random.default_rng(start).random((width, stop - start), np.float32) - 0.5
    return pd.DataFrame(numbers.T, pd.RangeIndex(start, stop)).add_prefix("x")


def taught(table: Any, first: pd.DataFrame) -> tuple[float, qf.ActiveLearner]:
    seconds, learner = timed(lambda: qf.ActiveLearner(table, random_state=0, n_jobs=WORKERS))
    learner.teach(np.arange(len(first)), (first.x0 + 4 * first.x1 * first.x2 > 0).to_numpy())
    return seconds, learner


def loopback_bytes() -> int:
    return sum(each.bytes_sent for name, each in psutil.net_io_counters(pernic=True).items() if name.startswith("lo"))


def require_same(one: qf.Batch, other: qf.Batch) -> None:
    if one.rows.tolist() != other.rows.tolist() or one.scores.tolist() != other.scores.tolist():
        raise SystemExit("The batches differ.")


def measure(client: Client, rows: int, settings: argparse.Namespace) -> tuple[Figures, qf.ActiveLearner, qf.Batch]:
    starts = range(0, rows, settings.partition_rows)
    stops = [*starts[1:], rows]
    frame = pd.concat(partition(*span, settings.columns) for span in zip(starts, stops, strict=True))
    lazy = dd.from_map(partition, starts, stops, meta=frame.iloc[:0], args=[settings.columns])
    load_threads, here = taught(frame, frame.iloc[:LABELS])
    load_workers, there = taught(lazy, frame.iloc[:LABELS])
    rounds, scheduler = [], client.cluster.scheduler
    for _ in range(settings.rounds):
        on_threads, expected = timed(here.query, BATCH)
        tasks, sent = scheduler.n_tasks, loopback_bytes()
        on_workers, batch = timed(there.query, BATCH)
        rounds.append((on_threads, on_workers, scheduler.n_tasks - tasks, loopback_bytes() - sent))
        require_same(batch, expected)
    medians, before = np.median(rounds, axis=0), loopback_bytes()
    time.sleep(medians[1])
    return Figures(rows, load_threads, load_workers, *medians, loopback_bytes() - before), there, expected


def cost_of_a_task(learner: qf.ActiveLearner, count: int) -> tuple[float, float]:
    """The seconds that an empty task takes among many, and alone, from its submission to its result."""
    cluster = snapshot_of(learner).pool.cluster
    many, _ = timed(lambda: cluster.gather([cluster.submit(abs, number) for number in range(count)]))
    alone = [timed(lambda: cluster.gather([cluster.submit(abs, 0)]))[0] for _ in range(max(count // 50, 1))]
    return many / count, float(np.median(alone))


def round_with_a_kill(client: Client, learner: qf.ActiveLearner, expected: qf.Batch, usual: float) -> float:
    """The seconds of a round in which a worker gets SIGKILL, with its rows, codes and scores."""
    pid = client.run(os.getpid)[snapshot_of(learner).pool.shares[0].home]
    killer = threading.Timer(usual / 3, os.kill, [pid, signal.SIGKILL])
    killer.start()
    seconds, batch = timed(learner.query, BATCH)
    if killer.is_alive():
        killer.cancel()
        raise SystemExit("The round ended before the kill. Use more rows.")
    require_same(batch, expected)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--partition-rows", type=int, default=250_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tasks", type=int, default=1000, help="empty ones, to measure what a task costs")
    parser.add_argument("--no-kill", action="store_true")
    settings = parser.parse_args()
    print_machine("dask", "pandas")
    quiet = {
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": logging.ERROR,
    }
    with (
        LocalCluster(n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", **quiet) as cluster,
        Client(cluster) as client,
    ):
        small = dd.from_pandas(partition(0, 2 * LABELS, settings.columns), npartitions=WORKERS)
        for table in (small, small.compute()):  # So that no figure includes loading the kernels.
            taught(table, partition(0, LABELS, settings.columns))[1].query(BATCH)
        measured = []
        for rows in sorted(settings.rows):
            figures, learner, batch = measure(client, rows, settings)
            measured.append(figures)
        report(measured, settings.columns, *cost_of_a_task(learner, settings.tasks))
        if not settings.no_kill:
            seconds = round_with_a_kill(client, learner, batch, figures.workers)
            client.wait_for_workers(WORKERS)
            after = [timed(learner.query, BATCH)[0] for _ in range(2)]
            print(f"\nA worker killed in mid-round: the same batch, in {seconds:.1f} s.")
            print(f"The rounds after it: {', '.join(f'{each:.2f}' for each in after)} s.")


def report(measured: list[Figures], columns: int, among_many: float, alone: float) -> None:
    print_table(
        f"Rows of {columns} numbers, {LABELS} labels, a batch of {BATCH}. The batches are the same.",
        [
            "Rows",
            "Load, threads",
            "Load, workers",
            "Round, threads",
            "Round, workers",
            "Ratio",
            "Tasks",
            "MB",
            "Idle MB",
        ],
        [
            [
                f"{each.rows:,}",
                *(f"{seconds:.2f} s" for seconds in (each.load_threads, each.load_workers, each.threads, each.workers)),
                f"{each.workers / each.threads:.2f}",
                f"{each.tasks:.0f}",
                f"{each.sent / 1e6:.2f}",
                f"{each.idle / 1e6:.2f}",
            ]
            for each in measured
        ],
    )
    if len(measured) > 1:
        rows = [each.rows for each in measured]
        (slope, fixed), (load, _) = (
            np.polyfit(rows, [getattr(each, name) for each in measured], 1) for name in ("workers", "load_workers")
        )
        print(f"\nA round costs {fixed:.2f} s, and {slope * WORKERS * 1e9:.0f} ns of a worker for each row.")
        print(f"Loading costs {load * WORKERS * 1e9:.0f} ns of a worker for each row.")
    print(f"An empty task costs {among_many * 1e3:.1f} ms among many, and takes {alone * 1e3:.1f} ms alone.")


if __name__ == "__main__":
    main()
