"""`queryforest estimate`."""

import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import handing, options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show, show_table

EXAMPLE = "Example: queryforest estimate job"

_FEW_CLASSES, _WEAKEST = 4, 5
_OVERALL = {
    "accuracy": ("Accuracy", "The rows that the model gets right"),
    "auc": ("AUC", "How well it ranks rows: 0.5 is guessing and 1 is perfect"),
    "mae": ("MAE", "How far a prediction is off, on average"),
    "rmse": ("RMSE", "The same, with large errors counting more"),
}
_OF_CLASS = {
    "share": 'Of all rows, those that are "{}"',
    "precision": 'Of the rows that it calls "{}", those that are',
    "recall": 'Of the rows that are "{}", those that it finds',
}


def estimate(
    folder: steps.Folder,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Of two classes, the one whose precision and recall matter.")
    ] = None,
    as_json: steps.Json = False,
    jobs: handing.Jobs = None,
    scheduler: options.Scheduler = None,
    model: ModelFrom = None,
) -> None:
    """Measure the model, and each class's share, on the audit rows."""
    project = qf.Project.open(folder, model=model, n_jobs=jobs, scheduler=scheduler)
    with steps.working("Measuring the model"):
        result = project.refresh_estimate(positive)
    if as_json:
        print(json.dumps(result, indent=2))
        return
    _show(result, list(project.status()["classes"]) if positive is None else [result["positive"]])
    steps.tell_next(folder, project.status())


def _show(result: dict[str, Any], classes: list[str]) -> None:
    wording = dict(_OVERALL)
    if len(classes) > 2:
        wording |= {name: (name.title(), "The mean over the classes") for name in ("precision", "recall")}
    many = len(classes) > _FEW_CLASSES
    for text in () if many else classes:
        wording |= {
            f"{name}_{text}": (f"{name.title()} of {text}", own.format(text)) for name, own in _OF_CLASS.items()
        }
    lines = []
    for name, (title, meaning) in wording.items():
        if figure := result["figures"].get(name):
            lines.append([title, *spelt(name, figure), meaning])
    if lines:
        show_table(["Figure", "Estimate", "95% interval", "Meaning"], lines, left=[3])
        show("\nAn interval holds the true value in about 95 of 100 audits. Four times the rows halve its width.")
    reasons: dict[str, list[str]] = {}
    for name, (title, _) in wording.items():
        if name in result["withheld"]:
            reasons.setdefault(result["withheld"][name], []).append(title)
    for reason, titles in reasons.items():
        show(f"Not given: {', '.join(titles)}. {reason}")
    if many:
        _show_weakest(result["figures"], classes)
    for note in result["notes"]:
        show(note)


def _show_weakest(figures: dict[str, Any], classes: list[str]) -> None:
    """The classes of which the model misses the most rows."""
    missed = {
        text: figures[f"share_{text}"]["value"] * (1 - recall["value"])
        for text in classes
        if (recall := figures.get(f"recall_{text}"))
    }
    if weakest := sorted(filter(missed.get, missed), key=missed.__getitem__, reverse=True)[:_WEAKEST]:
        show("\nThe classes of which it misses the most rows:")
        lines = [[text, *(_cell(name, figures.get(f"{name}_{text}")) for name in _OF_CLASS)] for text in weakest]
        show_table(["Class", "Share of all rows", "Right when it says so", "Found"], lines)
    few = len(classes) - len(missed)
    unjudged = f"{few:,} of the {len(classes):,} classes cannot be judged yet. " if few else ""
    show(f"\n{unjudged}--json has every class's figures.")


def _cell(name: str, figure: dict[str, float] | None) -> str:
    return "{} ({})".format(*spelt(name, figure)) if figure else "not given"


def spelt(name: str, figure: dict[str, float]) -> tuple[str, str]:
    value, low, high = map(_spelling(name), (figure["value"], figure["low"], figure["high"]))
    return value, f"{low} to {high}"


def _spelling(name: str) -> Callable[[float], str]:
    if name in ("mae", "rmse"):
        return lambda value: f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    if name == "auc":
        return "{:.3f}".format
    return lambda value: f"{100 * value:.2g}%" if 0 < value < 0.01 else f"{value:.{0 if value == 1 else 1}%}"
