"""`queryforest estimate`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.measures import OF_CLASS, OF_TAGS, OVERALL, spelling, spelt
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show, show_table
from queryforest.reading.read_options import ReadOptions

EXAMPLE = "Example: queryforest estimate job"

_FEW_CLASSES, _WEAKEST = 4, 5


@options.with_reading
def estimate(
    folder: steps.Folder,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Of two classes, the one whose precision and recall matter.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score predictions made elsewhere, and compare them with ours.")
    ] = None,
    as_json: steps.Json = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    model: ModelFrom = None,
    *,
    reading: ReadOptions,
) -> None:
    """Measure the model, and each class's share, on the audit rows."""
    project = qf.Project.open(folder, model=model, n_jobs=jobs, scheduler=scheduler)
    with steps.working("Measuring the model"):
        result = (
            project.refresh_estimate(positive)
            if predictions is None
            else _compared(project, predictions, positive, reading)
        )
    if as_json:
        print(json.dumps(result, indent=2))
        return
    if predictions is not None:
        _show_compared(result)
        return
    status = project.status()
    _show(result, list(status["classes"]) if positive is None else [result["positive"]], status["task"] == "tags")
    steps.tell_next(folder, status)


def _compared(project: "qf.Project", path: Path, positive: str | None, reading: ReadOptions) -> dict[str, Any]:
    from queryforest.evaluation.outside_predictions import Source
    from queryforest.project.refresh import as_plain

    source = Source.of_file(path, replace(reading, like=project.schema.reading))
    found = qf.estimate(project, positive=positive, predictions=source)
    compared = {
        name: {"ours": ours._asdict(), "difference": difference._asdict(), "verdict": verdict}
        for name, (ours, difference, verdict) in found.compared.items()
    }
    return as_plain(found) | {"audited": found.audited, "compared": compared}


def _show_compared(result: dict[str, Any]) -> None:
    titles = {name: title for name, (title, _) in (OF_TAGS | OVERALL).items()}
    titles |= {name: f"{name.title()} of {result['positive']}" for name in ("precision", "recall")}
    lines = [[titles[name], _cell(name, figure)] for name, figure in result["figures"].items()]
    for line, (name, own) in zip(lines, result["compared"].items(), strict=False):
        signed = (f"{'-' if value < 0 else '+'}{spelling(name)(abs(value))}" for value in own["difference"].values())
        line += [spelt(name, own["ours"])[0], "{} ({} to {})".format(*signed), own["verdict"]]
    if lines:
        show_table(
            ["Figure", "Theirs (95% interval)", "Ours", "Theirs less ours", "Theirs are"][: len(lines[0])], lines
        )
        show()
    for name, reason in result["withheld"].items():
        show(f"Not given: {titles[name]}. {reason}")
    for note in result["notes"]:
        show(note)


def _show(result: dict[str, Any], classes: list[str], tags: bool) -> None:
    wording = dict(OF_TAGS if tags else OVERALL)
    if len(classes) > 2:
        wording |= {name: (name.title(), "The mean over the classes") for name in ("precision", "recall")}
    many = tags or len(classes) > _FEW_CLASSES
    for text in () if many else classes:
        wording |= {f"{name}_{text}": (f"{name.title()} of {text}", own.format(text)) for name, own in OF_CLASS.items()}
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
        _show_weakest(result["figures"], classes, tags)
    for note in result["notes"]:
        show(note)


def _show_weakest(figures: dict[str, Any], classes: list[str], tags: bool) -> None:
    """The classes or tags of which the model misses the most rows."""
    one, several = ("tag", "tags") if tags else ("class", "classes")
    missed = {
        text: figures[f"share_{text}"]["value"] * (1 - recall["value"])
        for text in classes
        if (recall := figures.get(f"recall_{text}"))
    }
    if weakest := sorted(filter(missed.get, missed), key=missed.__getitem__, reverse=True)[:_WEAKEST]:
        show(f"\nThe {several} of which it misses the most rows:")
        lines = [[text, *(_cell(name, figures.get(f"{name}_{text}")) for name in OF_CLASS)] for text in weakest]
        show_table([one.title(), "Share of all rows", "Right when it says so", "Found"], lines)
    few = len(classes) - len(missed)
    unjudged = f"{few:,} of the {len(classes):,} {several} cannot be judged yet. " if few else ""
    show(f"\n{unjudged}--json has every {one}'s figures.")


def _cell(name: str, figure: dict[str, float] | None) -> str:
    return "{} ({})".format(*spelt(name, figure)) if figure else "not given"
