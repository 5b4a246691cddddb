"""How predictions are scored against known labels."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score


def auc_name(n_classes: int) -> str:
    return "AUC" if n_classes == 2 else "macro AUC"


def auc(truth: NDArray[np.int64], probabilities: NDArray[np.float64]) -> float:
    """The mean, over the classes that occur in `truth`, of each one's AUC against the rest.

    `truth` holds column numbers of `probabilities`. For two classes this is the ordinary AUC.
    """
    return float(np.mean([roc_auc_score(truth == code, probabilities[:, code]) for code in np.unique(truth)]))


def rmse(truth: NDArray[np.float64], predictions: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean((predictions - truth) ** 2)))
