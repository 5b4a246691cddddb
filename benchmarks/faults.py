"""The fault trials of tests/fault_trials.py at length. A project that fails one ends the script with an error."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import print_machine, print_table

# isort: split
import fault_trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--limits", type=int, default=25, help="file sizes at which the disk is full")
    parser.add_argument("--damages", type=int, default=150)
    parser.add_argument("--processes", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=10, help="of each process")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    print_machine()
    trials = {
        "A full disk": lambda folder: fault_trials.full_disk(folder, given.limits, given.seed),
        "A read-only folder": lambda _: fault_trials.read_only(),
        "Damage": lambda folder: fault_trials.damage(folder, given.damages, given.seed),
        "Processes at once": lambda folder: fault_trials.crowd(folder, given.processes, given.rounds),
        "kill -9": lambda folder: fault_trials.kills(folder, given.kills, given.seed),
    }
    for name, trial in trials.items():
        with TemporaryDirectory() as folder:
            seen = trial(Path(folder))
        print_table(name, ["What", "Count"], sorted(seen.items()))


if __name__ == "__main__":
    main()
