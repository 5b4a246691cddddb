"""How predictions are scored against known labels."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

# For each metric of predicted classes: its name in results, with two classes and with more.
CLASS_METRICS = {
    "auc": ("AUC", "macro AUC"),
    "accuracy": ("accuracy", "accuracy"),
    "macro_f1": ("macro F1", "macro F1"),
    "average_precision": ("average precision", "macro average precision"),
}
TAG_METRICS = {"micro_f1": "micro F1", "macro_f1": "macro F1"}
METRICS_OF_TASK = {"classification": [*CLASS_METRICS], "regression": ["rmse"], "tags": [*TAG_METRICS]}  # usual first


def metric_name(metric: str, n_classes: int) -> str:
    if metric in CLASS_METRICS:
        return CLASS_METRICS[metric][n_classes > 2]
    return "RMSE" if metric == "rmse" else TAG_METRICS.get(metric, metric)


def class_score(metric: str, truth: NDArray[np.int64], probabilities: NDArray[np.float64], positive: int) -> float:
    """One of CLASS_METRICS. Means are over the classes in `truth`, and with two, precision is that of `positive`."""
    tested, guesses = np.unique(truth), probabilities.argmax(axis=1)
    if metric == "auc":
        return auc(truth, probabilities)
    if metric == "accuracy":
        return float(np.mean(guesses == truth))
    if metric == "macro_f1":
        return float(f1_score(truth, guesses, labels=tested, average="macro"))
    sought = [positive] if probabilities.shape[1] == 2 else tested
    return float(np.mean([average_precision_score(truth == code, probabilities[:, code]) for code in sought]))


def tag_score(metric: str, truth: NDArray[np.bool_], said: NDArray[np.bool_]) -> float:
    """One of TAG_METRICS, from two arrays of (rows, tags). The mean is over the tags in `truth`."""
    hits, present, given = (each.sum(axis=0) for each in (truth & said, truth, said))
    if metric == "micro_f1":
        return float(2 * hits.sum() / (present + given).sum())
    return float(np.mean(2 * hits[present > 0] / (present + given)[present > 0]))


def auc(truth: NDArray[np.int64], probabilities: NDArray[np.float64]) -> float:
    """The mean, over the classes that occur in `truth`, of each one's AUC against the rest.

    `truth` holds column numbers of `probabilities`. For two classes this is the ordinary AUC.
    """
    return float(np.mean([roc_auc_score(truth == code, probabilities[:, code]) for code in np.unique(truth)]))


def rmse(truth: NDArray[np.float64], predictions: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean((predictions - truth) ** 2)))
