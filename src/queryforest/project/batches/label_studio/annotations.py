"""Label Studio's exports, JSON and JSON-MIN, as plain records."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from queryforest.errors import LabelError
from queryforest.project.batches.label_studio.names import LABEL, NOTE, STAMP, TYPED
from queryforest.table.values import spelling

MOST_BYTES = 500_000_000
_HEAD = 2**20
_MARKS = re.compile(rf'"{STAMP}"\s*:\s*\{{|"annotations"\s*:\s*\[|"annotation_id"\s*:')
_GAP = re.compile(r"\s*")
_REMEDY = "Export the tasks from Label Studio as JSON. Nothing was saved."


@dataclass(frozen=True)
class Annotation:
    id: str  # empty if the export has none
    person: str | None
    cancelled: bool
    answers: tuple[str, ...]  # all that was chosen or typed, which should be one thing unless they are tags
    note: str | None
    rank: tuple[bool, str]  # whether it is marked as ground truth, and when it was last changed


@dataclass(frozen=True)
class Task:
    place: str  # for messages
    stamp: dict[str, Any]  # empty if the task is not one of queryforest's
    annotations: list[Annotation]


def is_export(path: Path) -> bool:
    """Whether a file starts like Label Studio's tasks, and not like a table of ids and labels."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD) if path.is_file() else b""
    except OSError:
        return False  # The reader of tables says why.
    text = head.decode(json.detect_encoding(head), "replace")
    return text.lstrip().startswith(("[", "{")) and bool(_MARKS.search(text))


def refuse_as_table(file: str, columns: Collection[str]) -> None:
    """Its column "id" holds Label Studio's own numbers, which could pass for the ids of rows."""
    if STAMP in columns and "annotation_id" in columns:
        raise LabelError(f"{file} is one of Label Studio's exports, as a table or compressed.", _REMEDY)


def load(path: Path) -> list[Any]:
    """The tasks in a file: a list, a single one, or several of either in a row."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise LabelError(f"{path.name} is larger than {MOST_BYTES // 10**6} MB. Export fewer tasks at a time.")
        content = path.read_bytes()
        return list(_documents(content.decode(json.detect_encoding(content))))
    except OSError as error:
        raise LabelError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise LabelError(f"{path.name} is not in UTF-8: it was saved in another encoding.", _REMEDY) from error
    except (json.JSONDecodeError, RecursionError) as error:
        raise LabelError(f"{path.name} is cut short, or is not JSON ({error}).", _REMEDY) from error


def read_tasks(records: list[Any], file: str) -> list[Task]:
    tasks = []
    for place, record in enumerate(records, 1):
        try:
            tasks.append(_task(record, place))
        except (AttributeError, KeyError, TypeError) as error:
            raise LabelError(f"Item {place:,} of {file} is not a task as Label Studio exports it.", _REMEDY) from error
    return tasks


def _documents(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (at := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        document, at = decoder.raw_decode(text, at)
        yield from document if isinstance(document, list) else [document]


def _task(record: Any, place: int) -> Task:
    name = f"item {place:,}" if record.get("id") is None else f"task {spelling(record['id']):.20}"
    if "data" in record and STAMP not in record:
        return Task(name, {**record["data"].get(STAMP, {})}, [_full(each) for each in record.get("annotations") or []])
    annotated = any(record.get(key) is not None for key in ("annotation_id", LABEL, TYPED))
    return Task(name, {**record.get(STAMP, {})}, [_minimal(record)] if annotated else [])


def _full(annotation: Any) -> Annotation:
    values: dict[str, list[Any]] = {}
    for result in annotation.get("result") or []:
        values.setdefault(result.get("from_name"), []).append(result.get("value"))
    return _annotation(annotation, annotation.get("id"), annotation.get("completed_by"), values)


def _minimal(record: Any) -> Annotation:
    return _annotation(record, record.get("annotation_id"), record.get("annotator"), record)


def _annotation(record: Any, id: Any, who: Any, values: Any) -> Annotation:
    cancelled = bool(record.get("was_cancelled") or record.get("skipped"))
    answers = () if cancelled else tuple(dict.fromkeys(_texts([values.get(LABEL), values.get(TYPED)])))
    rank = bool(record.get("ground_truth")), str(record.get("updated_at") or record.get("created_at") or "")
    note = "; ".join(_texts(values.get(NOTE))) or None
    return Annotation(spelling(id), _person(who), cancelled, answers, note, rank)


def _texts(value: Any) -> list[str]:
    """What a control holds. JSON-MIN unwraps some values and not others."""
    if isinstance(value, dict):
        return _texts([value.get(key) for key in ("choices", "text", "number")])
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    return [str(value)] if value is not None and str(value).strip() else []


def _person(who: Any) -> str | None:
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    name = spelling(who)
    return f"Label Studio user {name}" if name.isdecimal() else name or None
