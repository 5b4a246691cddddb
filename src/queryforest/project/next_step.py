"""The one thing to do next, which the commands, the report and the page all show."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from queryforest.project.db.handouts import LastBatch
from queryforest.project.settings import Settings
from queryforest.wording import counted, listed

USUAL_ROWS = 20
_USUAL = LastBatch(USUAL_ROWS, "batch.xlsx", on_page=False)
_AUDIT_ROWS = 200


class Step(NamedTuple):
    text: str  # follows "Next, "
    command: str
    arguments: list[str]  # that follow the project's folder
    output: str | None = None  # a name for the file that it writes


def next_step(status: Mapping[str, Any], last: LastBatch | None, disputed: int, settings: Settings) -> Step:
    """It follows the stored advice, and keeps to the page, or to the size and format of the last batch."""
    last, advice = last or _USUAL, {} if status["goal"] else status["advice"] or {}
    ending, done = Path(last.file or ".csv").suffix, advice.get("verdict") == "done"
    if disputed:
        file = f"review{'.xlsx' if ending.lower() == '.json' else ending}"
        return Step(f"review the {counted(disputed, 'row')} on which people differ", "review", [], file)
    if status["next"] == "teach":
        return _teaching(status["batches"])
    if status["next"] != "query" or (done and status["audited"]):
        cells = [] if settings.id_column or settings.sparse_columns else ["--cells"]  # A position alone says little.
        if not status["labelled"]:
            return Step("take the labels", "export", ["--audit", *cells], "labels.csv")
        return Step("take the whole table with its labels", "export", ["--all", *cells], "labelled.csv")
    if done:
        text = f"label about {_AUDIT_ROWS} random rows, to learn how good the model is"
        return (
            Step(text, "serve", []) if last.on_page else Step(text, "audit", ["-n", str(_AUDIT_ROWS)], f"audit{ending}")
        )
    if advice.get("figures", {}).get("running_out"):
        return Step("if you need a proof, set that goal", "configure", ["--goal", "recall=0.9"])
    if last.on_page:
        return Step("label more rows", "serve", [])
    if last.budget is not None and status["cost"]:
        return Step("label more rows", "query", ["--budget", f"{last.budget:.12g}"], f"batch{ending}")
    return Step("label more rows", "query", ["-n", str(last.rows)], f"batch{ending}")


def _teaching(batches: list[dict[str, Any]]) -> Step:
    file = next((each["file"] for each in reversed(batches) if each["file"]), None)
    if len(batches) > 1:
        names = [each["file"] or f"batch {each['number']}" for each in batches]
        text = f"fill in the {len(batches):,} batches that are out ({listed(names, 4)}), and hand each back"
        return _teaching([each for each in batches if each["file"] == file][-1:])._replace(text=text)
    if file is None:
        return Step("fill in the batch that is out, and hand it back", "teach", ["FILE"])
    if file.lower().endswith(".json"):
        return Step(f"label {file} in Label Studio, and hand its export back", "teach", ["EXPORT.json"])
    return Step(f"fill in {file}, and hand it back", "teach", [f"./{file}" if file.startswith("-") else file])
