"""How often the intervals of `estimate` hold the truth, and how wide they are, beside the textbook intervals.

A model is fitted once and its outputs are kept, so that a run costs one real `audit` and one real `estimate`.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import CLASSES, REGRESSION, SUITE, load_set, print_machine, print_table, read_set
from joblib import Memory
from learners import changed, restarted
from numpy.typing import NDArray
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of

Array = NDArray[Any]
_BOOTSTRAPS = 500


@dataclass(frozen=True)
class Scenario:
    title: str
    sets: tuple[str, ...] = SUITE
    early: float = 0  # the share of the audit that is drawn before the queries
    stratify: int | None = None
    strategy: str = "auto"


SCENARIOS = {
    "uniform": Scenario("Two classes"),
    "classes": Scenario("More classes", CLASSES),
    "regression": Scenario("Regression", REGRESSION),
    "stratified": Scenario("Stratified", stratify=1),
    "before": Scenario("Drawn before the queries", early=1),
    "several": Scenario("Half drawn before the queries, and half after", early=0.5),
    "rare": Scenario("Drawn before a `rare` search", early=1, strategy="rare"),
    "several-rare": Scenario(
        "Half drawn before a `rare` search, and half after", early=0.5, stratify=1, strategy="rare"
    ),
    "after-rare": Scenario("Drawn after a `rare` search", strategy="rare"),
    "regression-before": Scenario("Regression, drawn before the queries", REGRESSION, early=1),
}


class Kept(BaseEstimator):
    """A model whose outputs are known, for a table whose one column is the row's position."""

    def __init__(self, outputs: Array) -> None:
        self.outputs = outputs

    def fit(self, _inputs: Any, _labels: Any) -> "Kept":
        self.classes_ = np.arange(self.outputs.shape[1])
        return self

    def predict_proba(self, inputs: Any) -> Array:
        return self.outputs[np.asarray(inputs, np.int64)[:, 0]]

    def predict(self, inputs: Any) -> Array:
        """For regression."""
        return self.predict_proba(inputs)[:, 0]


def chosen(strategy: str) -> Any:
    return qf.strategies.Rare(1) if strategy == "rare" else strategy


