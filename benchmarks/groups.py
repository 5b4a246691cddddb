"""What `group_column` does on generated tables whose groups are near-copies: coverage, labels and finds.

A group is a point with 8 normal inputs and one label, which depends on 4 of them and on chance. Its rows are that point
with a little noise.
"""

import argparse
import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from harness import print_machine, print_table
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import queryforest as qf

ROWS_IN_GROUP = 20
WAYS = {"ignored": {"ignore": ["group"]}, "group_column": {"group_column": "group"}}


def near_copies(n_groups: int, seed: int, size: float = ROWS_IN_GROUP) -> tuple[pd.DataFrame, NDArray[np.float64]]:
    """The table, and each row's number. The groups' sizes are geometric, with this mean."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_groups, 8))
    numbers = x[:, 0] + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) - 0.8 + 0.5 * random.normal(size=n_groups)
    groups = random.permutation(np.repeat(np.arange(n_groups), random.geometric(1 / size, n_groups)))
    frame = pd.DataFrame(x[groups] + 0.05 * random.normal(size=(len(groups), 8)), columns=list("abcdefgh"))
    return frame.assign(group=groups), numbers[groups]


def label(learner: qf.ActiveLearner, truth: NDArray[Any], budget: int, batch_size: int) -> None:
    for _ in range(budget // batch_size):
        batch = learner.query(batch_size)
        learner.teach(batch, truth[batch.rows])


def true_figures(learner: qf.ActiveLearner, frame: pd.DataFrame, truth: NDArray[Any]) -> dict[str, float]:
    if truth.dtype != bool:
        return {"mae": float(np.abs(learner.predict(frame) - truth).mean())}
    chances = learner.predict_proba(frame)[:, 1]
    return {"accuracy": float(np.mean((chances > 0.5) == truth)), "auc": roc_auc_score(truth, chances)}


def coverage(args: argparse.Namespace) -> None:
    """The table has few groups, so that the audit holds several rows of each."""
    hits = defaultdict(list)
    new, new_numbers = near_copies(5000, 10**6, size=1)
    for run in range(args.runs):
        frame, numbers = near_copies(args.groups // 5, run)
        old, old_numbers = near_copies(args.budget, 10**5 + run, size=1)
        for task in ("classification", "regression"):
            truth, known, fresh = (y if task == "regression" else y > 0 for y in (numbers, old_numbers, new_numbers))
            for trained in ("other groups", "the same groups"):
                apart = trained == "other groups"
                table = pd.concat([frame, old.assign(group=-1 - old.group)], ignore_index=True) if apart else frame
                labels = np.append(truth, known) if apart else truth
                some = np.random.default_rng(run).choice(len(frame), args.budget // 4, replace=False)
                rows = np.arange(len(frame), len(table)) if apart else some
                rest = np.delete(np.arange(len(table)), rows)
                for way, options in WAYS.items():
                    learner = qf.ActiveLearner(table, task=task, model="forest", random_state=run, n_jobs=1, **options)
                    learner.teach(rows, labels[rows])
                    aims = {"rest": (table.iloc[rest], labels[rest]), "new": (new, fresh)}
                    true = {aim: true_figures(learner, *own) for aim, own in aims.items()}
                    batch = learner.audit(args.audit)
                    learner.teach(batch, labels[batch.rows])
                    found = qf.estimate(learner)
                    for aim, figures in true.items():
                        for name in figures.keys() & found.keys():
                            own = found[name]
                            hits[trained, name, way, aim].append(own.low <= figures[name] <= own.high)
                            hits[trained, name, way, "width"].append(own.high - own.low)
    cases = dict.fromkeys(key[:3] for key in hits)
    lines = [
        [
            *case,
            *(f"{np.mean(hits[*case, aim]):.1%}" for aim in ("rest", "new")),
            f"{np.mean(hits[*case, 'width']):.3f}",
        ]
        for case in sorted(cases)
    ]
    header = ["Trained on", "Figure", "The column is", "Rest of the table", "New groups", "Width"]
    print_table(f"95% intervals that hold the truth, of {args.runs}", header, lines)


def spreading(args: argparse.Namespace) -> None:
    new, fresh = near_copies(5000, 10**6, size=1)
    lines = []
    for strategy in ("auto", "sqbf", "uncertainty"):
        scores = np.empty((len(WAYS), args.seeds))
        for seed in range(args.seeds):
            frame, numbers = near_copies(args.groups, seed)
            for place, options in enumerate(WAYS.values()):
                learner = qf.ActiveLearner(frame, strategy=strategy, random_state=seed, n_jobs=1, **options)
                label(learner, numbers > 0, args.budget, args.budget // 4)
                scores[place, seed] = true_figures(learner, new, fresh > 0)["auc"]
        lines.append([strategy, *(f"{each:.3f}" for each in scores.mean(axis=1)), _gain(scores, ".3f")])
    print_table(f"AUC on new groups after {args.budget} labels in 4 batches", ["Strategy", *WAYS, "Gain"], lines)


def search(args: argparse.Namespace) -> None:
    lines = []
    for case in ("near-copies", "unlike rows", "meaningless groups"):
        found = np.empty((len(WAYS), args.seeds))
        for seed in range(args.seeds):
            frame, numbers = near_copies(args.groups * 4, seed, size=5)
            truth, random = numbers > np.quantile(numbers, 0.97), np.random.default_rng([seed, 1])
            if case == "unlike rows":
                frame.iloc[:, :8] += random.normal(size=(len(frame), 8))
            if case == "meaningless groups":
                frame["group"] = random.permutation(frame["group"])
            first = random.choice(np.flatnonzero(truth))
            for place, options in enumerate(WAYS.values()):
                learner = qf.ActiveLearner(frame, strategy="rare", random_state=seed, n_jobs=1, **options)
                learner.teach([first], [True])
                label(learner, truth, args.budget, args.budget // 8)
                found[place, seed] = learner.labelled()[1].sum()
        lines.append([case, *(f"{each:.1f}" for each in found.mean(axis=1)), _gain(found, ".1f")])
    print_table(f"Positives that `rare` finds in {args.budget} labels", ["Groups", *WAYS, "Gain"], lines)


def _gain(scores: NDArray[np.float64], form: str) -> str:
    """With its standard error."""
    gains = scores[1] - scores[0]
    return f"{gains.mean():+{form}} ± {gains.std() / max(len(gains) - 1, 1) ** 0.5:{form}}"


def main() -> None:
    parts = {"coverage": coverage, "spreading": spreading, "search": search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--groups", type=int, default=300, help="coverage has a fifth as many, and search four times")
    parser.add_argument("--runs", type=int, default=100, help="tables, for the coverage")
    parser.add_argument("--audit", type=int, default=200, help="rows in an audit")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--budget", type=int, default=96)
    args = parser.parse_args()
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    print_machine()
    with threadpool_limits(1):
        for name in args.parts:
            parts[name](args)


if __name__ == "__main__":
    main()
