"""How often the intervals of `estimate(predictions=)` hold the truth, on generated tables of 5,000 rows."""

import argparse
from collections import defaultdict
from typing import Any

import numpy as np
from harness import print_table
from learners import changed
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier

import queryforest as qf

ROWS, LABELS = 5000, 100
CASES = ("two classes", "rare class, stratified", "four classes", "numbers", "four tags")


def made(case: str) -> tuple[Any, list[Any], Any, Any]:
    """A taught learner, the labels, the labels as scikit-learn takes them, and a rival's outputs."""
    random = np.random.default_rng(0)
    table = random.normal(size=(ROWS, 4))
    true, seen = table + random.normal(0, 0.6, table.shape), table + random.normal(0, 0.25, table.shape)
    task, model = "classification", LogisticRegression()
    if case == "numbers":
        task, model, truth, theirs = "regression", Ridge(), true[:, 0], seen[:, 0]
    elif case == "four tags":
        task, model, truth, theirs = "tags", OneVsRestClassifier(model), true > 0.7, (seen > 0.7) * 1.0
    elif case == "four classes":
        truth, theirs = true.argmax(axis=1), np.exp(2 * seen) / np.exp(2 * seen).sum(axis=1, keepdims=True)
    else:
        cut = 0 if case == "two classes" else 1.8
        truth, chance = (true[:, 0] > cut) * 1, 1 / (1 + np.exp(-3 * (seen[:, 0] - cut)))
        theirs = np.column_stack([1 - chance, chance])
    labels = [np.flatnonzero(own).tolist() for own in truth] if task == "tags" else truth.tolist()
    learner = qf.ActiveLearner(table, task=task, model=model, random_state=0)
    learner.teach(range(LABELS), labels[:LABELS])
    return learner, labels, truth, theirs


def true_figures(case: str, truth: Any, outputs: Any) -> dict[str, float]:
    if case == "numbers":
        return {"mae": np.abs(truth - outputs).mean(), "rmse": metrics.root_mean_squared_error(truth, outputs)}
    if case == "four tags":
        found = {f"{mean}_f1": metrics.f1_score(truth, outputs >= 0.5, average=mean) for mean in ("micro", "macro")}
        return found | {"accuracy": metrics.accuracy_score(truth, outputs >= 0.5)}
    said = outputs.argmax(axis=1)
    found = {"accuracy": np.mean(said == truth), "auc": metrics.roc_auc_score(np.eye(truth.max() + 1)[truth], outputs)}
    if case == "four classes":
        return found
    return found | {"precision": metrics.precision_score(truth, said), "recall": metrics.recall_score(truth, said)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="audits of each table")
    parser.add_argument("--audit", type=int, default=200, help="rows in each")
    options = parser.parse_args()
    header = "Figure", "Audits", "Theirs held", "Difference held", "True difference", "Its interval's width"
    for case in CASES:
        learner, labels, truth, theirs = made(case)
        outputs = learner.predict() if case == "numbers" else learner.predict_proba()
        own, ours = (true_figures(case, truth[LABELS:], each[LABELS:]) for each in (theirs, outputs))
        results, lines = defaultdict(list), []
        for seed in range(options.runs):
            run = changed(learner, seed=seed)
            batch = run.audit(options.audit, stratify=1 if "stratified" in case else None)
            run.teach(batch, [labels[row] for row in batch.rows])
            found = qf.estimate(run, predictions=theirs)
            for name, (_, low, high) in found.items():
                gap = found.compared[name].difference
                held = low <= own[name] <= high, gap.low <= own[name] - ours[name] <= gap.high
                results[name].append((*held, gap.high - gap.low))
        for name, runs in results.items():
            alone, paired, width = np.mean(runs, axis=0)
            figures = f"{alone:.1%}", f"{paired:.1%}", f"{own[name] - ours[name]:+.3f}", f"{width:.3f}"
            lines.append([name, len(runs), *figures])
        print_table(case.capitalize(), header, lines)


if __name__ == "__main__":
    main()
