"""A real `queryforest serve` under a team, kill -9, a refit and a search. A failed trial ends with an error."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from harness import print_machine, print_table, timed
from project import COLUMNS, write_table
from team_trials import HAND, Client, crowd, kills, served

import queryforest as qf

PARTS = ("crowd", "kills", "latency", "search")
SMALL = 1_000
_PAUSE = 0.1  # seconds between a person's labels, several times quicker than anyone reads a row
_REPEATS = 3
_ABOVE = {"column": "column_0", "sign": ">"}
SEARCHES = {
    "A condition that 2% meet": {"comparisons": [_ABOVE | {"value": "2"}]},
    "A condition that no row meets": {"comparisons": [_ABOVE | {"value": "100"}]},
    "A number, in any column": {"words": "1.2345"},
    "The model's guess": {"guessed": "1"},
    "The likeliest of a class": {"order": "likeliest", "sought": "1"},
    "The most like a row": {"order": "alike", "like": 0},
}


def guess(client: Client) -> Any:
    """The model's chances for a fixed row. They change with each refit."""
    return client.call("GET", "rows/0/guess", allowed=409).get("chances")


def latencies(folder: Path, rows: int, presses: int, *, idle: bool) -> list[Any]:
    """The milliseconds of saving an answer and topping the hand up. An idle project has only skips, and so no model."""
    table = write_table(folder.with_suffix(".csv"), rows)
    qf.Project.create(folder, pl.read_csv(table).drop("label") if idle else table, id_column="id", random_state=0)
    with served(folder) as (_, port), Client("person", skips=idle).at(port) as client:
        while not client.hand or not (idle or guess(client)):
            client.top_up()
            time.sleep(_PAUSE)
        times, guesses = [], set()
        for _ in range(presses):
            guesses.add(str(guess(client)))
            time.sleep(_PAUSE)
            times.append((timed(client.send)[0], timed(client.top_up)[0]))
            assert len(client.hand) == HAND, "The person had to wait for rows."
    saving, both = 1000 * np.array(times)[:, 0], 1000 * np.sum(times, axis=1)
    figures = (*np.percentile(saving, [50, 95]), *np.percentile(both, [50, 95, 100]))
    return [f"{rows:,} rows{', idle' if idle else ''}", len(guesses) - 1, *(f"{each:.1f}" for each in figures)]


def search(port: int, wanted: dict[str, Any]) -> tuple[float, float]:
    """The seconds until the first rows, or the news that there are none, and until a page of them is final."""
    ranked, scores, start, first = "order" in wanted, [], 0, None
    with Client("searcher").at(port) as client:
        began = time.perf_counter()
        while start is not None and (ranked or len(scores) < 50):
            floor = sorted(scores)[-50] if len(scores) >= 50 else None
            found = client.call("POST", "explore/rows", wanted | {"person": "searcher", "start": start, "floor": floor})
            scores, start = scores + [each["score"] for each in found["rows"]], found["next"]
            first = first or (time.perf_counter() - began if scores or start is None else None)
        return first, time.perf_counter() - began


def searches(folder: Path, rows: int) -> list[list[Any]]:
    """Each search beside a round, which has every core. Then the longest wait of a label while it runs once more."""
    project = qf.Project.create(folder, write_table(folder.with_suffix(".csv"), rows), id_column="id", random_state=0)
    rounds = []
    for _ in range(2):  # The first loads the kernels and codes the rows.
        rounds.append(timed(lambda: qf.Project.open(folder).query(HAND))[0])
        project.release()
    lines = [["A round, with its fit", f"{rounds[-1]:.2f}", "", ""]]
    with served(folder) as (_, port), Client("person", skips=True).at(port) as client, ThreadPoolExecutor(1) as other:
        while not (client.hand and guess(client)):
            client.top_up()
            time.sleep(_PAUSE)
        quiet = {
            name: np.median([search(port, own) for _ in range(_REPEATS)], axis=0) for name, own in SEARCHES.items()
        }
        for name, wanted in SEARCHES.items():
            searching, waits = other.submit(search, port, wanted), []
            while not (waits and searching.done()):
                waits.append(timed(client.send)[0])
                client.top_up()
                time.sleep(_PAUSE)
            searching.result()
            lines.append([name, *(f"{each:.2f}" for each in (*quiet[name], max(waits)))])
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=300, help="of the crowd, and at most of the kills")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--presses", type=int, default=150)
    given = parser.parse_args()
    print_machine("fastapi", "uvicorn")
    with TemporaryDirectory() as name:
        folder = Path(name)
        if "crowd" in given.parts:
            found = crowd(folder / "crowd", given.people, given.seconds, least=1)
            print_table(f"{given.people} people for {given.seconds:g} s", ["What", "Count"], found.items())
        if "kills" in given.parts:
            found = kills(folder / "kills", given.kills, given.seconds)
            print_table("kill -9", ["What", "Count"], found.items())
        if "latency" in given.parts:
            header = ["Project", "Refits", "Label, median", "95%", "Label and hand, median", "95%", "Longest"]
            lines = [
                latencies(folder / "small", SMALL, given.presses, idle=True),
                latencies(folder / "large", given.rows, given.presses, idle=False),
            ]
            print_table(f"Milliseconds, with {COLUMNS} columns", header, lines)
        if "search" in given.parts:
            header = ["What", "First rows", "Final rows", "Longest save meanwhile"]
            print_table(f"Seconds, in {given.rows:,} rows", header, searches(folder / "search", given.rows))


if __name__ == "__main__":
    main()
