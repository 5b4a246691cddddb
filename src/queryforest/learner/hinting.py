"""Adding and dropping a job's hints, and telling what its labels say of them."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from queryforest.errors import Action, LabelError, QueryForestError, QueryForestWarning, Remedy, TableError
from queryforest.labels.classes import label_key, members
from queryforest.labels.hints import SIDES, Hint
from queryforest.learner.holding import pool_of
from queryforest.learner.snapshot import Snapshot
from queryforest.models.auto.embedding import Survey
from queryforest.reading.conditions import read_condition
from queryforest.table.coding.comparisons import rows_meeting
from queryforest.table.coding.derived import with_comparisons
from queryforest.table.comparison import Comparison
from queryforest.table.frames import Table
from queryforest.table.pool import total
from queryforest.table.schema import Schema

MOST_HINTS = 200
_LEAST_TRUST = 0.25  # of a hint that still counts


def with_hint(now: Snapshot, condition: str, label: Any) -> tuple[tuple[Hint, ...], int]:
    """The job's hints with this one, unless it is among them, and its number."""
    hints, read, said = now.answers.hints, read_condition(condition, now.table, now.schema), _checked(now, label)
    if read.doubts:
        raise TableError(read.doubts[0])
    for each in hints:
        if (each.alternatives, each.label) == (read.alternatives, said):
            return hints, each.number
    if len(hints) >= MOST_HINTS:
        raise QueryForestError(f"There are {MOST_HINTS} hints, which is the limit.")
    for name in [name for each, name in read.names.items() if not rows_meeting(each, now.table).any()]:
        remedy = 'Check its spelling. Each side of an "and" or an "or" needs a column and a sign.'
        warnings.warn(QueryForestWarning(f'No row meets "{name}".', remedy), stacklevel=3)
    number = max((each.number for each in hints), default=0) + 1
    return (*hints, Hint(number, condition.strip(), said, read.alternatives, tuple(read.names.items()))), number


def without_hint(hints: Sequence[Hint], number: int) -> tuple[Hint, ...]:
    if isinstance(number, bool) or number not in [each.number for each in hints]:
        raise QueryForestError(f"There is no hint {number!r}.", Remedy("{} lists their numbers.", Action("hints")))
    return tuple(each for each in hints if each.number != number)


def hinted_schema(schema: Schema, table: Table, hints: Iterable[Hint]) -> Schema:
    """The schema with an input for each comparison in these hints, and for no other."""
    names: dict[Comparison, str] = {}
    for hint in hints:
        for comparison, name in hint.names:
            if comparison.column not in schema.by_column:
                raise TableError(
                    f'The hint "{hint.condition}" needs the column "{comparison.column}" as an input.',
                    "A hint cannot use a column that is ignored, constant or an identifier. Nothing was changed.",
                )
            names.setdefault(comparison, name)
    return with_comparisons(schema, table, names)


def recoded(now: Snapshot, hints: tuple[Hint, ...]) -> Snapshot:
    """A learner's snapshot with these hints, and its rows coded for them."""
    answers = replace(now.answers, hints=hints).updated({}, now.regression)
    if (schema := hinted_schema(now.schema, now.table, hints)) == now.schema:
        return replace(now, answers=answers)
    pool = pool_of(schema, now.table, now.n_jobs)
    return replace(now, answers=answers, schema=schema, pool=pool, survey=Survey(pool, schema))


def described_hints(now: Snapshot) -> list[dict[str, Any]]:
    """Only training labels count, so that an audit stays untouched. A number agrees by its side of the median."""
    if (member := now.hinted) is None:
        return []
    covered = now.pool.reduce(lambda part: member.met(part.block()).sum(axis=1), total)
    labels, numbers, lines = now.answers.values, now.training.targets, []
    for hint, rows, met, trust in zip(
        now.answers.hints, covered, member.met(now.training.codes), member.trust, strict=True
    ):
        if now.regression:
            agree = SIDES[hint.label] * (numbers - np.median(numbers)) > 0 if labels else met
        else:
            agree = np.array([hint.label in members(label) for label in labels], np.bool_)
        lines.append(
            {
                "number": hint.number,
                "condition": hint.condition,
                "label": hint.label,
                "rows": int(rows),
                "labelled": int(met.sum()),
                "agree": int(agree[met].sum()),
                "trust": round(float(trust), 3),
                "counts": bool(rows and trust >= _LEAST_TRUST),
            }
        )
    return lines


def _checked(now: Snapshot, label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if not isinstance(label, str | int | float) or label_key(label) is None:
        raise LabelError(f"A hint names one class, not {label!r}.")
    if now.regression and label_key(label) not in SIDES:
        raise LabelError(f'In regression a hint says "high" or "low", not {label!r}.')
    return label_key(label) if now.regression else now.answers.classes.spell([label])[0]