def trained(folder: Path, name: str, strategy: str, halved: bool, labels: int, most: int, seed: int) -> dict[str, Any]:
    """One job's outputs, on shuffled rows. If `halved`, the later half is kept from the queries, for early audits."""
    inputs, target = (load_set if name in SUITE else read_set)(folder, name)
    order, regression = np.random.default_rng(seed).permutation(len(inputs))[:most], name in REGRESSION
    inputs, truth = inputs.iloc[order], np.asarray(target)[order]
    truth = truth.astype(float) if regression else np.unique(truth, return_inverse=True)[1]
    size = len(truth) // 2 if halved else len(truth)
    task = {"task": "regression"} if regression else {"classes": np.unique(truth)}
    learner = qf.ActiveLearner(inputs, strategy=chosen(strategy), random_state=seed, n_jobs=1, **task)
    rows = np.arange(2) if regression else np.unique(truth[:size], return_index=True)[1]
    learner.teach(rows, truth[rows])
    while len(rows) < labels:
        batch = learner.query(min(labels // 8, labels - len(rows)), exclude=np.arange(size, len(truth)))
        learner.teach(batch, truth[batch.rows])
        rows = np.append(rows, batch.rows)
    outputs = snapshot_of(learner).outputs()
    folds = np.zeros((len(rows), outputs.shape[1]))
    if not halved and strategy != "rare":
        for train, test in KFold(5, shuffle=True, random_state=seed).split(rows):
            other = restarted(learner)
            other.teach(rows[train], truth[rows[train]])
            folds[test] = snapshot_of(other).outputs(inputs.iloc[rows[test]])
    return {"truth": truth, "outputs": outputs, "rows": rows, "size": size, "folds": folds}


def figures(truth: Array, outputs: Array, counts: Array) -> dict[str, Array]:
    """The plain figures, for each row of `counts`, which says how often each row is taken."""
    total = counts.sum(axis=1)
    if outputs.shape[1] == 1:
        errors = np.abs(truth - outputs[:, 0])
        return {"mae": counts @ errors / total, "rmse": np.sqrt(counts @ errors**2 / total)}
    said, each = outputs.argmax(axis=1), []
    with np.errstate(invalid="ignore", divide="ignore"):
        for place in range(outputs.shape[1] == 2, outputs.shape[1]):
            yes, order = truth == place, np.argsort(outputs[:, place])
            starts = np.unique(outputs[order, place], return_index=True)[1]
            ups, downs = (np.add.reduceat((counts * side)[:, order], starts, axis=1) for side in (yes, ~yes))
            present, hits = counts @ yes, counts @ (yes & (said == place))
            auc = np.sum(ups * (downs.cumsum(axis=1) - downs / 2), axis=1) / (present * (total - present))
            each.append([auc, hits / (counts @ (said == place)), hits / present])
    means = dict(zip(("auc", "precision", "recall"), np.mean(each, axis=0), strict=True))
    return {"accuracy": counts @ (said == truth) / total} | means


def plain(truth: Array, outputs: Array) -> dict[str, float]:
    return {name: own[0] for name, own in figures(truth, outputs, np.ones((1, len(truth)))).items()}


def textbook(truth: Array, outputs: Array, asked: list[int], seed: int) -> dict[str, Array]:
    """Clopper-Pearson intervals for fractions, Wilson's for shares, and else the percentile bootstrap."""
    n = len(truth)
    counts = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), _BOOTSTRAPS).astype(float)
    drawn = {name: own[~np.isnan(own)] for name, own in figures(truth, outputs, counts).items()}
    found = {name: np.quantile(own, [0.025, 0.975]) for name, own in drawn.items() if len(own)}
    said = outputs.argmax(axis=1)
    fractions = {"accuracy": said == truth} if asked else {}
    for place in asked:
        fractions |= {
            f"precision_{place}": truth[said == place] == place,
            f"recall_{place}": said[truth == place] == place,
        }
        k, z = np.sum(truth == place), 1.96
        found[f"share_{place}"] = (k + z**2 / 2 + np.array([-z, z]) * np.sqrt(k * (n - k) / n + z**2 / 4)) / (n + z**2)
    yes, no = (np.array([np.sum(own == side) for own in fractions.values()]) for side in (True, False))
    lows = np.nan_to_num(stats.beta.ppf(0.025, yes, no + 1), nan=0)
    highs = np.nan_to_num(stats.beta.ppf(0.975, yes + 1, no), nan=1)
    return found | dict(zip(fractions, np.column_stack([lows, highs]), strict=True))


