"""Predictions that were made elsewhere, as they are given: a list, a matrix, a frame or a file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from queryforest.checks import as_list
from queryforest.engine.trees import Floats
from queryforest.errors import Action, LabelError, Option, Remedy
from queryforest.labels.classes import Classes, class_text, label_key, label_text, prediction_columns
from queryforest.labels.parsing import Manner, parse_labels
from queryforest.learner.snapshot import Snapshot
from queryforest.reading.read_options import ReadOptions
from queryforest.table.frames import ArrayTable, Table, wrap_polars
from queryforest.table.ids.finder import Rows, id_text
from queryforest.table.values import level_key
from queryforest.table.wrapping import as_table
from queryforest.wording import counted, find_name, folded, listed

# Ids in. Out come the row of each that names one, and what is wrong with each that could name several, by place.
Matcher = Callable[[list[str]], tuple[dict[int, int], dict[int, str]]]

_PREFIXES = ("p_", "prob_", "proba_", "probability_", "")
_SLACK = 0.02  # of a sum of rounded probabilities
_SHOWN = 5


class Predicted(NamedTuple):
    """For the audit's rows."""

    said: Any  # numbers, or which classes each row is given, as (rows, classes)
    chances: Floats | None = None
    notes: tuple[str, ...] = ()  # how it was read


class Source(NamedTuple):
    table: Table
    name: str = "The table of predictions"
    manner: Manner = Manner(batch=True)
    place: Callable[[int], str] = "Position {}".format
    notes: tuple[str, ...] = ()

    @classmethod
    def of_file(cls, path: str | PathLike[str], options: ReadOptions) -> "Source":
        from queryforest.reading.formats import read_file

        file = read_file(path, replace(options, all_text=True))
        assumed = {} if file.found.get("separator") == ";" else {".": "."}
        manner = Manner(batch=True, retyped=file.found["format"] == "CSV", decimal=options.decimal, assumed=assumed)
        return cls(wrap_polars(file.frame, True), file.file, manner, file.place, tuple(map(str, file.warnings)))


def read_predictions(given: Any, now: Snapshot, rows: Rows, positive: Any, match: Matcher | None) -> Predicted:
    """What is predicted for these rows. `positive` is the class that a lone probability is of."""
    source = _source(given, now)
    names = list(source.table.names)
    id_name = find_name(now.finder.id_column or "row", names, folded)
    if id_name in now.table.names and not now.finder.id_column:  # The table has a column "row" of its own.
        id_name = find_name("row_", names, folded)
    label, chances, unused = _columns(source, now, [name for name in names if name != id_name])
    if id_name is not None:
        lines, owners = _lines_by_id(source, now, id_name, rows, match)
    elif len(source.table) != len(now.pool) or (unused and (now.finder.id_column or {*unused} - {*now.table.names})):
        raise LabelError(
            f'{source.name} has {counted(len(source.table), "row")} and no column "{now.finder.id_column or "row"}".',
            f"Give that column of ids, or nothing but predictions for all {len(now.pool):,} rows, in their order.",
        )
    else:
        lines, owners = rows, rows
    said = _Cells(source, now, lines).predicted(label, chances, positive)
    _, first, which = np.unique(owners, return_index=True, return_inverse=True)
    for found in (said.said, said.chances):
        for at in () if found is None else np.argwhere(found != found[first][which])[:1, 0]:
            here, row = source.place(int(lines[at])), now.finder.describe(int(owners[at]))
            raise LabelError(f"{here}: {row} has another prediction before this one. Keep one.")
    used = listed([f'"{name}"' for name in (label, *chances.values()) if name is not None], _SHOWN)
    how = f"Their predictions are those in {used}, {'matched by id' if id_name else 'in the order of the rows'}."
    notes = (*source.notes, *[how] * source.table.named, *said.notes)
    return Predicted(said.said[first], None if said.chances is None else said.chances[first], notes)


