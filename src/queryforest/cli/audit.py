"""`queryforest audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import handing, options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show as show_line
from queryforest.cli.terminal import show_table, tell
from queryforest.errors import ProjectError
from queryforest.wording import counted

EXAMPLE = "Example: queryforest audit job -n 200 -o audit.xlsx"

_FEW = 10  # expected rows of a class, under which the audit may well hold too few


def audit(
    folder: steps.Folder,
    output: Annotated[Path | None, steps.OUTPUT] = None,
    n: Annotated[int, typer.Option("-n", metavar="N", help="How many rows.")] = 200,
    budget: handing.Budget = None,
    stratify: Annotated[
        bool, typer.Option("--stratify", help="Draw more of the rows that the model suspects of a rare class.")
    ] = False,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class for --stratify. Default: the rarest.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what to expect, and draw nothing.")] = False,
    show: handing.Show = None,
    by: handing.By = None,
    force: steps.Force = False,
    seed: handing.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    model: ModelFrom = None,
) -> None:
    """Write a random sample of rows, whose labels measure the model and never train it."""
    project = qf.Project.open(folder, model=model, n_jobs=jobs, scheduler=scheduler)
    if positive is not None and not stratify:
        raise ProjectError("--positive names the class for --stratify. Give both, or neither.")
    if output is None and not dry_run:
        raise ProjectError("Name the file to write with -o FILE, or give --dry-run.")
    design = stratify if positive is None else positive
    most = handing.parse_budget(budget)
    if most is None:
        _preview(project, n, design)
    elif dry_run:
        raise ProjectError("--dry-run tells what -n rows would hold. Leave out --budget.")
    if dry_run or output is None:
        tell("Nothing was drawn. Next: run the command with -o FILE, and without --dry-run.")
        return
    with steps.working("Drawing rows"):
        written = project.write_audit(
            output, n, budget=most, stratify=design, show=show or (), person=by, random_state=seed, force=force
        )
    if written.rows < n:
        tell("No more rows than these are " + ("left to draw." if most is None else "sure to fit the budget."))
    tell(f"Batch {written.batch}, an audit of {counted(written.rows, 'row')}, is in {output}")
    tell("Label every row, or work from the top: leaving out the hard ones would flatter the model.")
    handing.tell_teach(project, folder, output, written, by)


def _preview(project: "qf.Project", n: int, design: Any) -> None:
    from queryforest import checks
    from queryforest.labels.classes import class_text

    checks.whole_number("n", n)
    status = project.status()
    taught = [name for name, count in status["classes"].items() if count]
    if design is False and len(taught) < 2:
        if status["task"] != "regression":
            show_line("How many rows of each class to expect is not known until two classes have training labels.")
        return
    with steps.working("Scoring rows"):
        expected = project.preview_audit(n, stratify=design)
    lines = [[class_text(name), f"{own:,.0f}"] for name, own in expected.items()]
    show_table(["Tag" if status["task"] == "tags" else "Class", "Rows that the model expects"], lines)
    rarest = min((name for name in expected if class_text(name) in taught), key=expected.__getitem__)
    if design is False and expected[rarest] < _FEW:
        better = project.preview_audit(n, stratify=rarest)[rarest]
        remedy = f"With --stratify, expect about {better:,.0f}." if better > expected[rarest] + 1 else "Raise -n."
        tell(f'That may be too few of "{class_text(rarest)}" to measure how well it is found. {remedy} Audits add up.')
