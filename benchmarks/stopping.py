"""How far the stopping advice can be trusted, by simulation where every label is known.

Labels grow as 25, 35, 50, 70 and so on. Each step's model is scored on held-out rows, and its outputs for the pool are
recorded. The advice is then asked for at each step, with and without an audit of 200 rows, and reads those outputs in
place of fitting. So with `--records`, a changed rule is judged without a fit. For `rare`, the bound on the share found
is compared with the true share.
"""

import argparse
import pickle
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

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
from queryforest.labels.answers import Answers
from queryforest.learner.snapshot import Snapshot, snapshot_of

NOISY = "+noise"  # Most regression sets improve for as long as they have rows. With noise in the target they flatten.
# The rule's limits were chosen on the first group of sets alone.
TUNING = (
    *("ada_agnostic", "adult", "mammography", "ozone_8hr", "phoneme", "spambase"),
    *("letter", "pendigits", "segment", "shuttle"),
    *("abalone", "abalone+noise", "concrete", "concrete+noise"),
)
OTHERS = (
    *("bank_small", "coil2000", "covertype_50k", "magic", "mushroom", "sick"),
    *("satimage", "splice"),
    *("california_housing", "california_housing+noise", "diamonds", "diamonds+noise"),
)
SEARCHES = ("mammography", "coil2000", "ozone_8hr", "sick")
POOL_ROWS, TEST_ROWS, AUDIT_ROWS = 4000, 4000, 200
DOUBLING = 2  # steps


class Record(NamedTuple):
    answers: Answers  # at the end
    outputs: dict[int, np.ndarray]  # for the pool, by the number of labels
    scores: list[float]  # on held-out rows


class Run(NamedTuple):
    name: str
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
    if name not in REGRESSION:
        values = values + generator.normal(0, 0.7 * values.std(), len(values))
    return "Regression", frame, values


def record(learner: qf.ActiveLearner, labels: np.ndarray, test: pd.DataFrame, truth: np.ndarray, budget: int) -> Record:
    sizes = sorted(first * 2**step for first in (25, 35) for step in range(15))
    outputs, scores = {}, []
    audit = learner.audit(AUDIT_ROWS)
    learner.teach(audit, labels[audit.rows])
    for size in (size for size in sizes if size <= min(budget, 0.9 * (len(labels) - AUDIT_ROWS))):
        batch = learner.query(size - max(outputs, default=0))
        learner.teach(batch, labels[batch.rows])
        snapshot = snapshot_of(learner)
        outputs[size] = snapshot.outputs()
        scores.append(rmse(truth, learner.predict(test)) if snapshot.regression else auc(truth, snapshot.outputs(test)))
    return Record(snapshot_of(learner).answers, outputs, scores)


def first_done(learner: qf.ActiveLearner, answers: Answers, outputs: dict[int, np.ndarray]) -> int | None:
    with patch.object(Snapshot, "outputs_at", lambda snapshot, rows: outputs[len(snapshot.answers.labels)][rows]):
        verdicts = (qf.advise(changed(learner, answers=answers.earlier(size))).verdict for size in outputs)
        return next((step for step, verdict in enumerate(verdicts) if verdict == "done"), None)


def follow(folder: Path, name: str, seed: int, budget: int, records: Path | None) -> Run:
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    generator = np.random.default_rng(seed)
    kind, frame, target = labelled_set(folder, name, generator)
    pool, test = np.split(generator.permutation(len(target)), [min(len(target) * 2 // 3, POOL_ROWS)])
    regression, test = kind == "Regression", test[:TEST_ROWS]
    task = {"task": "regression"} if regression else {"classes": np.unique(target)}
    learner = qf.ActiveLearner(frame.iloc[pool], random_state=seed, n_jobs=1, **task)
    file = records and records / f"{name}-{seed}-{budget}.pickle"
    with threadpool_limits(1):
        if file and file.exists():
            answers, outputs, scores = pickle.loads(file.read_bytes())
        else:
            answers, outputs, scores = record(learner, target[pool], frame.iloc[test], target[test], budget)
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(pickle.dumps((answers, outputs, scores)))
        done = [first_done(learner, own, outputs) for own in (replace(answers, audited={}), answers)]
    before, after = np.array(scores[:-DOUBLING]), np.array(scores[DOUBLING:])
    return Run(name, kind, (1 - after / before < 0.03 if regression else after - before < 0.01).tolist(), done)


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
    parser.add_argument("--sets", nargs="*", default=TUNING + OTHERS)
    parser.add_argument("--records", type=Path, help="keeps the runs. Empty it when models or strategies change")
    parser.add_argument("--searches", nargs="*", default=SEARCHES, help="the sets for `rare`")
    add_seeds(parser, 2, first=100)
    parser.add_argument("--search-seeds", type=int, default=5)
    parser.add_argument("--budget", type=int, default=1600)
    parser.add_argument("--search-budget", type=int, default=400)
    parser.add_argument("--processes", type=int, default=cores())
    options = parser.parse_args()
    print_machine()
    with fresh_processes(options.processes) as processes:

        def each(work, names, seeds, budget):
            cases = product(names, range(options.first_seed, options.first_seed + seeds))
            return [own.result() for own in [processes.submit(work, options.data, *case, budget) for case in cases]]

        runs = each(partial(follow, records=options.records), options.sets, options.seeds, options.budget)
        kinds = {kind: [run for run in runs if run.kind == kind] for kind in dict.fromkeys(run.kind for run in runs)}
        kinds["Used for tuning"] = [run for run in runs if run.name in TUNING]
        kinds["Not used for tuning"] = [run for run in runs if run.name not in TUNING]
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