def _source(given: Any, now: Snapshot) -> Source:
    if isinstance(given, Source):
        return given
    if isinstance(given, str | PathLike):
        return Source.of_file(given, ReadOptions(like=now.schema.reading))
    if getattr(getattr(given, "index", None), "name", None) == (now.finder.id_column or "row"):
        return Source(as_table((given.rename("prediction") if given.ndim == 1 else given).reset_index()))
    if hasattr(given, "columns") or hasattr(given, "collect"):
        return Source(as_table(given))
    classes = now.answers.classes.names
    if isinstance(given, list) and not now.tags and given and isinstance(given[0], list | tuple | np.ndarray):
        given = as_table(given).data
    shape: Any = getattr(given, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        if shape[1] != len(classes):
            raise LabelError(
                f"The predictions have {shape[1]:,} columns, and the job has {len(classes):,} classes.",
                "Give one prediction a row, or each class's probability in the order of `classes_`.",
            )
        matrix = given.toarray() if hasattr(given, "toarray") else np.asarray(given)
        matrix = matrix.astype(np.uint8) if matrix.dtype == np.bool_ else matrix
        return Source(ArrayTable(matrix, prediction_columns(None, classes)[1:]))
    values = as_list(given, "the predictions", sets=now.tags)
    return Source(ArrayTable(np.fromiter(values, object, len(values))[:, None], ["prediction"]))


def _columns(source: Source, now: Snapshot, names: list[str]) -> tuple[str | None, dict[int, str], list[str]]:
    """The column of the predictions, those of the classes' probabilities by the class's place, and the others."""
    inputs = {column.name for column in now.schema.listed_columns if source.table.named} - {now.target}
    free, chances = [name for name in names if name not in inputs], dict[int, str]()
    target = find_name(now.target, free, folded) if now.target else None
    for prefix in _PREFIXES:
        for place, name in enumerate(now.answers.classes.names):
            others = [each for each in free if each != target and each not in chances.values()]
            if place not in chances and (found := find_name(prefix + class_text(name), others, _header_key)):
                chances[place] = found
        if chances:
            break
    free = [name for name in free if name not in chances.values()]
    # Beside a column that is called a prediction, the target's may well hold the truth.
    options = [name for name in free if name != target and "pred" in name.lower()] or ([target] if target else [])
    options = [name for name in options if folded(name) == "prediction"] or options or ([] if chances else free)
    if len(options) > 1 or not (options or chances):
        columns = listed([f'"{name}"' for name in source.table.names], 2 * _SHOWN)
        raise LabelError(
            f"{source.name} has the columns {columns}, and it is not clear which holds the predictions.",
            'Name that one "prediction", or each class\'s probability "p_CLASS".',
        )
    return next(iter(options), None), chances, [name for name in names if name not in (*options, *chances.values())]


def _header_key(name: str) -> str:
    """Not `folded`, to which the classes 1 and -1 are alike."""
    return level_key(name).replace(" ", "_")


def _lines_by_id(source: Source, now: Snapshot, name: str, rows: Rows, match: Matcher | None) -> tuple[Rows, Rows]:
    """The lines that are about these rows, and the row of each."""
    ids, wanted = [*map(id_text, source.table.cells(name).tolist())], {*map(id_text, now.finder.ids(rows).tolist())}
    if now.finder.id_column is None and str(len(now.pool)) in ids:
        raise LabelError(f'"{name}" goes up to {len(now.pool)}, but the rows are counted from 0, and end one before.')
    lines = [at for at, text in enumerate(ids) if text in wanted]
    if len({ids[at] for at in lines}) < len(wanted):  # Only then can a respelt id matter, and that search is slow.
        lines = list(range(len(ids)))
    texts = [ids[at] for at in lines]
    if match is None:
        known = now.finder.positions(texts) if now.finder.id_column else {text: int(text) for text in wanted}
        found, doubts = {at: known[text] for at, text in enumerate(texts) if text in known}, dict[int, str]()
    else:
        found, doubts = match(texts)
    if len(missing := np.setdiff1d(rows, [*found.values()])):
        examples = listed([now.finder.describe(row) for row in missing[:_SHOWN].tolist()], _SHOWN)
        raise LabelError(
            f"{source.name} lacks {len(missing):,} of the {len(rows):,} audit rows, such as {examples}.",
            *(f"{source.place(lines[at])}: {doubt}" for at, doubt in list(doubts.items())[:1]),
            Remedy("It needs them all. {} writes them, with their labels.", Action("export", Option("audit", True))),
        )
    owners = np.array([*found.values()], np.int64)
    kept = np.isin(owners, rows)
    return np.array(lines, np.int64)[[*found]][kept], owners[kept]


class _Cells:
    """Some lines of a source, read by the parser of labels."""

    def __init__(self, source: Source, now: Snapshot, lines: Rows) -> None:
        self._source, self._now, self._lines = source, now, lines
        self._classes = replace(now.answers.classes, fixed=True)

    def predicted(self, label: str | None, columns: dict[int, str], positive: Any) -> Predicted:
        if self._now.regression:
            return Predicted(np.array(self._parsed(str(label), None)))
        notes: tuple[str, ...] = ()
        if label is not None and not columns and positive is not None and self._holds_chances(label):
            columns = {self._classes.names.index(positive): label}
            label = None
            notes = (f'Their numbers are taken for the probability of "{class_text(positive)}", the positive class.',)
        chances = self._chances(columns) if columns else None
        if label is not None or chances is None:
            return Predicted(self._classes.marks(self._parsed(str(label), self._classes)), chances)
        likeliest = chances.argmax(axis=1)[:, None] == np.arange(chances.shape[1])
        return Predicted(chances >= 0.5 if self._now.tags else likeliest, chances, notes)

    def _texts(self, name: str) -> list[str]:
        cells = as_list(self._source.table.cells(name, self._lines).tolist(), "the predictions", sets=self._now.tags)
        return ["" if label_key(cell) is None else label_text(cell) for cell in cells]

    def _holds_chances(self, name: str) -> bool:
        counts, manner = Counter(self._texts(name)), self._source.manner
        numbers = parse_labels(counts, None, manner).labels.values()
        strange = parse_labels(counts, self._classes, manner).faults
        return bool(strange) and any(number is not None and 0 < number < 1 for number in numbers)

    def _parsed(self, name: str, classes: Classes | None) -> list[Any]:
        texts = self._texts(name)
        parsed = parse_labels(Counter(filter(None, texts)), classes, self._source.manner)
        faults = {
            at: LabelError(parsed.faults[text].cause, *_remedies(parsed.faults[text]))
            if text in parsed.faults
            else LabelError(f'"{name}" holds no prediction.')
            for at, text in enumerate(texts)
            if parsed.labels.get(text) is None
        }
        self._refuse(faults)
        return [parsed.labels[text] for text in texts]

    def _chances(self, columns: dict[int, str]) -> Floats:
        names, tags = self._classes.names, self._now.tags
        chances = np.zeros((len(self._lines), len(names)))
        for place, name in columns.items():
            chances[:, place] = own = np.array(self._parsed(name, None))
            wrong = np.flatnonzero((own < 0) | (own > 1 + 1e-6)).tolist()
            self._refuse({at: LabelError(f"{own[at]:g} is no probability from 0 to 1.") for at in wrong})
        absent = [place for place in range(len(names)) if place not in columns]
        lacks = f'It has no column "p_{class_text(names[absent[0]])}".' if absent else None
        if tags and absent:
            raise LabelError(f"{self._source.name} has the probabilities of only some tags.", lacks)
        if len(names) == 2 and absent:
            chances[:, absent[0]] = 1 - chances.sum(axis=1)
        sums = chances.sum(axis=1)
        wrong = [] if tags else np.flatnonzero(np.abs(sums - 1) > _SLACK + 0.005 * len(columns) ** 0.5).tolist()
        self._refuse({at: LabelError(f"The probabilities add up to {sums[at]:.3g}, not 1.", lacks) for at in wrong})
        return chances

    def _refuse(self, faults: dict[int, LabelError]) -> None:
        if faults:
            head = f"The predictions for {counted(len(faults), 'audit row')} cannot be used."
            shown = list(faults.items())[:_SHOWN]
            raise LabelError.gathered(head, [(self._source.place(int(self._lines[at])), each) for at, each in shown])


def _remedies(fault: LabelError) -> list[Remedy]:
    """Those that name an option. The others tell how to fill in a batch."""
    return [each for each in fault.args[1:] if isinstance(each, Remedy)]
