"""An audit's figures in the terminal: each one's title, its meaning, and how its numbers are written."""

from collections.abc import Callable

OVERALL = {
    "accuracy": ("Accuracy", "The rows that the model gets right"),
    "auc": ("AUC", "How well it ranks rows: 0.5 is guessing and 1 is perfect"),
    "mae": ("MAE", "How far a prediction is off, on average"),
    "rmse": ("RMSE", "The same, with large errors counting more"),
}
OF_TAGS = {
    "micro_f1": ("Micro F1", "Precision and recall in one, over all tags"),
    "micro_precision": ("Precision", "Of the tags that it gives, those that are right"),
    "micro_recall": ("Recall", "Of the tags that rows have, those that it finds"),
    "macro_f1": ("Macro F1", "The tags' mean F1, so rare ones count as much"),
    "accuracy": ("Wholly right", "The rows with no tag missing or wrong"),
}
OF_CLASS = {
    "share": 'Of all rows, those that are "{}"',
    "precision": 'Of the rows that it calls "{}", those that are',
    "recall": 'Of the rows that are "{}", those that it finds',
}


def spelt(name: str, figure: dict[str, float]) -> tuple[str, str]:
    value, low, high = map(spelling(name), (figure["value"], figure["low"], figure["high"]))
    return value, f"{low} to {high}"


def spelling(name: str) -> Callable[[float], str]:
    if name in ("mae", "rmse"):
        return lambda value: f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    if name == "auc":
        return "{:.3f}".format
    return lambda value: f"{100 * value:.2g}%" if 0 < value < 0.01 else f"{value:.{0 if value == 1 else 1}%}"
