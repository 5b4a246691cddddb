"""Time and peak memory of commands on a PostgreSQL server, which is started on loopback. Its own memory is apart."""

import argparse
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from harness import print_machine, print_table

from queryforest.table.addresses import located
from queryforest.table.connecting import transaction

# isort: split
import postgres_server

_MEASURED = """
import atexit, sys, time
from queryforest.cli import main
atexit.register(lambda: print(time.process_time(), open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
main(sys.argv[1:])
"""
_QUERY = "SELECT * FROM pool"


def fill(url: str, rows: int) -> None:
    """An id, 20 inputs (16 of floats, 2 of whole numbers, 2 of words), and a target filled in for 500 rows."""
    columns = [f"random() - 0.5 AS x{at}" for at in range(16)]
    columns += [f"(random() * 1000)::int AS count{at}" for at in range(2)]
    columns += [f"'level ' || chr(97 + (random() * 11)::int) AS word{at}" for at in range(2)]
    inputs = f"SELECT id, {', '.join(columns)} FROM generate_series(1, {rows}) AS id"
    label = "CASE WHEN id <= 500 THEN (x0 + 4 * x1 * x2 > 0)::int END AS label"
    with transaction(located(url), write=True) as connection:
        connection.exec_driver_sql(f"CREATE UNLOGGED TABLE pool AS SELECT *, {label} FROM ({inputs}) AS inputs")


def measure(words: list[str]) -> list[str]:
    start = time.perf_counter()
    printed = subprocess.run([sys.executable, "-c", _MEASURED, *words], stdout=subprocess.PIPE, text=True, check=True)
    cpu, peak = map(float, printed.stdout.split()[-2:])
    return [words[0], f"{time.perf_counter() - start:.1f}", f"{cpu:.1f}", f"{peak * 1024 / 1e6:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--steps", nargs="*", choices=["add", "predict"], default=[], help="to follow init")
    given = parser.parse_args()
    print_machine("polars", "sqlalchemy", "psycopg")
    with postgres_server.running() as host, TemporaryDirectory() as scratch:
        url, job = f"postgresql://tester:{postgres_server.PASSWORD}@{host}/postgres", f"{scratch}/job"
        fill(url, given.rows)
        commands = {
            "init": ["init", job, url, "--sql", _QUERY, "--target", "label", "--id", "id"],
            "add": ["add", job, url, "--sql", _QUERY],
            "predict": ["predict", job, "-o", url, "--table", "predictions"],
        }
        lines = [measure(commands[step]) for step in ("init", *given.steps)]
    print_table(f"{given.rows:,} rows of 20 inputs", ["Step", "Seconds", "CPU seconds", "Peak MB"], lines)


if __name__ == "__main__":
    main()
