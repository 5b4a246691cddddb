"""A real `queryforest serve` under a team, under kill -9 and under a refit. A failed trial ends with an error."""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import print_machine, print_table, timed
from project import COLUMNS, write_table

import queryforest as qf

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import team_trials
from team_trials import Client

PARTS = ("crowd", "kills", "latency")
SMALL = 1_000
_PAUSE = 0.1  # seconds between a person's labels, several times quicker than anyone reads a row


@contextmanager
def at_work(folder: Path, rows: int) -> Iterator[Client]:
    """A person at a new project, once it has a model."""
    table = write_table(folder.with_suffix(".csv"), rows)
    qf.Project.create(folder, table, id_column="id", random_state=0)
    with team_trials.served(folder) as (_, port), Client("person").at(port) as client:
        # Until the first fit the columns are in the table's order, which has a noise column in the last place.
        unfitted = client.call("GET", "columns")["order"]
        while not client.hand or client.call("GET", "columns")["order"] == unfitted == sorted(unfitted[:-2]) + unfitted[-2:]:
            client.step()
        yield client


def latencies(folder: Path, rows: int, presses: int) -> list[str]:
    """The milliseconds of saving a label and then topping the hand up."""
    with at_work(folder, rows) as client:
        times = []
        for _ in range(presses):
            time.sleep(_PAUSE)
            times.append((timed(client.send)[0], timed(client.top_up)[0]))
            assert len(client.hand) == team_trials.HAND, "The person had to wait for rows."
    saving, both = 1000 * np.array(times)[:, 0], 1000 * np.sum(times, axis=1)
    return [f"{each:.1f}" for each in (*np.percentile(saving, [50, 95]), *np.percentile(both, [50, 95, 100]))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--presses", type=int, default=200)
    given = parser.parse_args()
    print_machine("fastapi", "uvicorn")
    with TemporaryDirectory() as name:
        folder = Path(name)
        if "crowd" in given.parts:
            found = team_trials.crowd(folder / "crowd", given.people, given.seconds, least=1)
            print_table(f"{given.people} people for {given.seconds:g} s", ["What", "Count"], found.items())
        if "kills" in given.parts:
            print_table("kill -9", ["What", "Count"], team_trials.kills(folder / "kills", given.kills).items())
        if "latency" in given.parts:
            header = ["Rows", "Label, median", "95%", "Label and hand, median", "95%", "Longest"]
            lines = [[f"{n:,}", *latencies(folder / str(n), n, given.presses)] for n in (SMALL, given.rows)]
            print_table(f"Milliseconds, with {COLUMNS} columns", header, lines)


if __name__ == "__main__":
    main()
