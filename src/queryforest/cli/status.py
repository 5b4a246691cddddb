"""`queryforest status`."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.measures import OF_TAGS, OVERALL, spelt
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show, show_table
from queryforest.wording import amount, counted

EXAMPLE = "Example: queryforest status job"

_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60}


def status(
    folder: steps.Folder,
    refresh: Annotated[bool, typer.Option("--refresh", help="Compute the advice and the estimate afresh.")] = False,
    as_json: steps.Json = False,
    model: ModelFrom = None,
) -> None:
    """Show where a job stands, whether to stop, and what to do next."""
    with steps.working("Judging the model") if refresh else nullcontext():
        found = qf.Project.open(folder, model=model).status(refresh=refresh)
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        steps.show_counts(found)
        if cost := found["cost"]:
            show(f'Cost ("{cost["column"]}"): {amount(cost["spent"])} spent, {amount(cost["pending"])} pending')
        show(f'Target "{found["target"]}" ({found["task"]}), strategy {found["strategy"]}, model {found["model"]}')
        if found["classes"]:
            show()
            tags = found["task"] == "tags"
            counts = found["classes"] | ({"(none)": found["untagged"]} if tags else {})
            show_table(["Tag" if tags else "Class", "Labels"], [[name, f"{count:,}"] for name, count in counts.items()])
        if found["batches"]:
            show()
            lines = [
                [str(each["number"]), f"{each['pending']:,}", each["purpose"], each["person"] or "", each["time"]]
                for each in found["batches"]
            ]
            show_table(["Batch", "Pending", "Purpose", "For", "Handed out"], lines)
        if found["on_page"]:
            show()
            show_table(["On the page", "Pending"], [[name, f"{count:,}"] for name, count in found["on_page"].items()])
        if refresh and found["goal"]:  # The advice has a newer forecast than the last query's.
            found["goal"] |= {name: found["advice"][name] for name in ("headline", "reasons")}
        _show_figures(folder, found)
    steps.tell_next(folder, found | {"goal": None})


def _show_figures(folder: Path, status: Mapping[str, Any]) -> None:
    advice, estimate = status["advice"], status["estimate"]
    if advice and advice["verdict"] == "too early" and not advice["current"]:  # It would count the labels wrongly.
        advice = None
    if estimate:
        show(f"\nEstimate from {counted(estimate['audited'], 'audit row')} ({_age(estimate)})")
        for name, (caption, _) in (OF_TAGS if status["task"] == "tags" else OVERALL).items():
            if own := estimate["figures"].get(name):
                show("  {} {} (95%: {})".format(caption, *spelt(name, own)))
            elif name in estimate["withheld"]:
                show(f"  {caption}: {estimate['withheld'][name]}")
        for note in estimate["notes"]:
            show(f"  {note}")
    if goal := status["goal"]:  # It is always up to date, and says all that the advice would.
        show("\n".join([f"\n{goal['headline']}", *(f"  {reason}" for reason in goal["reasons"])]))
        return
    if advice:
        show(f"\nAdvice ({_age(advice)}): {advice['headline']}")
        for reason in advice["reasons"]:
            show(f"  {reason}")
    command = steps.command("status", folder, "--refresh")
    stored = [advice, estimate] if status["audited"] else [advice]
    if not advice and status["labelled"]:
        show(f"\nFor advice on when to stop: {command}")
    elif advice and not all(own and own["current"] for own in stored):
        show(f"To bring this up to date: {command}")


def _age(stored: Mapping[str, Any]) -> str:
    seconds = int((datetime.now(UTC) - datetime.fromisoformat(stored["time"])).total_seconds())
    ages = (f"{counted(seconds // size, unit)} ago" for unit, size in _SECONDS.items() if seconds >= size)
    return f"computed at {counted(stored['labelled'], 'label')}, {next(ages, 'just now')}"
