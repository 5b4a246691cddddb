"""`queryforest status`."""

import json
from collections.abc import Mapping
from typing import Any

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import show, show_table

EXAMPLE = "Example: queryforest status job"


def status(folder: steps.Folder, as_json: steps.Json = False) -> None:
    """Show where a job stands, and what to do next."""
    found = qf.Project.open(folder).status()
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_counts(found)
        show(f'Target "{found["target"]}" ({found["task"]}), strategy {found["strategy"]}, model {found["model"]}')
        if found["classes"]:
            show()
            show_table(["Class", "Labels"], [[name, f"{count:,}"] for name, count in found["classes"].items()])
        if found["batches"]:
            show()
            lines = [
                [str(each["number"]), f"{each['pending']:,}", each["purpose"], each["person"] or "", each["time"]]
                for each in found["batches"]
            ]
            show_table(["Batch", "Pending", "Purpose", "For", "Handed out"], lines)
    steps.tell_next(folder, found)


def show_counts(status: Mapping[str, Any]) -> None:
    counts = ", ".join(f"{status[name]:,} {name}" for name in ("labelled", "pending", "skipped"))
    show(f"{steps.counted(status['rows'], 'row')}: {counts}")