def runs(job: dict[str, Any], scenario: Scenario, n: int, seeds: range) -> list[dict[str, Any]]:
    """One record for each figure of each run."""
    early, width, records = int(n * scenario.early), job["outputs"].shape[1], []
    size, asked = job["size"] + early, list(range(width < 3, width))
    task = {"task": "regression"} if width == 1 else {"classes": range(width)}
    blank = qf.ActiveLearner(
        np.arange(size, dtype=float)[:, None], strategy=chosen(scenario.strategy), n_jobs=1, **task
    )
    folds = plain(job["truth"][job["rows"]], job["folds"]) if job["folds"].any() else {}
    true: dict[str, float] = {}
    for seed in seeds:
        learner, source = restarted(blank, seed=seed), np.arange(size)
        audit = learner.audit(early).rows if early else source[:0]
        # The early audit's places get rows that the queries never saw, as if it had come first.
        others = np.setdiff1d(source, audit)
        source[others] = np.arange(job["size"])
        source[audit] = np.random.default_rng(seed).choice(np.arange(job["size"], len(job["truth"])), early, False)
        truth, outputs, taught = job["truth"][source], job["outputs"][source], others[job["rows"]]
        learner.teach(taught, truth[taught])
        learner = changed(learner, model_choice=Kept(outputs))
        if early < n:
            audit = np.append(audit, learner.audit(n - early, stratify=scenario.stratify).rows)
        learner.teach(audit, truth[audit])
        if early or not true:
            left, own = np.delete(truth, taught), np.delete(outputs, taught, axis=0)
            true, said = plain(left, own), own.argmax(axis=1)
            for place in asked:
                hits = np.sum((left == place) & (said == place))
                true[f"precision_{place}"] = hits / max(np.sum(said == place), 1)
                true[f"recall_{place}"] = hits / max(np.sum(left == place), 1)
                true[f"share_{place}"] = np.mean(truth == place)
        ours = qf.estimate(learner)
        theirs = {} if scenario.stratify else textbook(truth[audit], outputs[audit], asked, seed)
        for name, value in true.items():
            if width == 2 and name in ("precision", "recall"):
                continue
            low, high = theirs.get(name, (np.nan, np.nan))
            if name.startswith("share") and not early:  # The textbook is told the training labels too.
                known = np.sum(truth[taught] == int(name[6:]))
                low, high = (np.array([low, high]) * (size - len(taught)) + known) / size
            kind, unit = name.partition("_")[0], value if width == 1 else 1
            record = {"figure": f"mean {kind}" if width > 2 and name in ("auc", "precision", "recall") else kind}
            if name in ours:
                record |= {
                    "held": float(ours[name].low - 1e-9 <= value <= ours[name].high + 1e-9),
                    "width": (ours[name].high - ours[name].low) / unit,
                    "bias": (ours[name].value - value) / unit,
                    "their held": np.nan if np.isnan(low) else float(low <= value <= high),
                    "their width": (high - low) / unit,
                    "folds": (folds.get(name.removesuffix("_1") if width == 2 else name, np.nan) - value) / unit,
                }
            records.append(record)
    return records


def report(title: str, records: pd.DataFrame) -> None:
    lines = []
    for figure, every in records.groupby("figure", sort=False):
        own = every.dropna(subset="held")
        if own.empty:
            continue
        sets = own.groupby("set")["held"].agg(["mean", "size"])
        worst = sets[sets["size"] >= sets["size"].max() / 10].sort_values("mean").iloc[0]
        cells = [
            f"{len(own):,} of {len(every):,}",
            f"{own['held'].mean():.1%}",
            f"{worst['mean']:.0%} {worst.name}",
            f"{own['their held'].mean():.1%}",
            *(f"{own[column].mean():.3f}" for column in ("width", "their width")),
            f"{own['bias'].mean():+.3f}",
            *(f"{own[column].abs().mean():.3f}" for column in ("bias", "folds")),
        ]
        lines.append([figure, *("" if "nan" in cell else cell for cell in cells)])
    header = ["Figure", "Given", "Coverage", "Worst set", "Textbook's", "Width", "Textbook's", "Bias", "Error", "CV's"]
    print_table(title, header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--sets", nargs="+", default=[*SUITE, *CLASSES, *REGRESSION])
    parser.add_argument("--runs", type=int, default=200, help="for each set")
    parser.add_argument("--audit", type=int, default=200, help="rows")
    parser.add_argument("--labels", type=int, default=384)
    parser.add_argument("--rows", type=int, default=10_000, help="the most to take of a set")
    parser.add_argument("--first-seed", type=int, default=0, help="of the audits")
    parser.add_argument("--job-seed", type=int, default=0, help="of the rows, the queries and the model")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models' outputs between calls")
    given = parser.parse_args()
    print_machine("scipy")
    train = Memory(given.cache, verbose=0).cache(trained)
    for scenario in map(SCENARIOS.__getitem__, given.scenarios):
        records = []
        for place, name in enumerate(name for name in scenario.sets if name in given.sets):
            job = train(
                given.data, name, scenario.strategy, scenario.early > 0, given.labels, given.rows, given.job_seed
            )
            first = given.first_seed + place * given.runs
            records += [
                each | {"set": name} for each in runs(job, scenario, given.audit, range(first, first + given.runs))
            ]
        if records:
            report(scenario.title, pd.DataFrame(records))


if __name__ == "__main__":
    main()
