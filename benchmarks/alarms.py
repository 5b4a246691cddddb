"""How often honest labels are taken for another scale, and an honest column for a leak."""

import argparse
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from harness import CLASSES, REGRESSION, SUITE, load_set, print_table, read_set

import queryforest as qf
from queryforest.labels import leaks
from queryforest.labels.odd import find_shift


def scales(target, draws):
    """Of batches of 3 to 20 after 5 to 50 random labels, how many are warned of or stopped."""
    random, counts = np.random.default_rng(0), Counter()
    ordered = np.sort(target)
    for _ in range(draws):
        earlier, n = random.choice(target, random.choice([5, 8, 10, 20, 50])), random.choice([3, 5, 10, 20])
        usual = random.choice(target, n)
        batches = {"random": usual, "highest": ordered[-n:], "lowest": ordered[:n]}
        for kind, new in (batches | {f"x{times}": usual * times for times in (145, 1000)}).items():
            shift = find_shift(earlier, new)
            counts[kind, "stopped" if shift and shift.sure else "warned" if shift else "silent"] += 1
    return counts


def leaking(inputs, target, draws):
    """The columns named for 5 random rows of the rarest class, and then in 6 batches of 10 that a learner chooses."""
    random = np.random.default_rng(0)
    cases = np.flatnonzero(target)
    learner = qf.ActiveLearner(inputs, random_state=0, n_jobs=1)
    now, others = learner.__snapshot__(), leaks.compared_rows(len(target))

    def named(rows):
        known = dict(zip(rows, target[rows], strict=True))
        return list(leaks.among_cases(now.schema.inputs, *leaks.gathered(now.pool, known, sorted(others))))

    drawn = [named(random.choice(cases, 5, replace=False).tolist()) for _ in range(draws)]
    rows, chosen = random.choice(cases, 5, replace=False).tolist(), []
    learner.teach(rows, target[rows])
    for _ in range(6):
        batch = list(learner.query(10).rows)
        learner.teach(batch, target[batch])
        rows += batch
        chosen.append(named(rows))
    return drawn, chosen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=[*REGRESSION, *SUITE, *CLASSES])
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    options, totals = parser.parse_args(), Counter()
    for name in options.sets:
        if name in REGRESSION:
            totals += scales(read_set(options.data, name)[1].to_numpy(float), 1000)
            continue
        for kind, found in zip(
            ("5 random cases", "chosen labels"), leaking(*load_set(options.data, name), 20), strict=True
        ):
            totals.update((kind, "warned" if columns else "silent") for columns in found)
            if any(found):
                print(name, kind, Counter(column for columns in found for column in columns), flush=True)
    print_table("Trials", ["Labels", "Outcome", "Count"], [[*key, count] for key, count in sorted(totals.items())])


if __name__ == "__main__":
    main()
