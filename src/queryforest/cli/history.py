"""`queryforest history`."""

import json

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import show, show_table, tell

EXAMPLE = "Example: queryforest history job"


def history(folder: steps.Folder, as_json: steps.Json = False) -> None:
    """List each `teach` and `undo`: who, when, from which file, and how many rows."""
    project = qf.Project.open(folder)
    teachings = project.teachings()
    if as_json:
        print(json.dumps([each | {"source": each["file"]} for each in teachings], indent=2))
    elif teachings:
        lines = [
            [
                *(str(each["number"]), each["time"], each["person"], each["file"] or "", f"{each['size']:,}"),
                f"undoes {each['undoes']}" if each["undoes"] else "undone" if each["undone"] else "",
            ]
            for each in teachings
        ]
        show_table(["Number", "When", "Who", "File", "Rows", ""], lines, left=(1, 2, 3, 5))
    else:
        show("Nothing has been taught yet.")
    if teachings:
        every = steps.command("export", folder, "--history", "-o", steps.unused("history", ".csv"))
        tell(f"For each single label: {every}")
    steps.tell_next(folder, project.status())
