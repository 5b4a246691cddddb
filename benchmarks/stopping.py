"""How far the stopping advice can be trusted, by simulation where every label is known.

Labels grow from 25 by a factor of √2. At each step the advice is asked for, with and without an audit of 200 rows, and
the model is scored on held-out rows. For `rare`, the bound on the share found is compared with the true share.
"""

import argparse
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import (
    CLASSES,
    REGRESSION,
    SUITE,
    add_seeds,
    cores,
    fresh_processes,
    load_set,
    print_machine,
    print_table,
    read_set,
)
from learners import changed
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.evaluation.metrics import auc, rmse
from queryforest.learner.snapshot import snapshot_of

NOISY = "+noise"  # Most regression sets improve for as long as they have rows. With noise in the target they flatten.
SETS = (*SUITE, *CLASSES, *REGRESSION, *(name + NOISY for name in REGRESSION))
SEARCHES = ("mammography", "coil2000", "ozone_8hr", "sick")
POOL_ROWS, TEST_ROWS, AUDIT_ROWS = 12_000, 8000, 200
DOUBLING = 2  # steps


class Run(NamedTuple):
    kind: str
    small: list[bool]  # for each step that has a later doubling, whether that gained little
    done: list[int | None]  # the first step with that advice, without and with the audit

    @property
    def flat(self) -> int | None:
        """The first step from which every doubling gains little."""
        return next((step for step in range(len(self.small)) if all(self.small[step:])), None)


def labelled_set(folder: Path, name: str, generator: np.random.Generator) -> tuple[str, pd.DataFrame, np.ndarray]:
    if name in SUITE:
        return "Two classes", *load_set(folder, name)
    frame, target = read_set(folder, name.removesuffix(NOISY))
    if name in CLASSES:
        return "More classes", frame, pd.factorize(target, sort=True)[0]
    values = target.to_numpy(float)
    if name in REGRESSION:
        return "Regression", frame, values
    return "Regression, noise added", frame, values + generator.normal(0, 0.7 * values.std(), len(values))


def follow(folder: Path, name: str, seed: int, budget: int) -> Run:
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    generator = np.random.default_rng(seed)
    kind, frame, target = labelled_set(folder, name, generator)
    pool, test = np.split(generator.permutation(len(target)), [min(len(target) * 2 // 3, POOL_ROWS)])
    regression, test = kind.startswith("Regression"), test[:TEST_ROWS]
    task = {"task": "regression"} if regression else {"classes": np.unique(target)}
    learner = qf.ActiveLearner(frame.iloc[pool], random_state=seed, n_jobs=1, **task)
    sizes = [round(25 * 2 ** (step / DOUBLING)) for step in range(30)]
    sizes = [size for size in sizes if size <= min(budget, 0.9 * (len(pool) - AUDIT_ROWS))]
    scores, done = [], [None, None]
    with threadpool_limits(1):
        audit = learner.audit(AUDIT_ROWS)
        learner.teach(audit, target[pool[audit.rows]])
        for step, n in enumerate(np.diff([0, *sizes])):
            batch = learner.query(n)
            learner.teach(batch, target[pool[batch.rows]])
            if regression:
                scores.append(rmse(target[test], learner.predict(frame.iloc[test])))
            else:
                scores.append(auc(target[test], learner.predict_proba(frame.iloc[test])))
            unaudited = changed(learner, answers=replace(snapshot_of(learner).answers, audited={}))
            for place, each in enumerate((unaudited, learner)):
                if done[place] is None and qf.advise(each).verdict == "done":
                    done[place] = step
    before, after = np.array(scores[:-DOUBLING]), np.array(scores[DOUBLING:])
    return Run(kind, (1 - after / before < 0.03 if regression else after - before < 0.01).tolist(), done)


def line(kind: str, audited: bool, runs: list[Run]) -> list[object]:
    """A run counts for a measure only if it is long enough to decide it."""
    came = [(run, step) for run in runs if (step := run.done[audited]) is not None]
    right = [run.small[step] for run, step in came if step < len(run.small)]
    limits = [(run, run.flat + 2 * DOUBLING) for run in runs if run.flat is not None]
    timely = [
        run.done[audited] is not None and run.done[audited] <= limit
        for run, limit in limits
        if run.done[audited] is not None or limit < len(run.small) + DOUBLING
    ]
    shares = (f"{sum(each)} of {len(each)}" for each in (right, timely))
    return [kind, "yes" if audited else "no", len(runs), len(limits), len(came), *shares]


def search(folder: Path, name: str, seed: int, budget: int) -> list[tuple[str, float, float, float]]:
    """For each audit and moment: the true share found, the estimate and the bound."""
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    frame, target = load_set(folder, name)
    learner = qf.ActiveLearner(frame, classes=[0, 1], strategy=qf.strategies.Rare(1), random_state=seed, n_jobs=1)
    learner.teach([np.random.default_rng(seed).choice(np.flatnonzero(target))], [1])
    results = []

    def judge(kind: str, audited: qf.ActiveLearner) -> None:
        figures = qf.advise(audited).figures
        results.append((kind, figures["found"] / target.sum(), figures["found_share"], figures["found_share_low"]))

    def label(own: qf.ActiveLearner, batch: qf.Batch) -> qf.ActiveLearner:
        own.teach(batch, target[batch.rows])
        return own

    with threadpool_limits(1):
        early = changed(learner)
        label(early, early.audit(AUDIT_ROWS))
        for step in range(1, 9):
            label(learner, learner.query(budget // 8))
            label(early, early.query(budget // 8))
            if step in (2, 4, 8):
                judge("Uniform, before the search", early)
                for kind, stratify in (("Uniform, at that moment", None), ("Stratified, at that moment", 1)):
                    own = changed(learner, seed=100 * seed + step)
                    judge(kind, label(own, own.audit(AUDIT_ROWS, stratify=stratify)))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--searches", nargs="*", default=SEARCHES, help="the sets for `rare`")
    add_seeds(parser, 2, first=100)
    parser.add_argument("--search-seeds", type=int, default=5)
    parser.add_argument("--budget", type=int, default=3200)
    parser.add_argument("--search-budget", type=int, default=400)
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    print_machine()
    with fresh_processes(options.processes) as processes:

        def each(work, names, seeds, budget):
            cases = product(names, range(options.first_seed, options.first_seed + seeds))
            return [own.result() for own in [processes.submit(work, options.data, *case, budget) for case in cases]]

        runs = each(follow, options.sets, options.seeds, options.budget)
        kinds = {kind: [run for run in runs if run.kind == kind] for kind in dict.fromkeys(run.kind for run in runs)}
        print_table(
            f"Stopping advice, up to {options.budget:,} labels",
            ["Sets", "Audit", "Runs", "Flatten", '"Done" came', "Next doubling gained little", "Came in time"],
            [line(kind, audited, own) for kind, own in (kinds | {"All": runs}).items() for audited in (False, True)],
        )
        searches = each(search, options.searches, options.search_seeds, options.search_budget)
    shares = ["true", "estimate", "bound"]
    found = pd.DataFrame([row for own in searches for row in own], columns=["audit", *shares])
    found["held"] = found["bound"] <= found["true"] + 1e-9
    print_table(
        "The share of positives found by `rare`: means, and how often the bound held",
        ["Audit", "True share", "Estimate", "Lower bound", "Held"],
        [
            [kind, *(f"{own[name].mean():.0%}" for name in shares), f"{own['held'].sum()} of {len(own)}"]
            for kind, own in found.groupby("audit")
        ],
    )


if __name__ == "__main__":
    main()
