"""The one parser of labels: what the cells of a file, or the words typed on the page, mean."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from queryforest.errors import LabelError, Option, QueryForestWarning, Remedy
from queryforest.labels import slips
from queryforest.labels.classes import (
    LARGEST_NUMBER,
    MOST_CLASSES,
    SKIP,
    Classes,
    as_tags,
    class_text,
    label_key,
    members,
    natural,
    skip_word,
)
from queryforest.labels.tag_cells import NO_TAG, SEVERAL, Splitter, first_list
from queryforest.reading.units import split_unit, unit_faults
from queryforest.table.values import as_number, is_gap, level_key, spelling
from queryforest.wording import abridged, counted, listed

# Words for no label, unless they are classes. Among numbers, every other word for a gap is one too.
NO_LABEL = frozenset({"na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "?", "#n/a", "#value!", "#ref!", "#name?"})
FEW_CLASSES = 20  # More pass for a measurement or an id, unless each is in two rows on average.
_SHOWN = 10
_FOR_NO_TAG = frozenset({"-", "no tag", "no tags", "nothing", "empty"})
_ESTABLISHED = 3  # So many cells make a class that is new in this file one that can be misspelt.


@dataclass(frozen=True)
class Manner:
    """How the cells came to be written. The defaults are those of a table's target column."""

    batch: bool = False  # A word can skip a row, and a spreadsheet may have respelt a class as the same number.
    doubts: bool = False  # A new class that looks like a slip is a fault.
    literal: bool = False  # A word for no label is a new class like any other.
    retyped: bool = False  # A spreadsheet saved them as text, and so wrote the class 1.10 as 1.1.
    decimal: str | None = None  # the mark that the user named
    assumed: Mapping[str, str] = field(default_factory=lambda: {".": "."})  # by the sign in a cell such as 1.234


@dataclass(frozen=True)
class Parsed:
    """By the cell. Each cell is in exactly one of these."""

    labels: dict[Any, Any] = field(default_factory=dict)  # None for a skip
    gaps: dict[Any, int] = field(default_factory=dict)  # words for no label, with their counts
    faults: dict[Any, LabelError] = field(default_factory=dict)
    unit: str | None = None  # that is written after the numbers

    def gap_warning(self, column: str, option: Option | None) -> list[QueryForestWarning]:
        """One that counts the words for no label, if there are any. `option` would make such a word a class."""
        if not self.gaps:
            return []
        words, cells = listed([f'"{cell}"' for cell in self.gaps], _SHOWN), counted(sum(self.gaps.values()), "row")
        remedy = option and Remedy("If it is a class, say so with {}.", option)
        return [QueryForestWarning(f'In "{column}", {words} counts as no label, in {cells}.', remedy)]


def parse_labels(counts: Counter[str], classes: Classes | None, manner: Manner) -> Parsed:
    """What each text means. Regression has no `classes`."""
    if classes is None:
        return _quantities(counts, manner)
    return _by_class(counts, classes, manner, lambda names: _classes(names, classes, manner))


def parse_keyed(texts: Collection[str], classes: Classes) -> dict[str, Any]:
    """What each text from the page means. No spreadsheet has been at it, so a new class stays as it was typed."""

    def keyed(names: Counter[str]) -> Parsed:
        known = classes.by_text
        new = [text for text in names if text not in known]
        return Parsed(known | dict(zip(new, _typed(new, classes), strict=True)))

    parsed = _by_class(Counter(texts), classes, Manner(literal=True), keyed)
    for fault in parsed.faults.values():
        raise fault
    return parsed.labels


def parse_target(counts: Counter[Any], name: str, classes: Classes | None, *, from_file: bool) -> dict[Any, Any]:
    """The label of each different cell of a table's target column that holds one, or an error that lists the bad."""
    counts = Counter({cell: count for cell, count in counts.most_common() if label_key(cell) is not None})
    tags = classes is not None and classes.tags
    if not tags and any(isinstance(cell, frozenset) for cell in counts):
        raise LabelError(f'"{name}" has lists, and a label is a single value.', SEVERAL)

    def read(cells: Counter[Any]) -> Parsed:
        if classes is not None and not classes.fixed and (not tags or cells.total() == counts.total()):
            _check_few(cells, name)
        texts = all(isinstance(cell, str) for cell in cells)
        if not (texts and (from_file or (classes is None and any(split_unit(cell)[1] for cell in cells)))):
            return _values(cells, classes)
        return _quantities(cells, Manner()) if classes is None else _classes(cells, classes, Manner())

    parsed = read(counts) if classes is None else _by_class(counts, classes, Manner(), read)
    for warning in parsed.gap_warning(name, None if classes is None else Option("classes")):
        warnings.warn(warning, stacklevel=2)
    if parsed.faults and tags:
        faults = [(counted(counts[cell], "row"), fault) for cell, fault in parsed.faults.items()]
        head = f'"{name}" has {counted(sum(counts[cell] for cell in parsed.faults), "cell")} whose tags cannot be read.'
        raise LabelError.gathered(head, faults[:_SHOWN], "Nothing was saved.")
    if parsed.faults:
        strays = listed([f'"{cell!s:.60}" ({counts[cell]:,})' for cell in parsed.faults], _SHOWN)
        expected = f"a number within ±{LARGEST_NUMBER:g}" if classes is None else f"a class ({_names(classes)})"
        expected = f"a number in {parsed.unit}" if parsed.unit else expected
        several = SEVERAL if classes and first_list(parsed.faults, classes.names) else None
        raise LabelError(f'"{name}" has cells that are not {expected}: {strays}.', several, "Nothing was saved.")
    return parsed.labels


def _by_class(counts: Counter[Any], classes: Classes, manner: Manner, read: Callable[[Counter[Any]], Parsed]) -> Parsed:
    """`read` says what the names of single classes mean. A cell is one such name or, with tags, any number."""
    if not classes.tags:
        return read(counts)
    splitter = Splitter.of([cell for cell in counts if isinstance(cell, str)], classes.spellings)
    own = Option("new_class", True) if manner.batch and not classes.fixed else Option("classes")
    alone = Remedy("If it is one tag, say so with {}.", own)
    parsed, tags, names = Parsed(), dict[Any, list[Any]](), Counter[Any]()
    for cell, count in counts.items():
        try:
            text = isinstance(cell, str)
            found = splitter.split(cell, alone, literal=manner.literal, doubts=manner.doubts) if text else members(cell)
            tags[cell] = sorted(as_tags(frozenset(found)), key=str)
        except LabelError as fault:
            parsed.faults[cell] = fault
            continue
        names.update(dict.fromkeys(tags[cell], count))
    meant = read(names)
    for cell, own_tags in tags.items():
        words = [name for name in own_tags if name not in meant.faults and meant.labels.get(name) is None]
        if faults := [meant.faults[name] for name in own_tags if name in meant.faults]:
            parsed.faults[cell] = faults[0]
        elif words and len(own_tags) > 1:
            parsed.faults[cell] = LabelError(
                f'"{class_text(cell):.60}" has "{words[0]}", which is no tag, beside a tag.'
            )
        elif words and words[0] in meant.gaps:
            parsed.gaps[cell] = counts[cell]
        else:
            parsed.labels[cell] = None if words else frozenset(meant.labels[name] for name in own_tags)
    return parsed


def _check_few(counts: Counter[Any], name: str) -> None:
    if (n := len(set(map(label_key, counts)))) > min(MOST_CLASSES, max(FEW_CLASSES, counts.total() // 2)):
        raise LabelError(
            f'"{name}" has {n:,} different values in {counts.total():,} rows, so it looks like a measurement or an id.',
            SEVERAL if first_list(counts, counts) else None,
            Remedy("If it is a measurement, give {}.", Option("task", "regression")),
            Remedy("If not, name at most {} classes in {}.", f"{MOST_CLASSES:,}", Option("classes")),
        )


def _values(counts: Counter[Any], classes: Classes | None) -> Parsed:
    """Python values stay as they are, so a word for no label is that only where it cannot be a label."""
    parsed, cells = Parsed(), list(counts)
    if classes is not None and not classes.fixed:
        whole = all(isinstance(cell, float) and cell.is_integer() for cell in cells)  # as pandas holds them with gaps
        return Parsed(dict(zip(cells, classes.spell([int(cell) for cell in cells] if whole else cells), strict=True)))
    gaps = _no_labels(cells, classes is None)
    for cell in cells:
        if classes is not None and classes.knows(cell):
            parsed.labels[cell] = classes.spell([cell])[0]
        elif cell in gaps:
            parsed.gaps[cell] = counts[cell]
        elif classes is None and (number := as_number(cell)) is not None and abs(number) <= LARGEST_NUMBER:
            parsed.labels[cell] = number
        else:
            parsed.faults[cell] = _stray(str(cell), classes) if classes else LabelError(f"{cell!r} is no label.")
    return parsed


def _no_labels(cells: Collection[Any], numbers: bool) -> set[Any]:
    numbers = numbers or {as_number(cell) is None for cell in cells if not is_gap(cell)} == {False}
    return {cell for cell in cells if level_key(cell) in NO_LABEL or (numbers and is_gap(cell))}


def _quantities(counts: Counter[str], manner: Manner) -> Parsed:
    parsed, gaps = Parsed(), set() if manner.literal else _no_labels(counts, numbers=True)
    split = {text: split_unit(text.strip().removeprefix("'")) for text in counts}
    readings = _numbers([number for number, _ in split.values()])
    proven = {"." if comma is None else "," for point, comma in readings if (point is None) != (comma is None)}
    for text, (point, comma) in zip(counts, readings, strict=True):
        value = comma if point is None else point
        if point is not None and comma is not None and point != comma:
            if (mark := _decimal_mark(split[text][0], proven, manner)) is None:
                remedy = Remedy("Give {} or {}.", Option("decimal", "."), Option("decimal", ","))
                parsed.faults[text] = LabelError(f'"{text}" can be {point:g} or {comma:g}.', remedy)
                continue
            value = point if mark == "." else comma
        if manner.batch and level_key(text) == SKIP:
            parsed.labels[text] = None
        elif text in gaps:
            parsed.gaps[text] = counts[text]
        elif value is not None and abs(value) <= LARGEST_NUMBER:
            parsed.labels[text] = value
        else:
            what = "a bound, not a number" if text.startswith(tuple("<>≤≥")) else "not a number that can be learned"
            remedy_text = f"Write a number or {SKIP}, or leave the cell empty." if manner.batch else None
            parsed.faults[text] = LabelError(f'"{text:.60}" is {what}.', remedy_text)
    unit, unlike = unit_faults({text: split[text][1] for text, label in parsed.labels.items() if label is not None})
    for text, cause in unlike.items():
        del parsed.labels[text]
        parsed.faults[text] = LabelError(cause, "Write all numbers in one unit.")
    return replace(parsed, unit=unit)


def _decimal_mark(text: str, proven: set[str], manner: Manner) -> str | None:
    """Of a cell such as 1,234. `proven` has the marks that the other cells show."""
    sign = "." if "." in text else ","
    if manner.decimal or (sign == "." and not manner.retyped):
        return manner.decimal or "."
    return manner.assumed.get(sign) if not proven else min(proven) if len(proven) == 1 else None


def _classes(counts: Counter[str], classes: Classes, manner: Manner) -> Parsed:
    from queryforest.table.writing import restored  # It loads polars, as `_numbers` does.

    parsed, gaps = Parsed(), set() if manner.literal else _no_labels(counts, numbers=False)
    spelt = classes.by_text
    values = {text: {*pair} - {None} for text, pair in zip([*spelt, *counts], _numbers([*spelt, *counts]), strict=True)}
    by_key: dict[str, set[Any]] = {}
    by_value: dict[float | None, set[Any]] = {}
    for text, name in spelt.items():
        by_key.setdefault(level_key(text), set()).add(name)
        for value in values[text]:
            by_value.setdefault(value, set()).add(name)
    fresh: dict[str, list[str]] = {}
    for text, count in counts.most_common():
        bare = text if text in spelt else text[1:] if text.startswith("'") and text[1:] in spelt else restored(text)
        alike = {name for value in values[text] for name in by_value.get(value, ()) if manner.batch}
        if manner.retyped and len(alike) > 1 and _is_shortest(text, alike, counts):
            names = alike
        else:
            names = {spelt[bare]} if bare in spelt else by_key.get(level_key(bare), alike)
        if len(names) == 1:
            parsed.labels[text] = next(iter(names))
        elif names:
            either = " or ".join(sorted(f'"{class_text(name)}"' for name in names))
            parsed.faults[text] = LabelError(f'"{text}" can be {either}.', "Spell it exactly, with ' before it.")
        elif manner.batch and level_key(bare) == skip_word(classes.names):
            parsed.labels[text] = None
        elif text in gaps:
            parsed.gaps[text] = count
        elif not level_key(bare):
            parsed.faults[text] = LabelError("A label is empty.")
        elif classes.fixed:
            parsed.faults[text] = _stray(text, classes)
        else:
            fresh.setdefault(level_key(bare), []).append(text)
    new = _typed([spelling(restored(texts[0])) for texts in fresh.values()], classes)
    _add_classes(parsed, dict(zip(new, fresh.values(), strict=True)), counts, classes, manner)
    return parsed


def _stray(text: str, classes: Classes) -> LabelError:
    several = SEVERAL if not classes.tags and first_list([text], classes.names) else None
    return LabelError(f'"{text:.60}" is not one of the classes ({_names(classes)}).', several)


def _typed(texts: list[str], classes: Classes) -> list[Any]:
    """New classes, in the type of those that there are."""
    if len(texts) > MOST_CLASSES:
        raise LabelError(
            f"The labels have {len(texts):,} new values, and the limit is {MOST_CLASSES:,} classes. "
            "Is this the right column? Nothing was saved."
        )
    if classes.names and all(isinstance(name, bool) for name in classes.names):
        return [{"true": True, "false": False}.get(text, text) for text in texts]
    return list(texts) if any(isinstance(name, str) for name in classes.names) else natural(texts)


def _add_classes(
    parsed: Parsed, fresh: dict[Any, list[str]], counts: Counter[str], classes: Classes, manner: Manner
) -> None:
    known = [*map(class_text, classes.names), SKIP, *[NO_TAG] * classes.tags]
    for name, texts in fresh.items():
        text = class_text(name)
        near = slips.meant_by(text, known) if manner.doubts else None
        if manner.doubts and classes.tags and level_key(text) in _FOR_NO_TAG:
            near = NO_TAG
        if near or (manner.doubts and is_gap(text) and level_key(text) not in ("-", "none")):
            doubt = f'looks like a slip for "{near}"' if near else "looks like no label"
            remedy = Remedy("If it is a class of its own, give {}.", Option("new_class", True))
            parsed.faults.update({each: LabelError(f'"{each:.60}" {doubt}.', remedy) for each in texts})
            continue
        parsed.labels.update(dict.fromkeys(texts, name))
        if slips.is_truth(text) or sum(counts[each] for each in texts) >= _ESTABLISHED:
            known.append(text)


def _numbers(texts: Sequence[str]) -> list[tuple[float | None, float | None]]:
    """What each text is with a decimal point, and with a decimal comma."""
    import polars as pl  # It is not safe after a fork, and a frame's values come here only with units.

    from queryforest.reading.numbers import read_numbers

    numbers = read_numbers(pl.Series(texts, dtype=pl.String))
    return list(zip(numbers.point, numbers.comma, strict=True))


def _is_shortest(text: str, alike: Collection[Any], texts: Collection[str]) -> bool:
    """Whether a spreadsheet would save all these classes as this text, and no cell shows that it did not."""
    longer = [each for each in map(class_text, alike) if len(each) > len(text)]
    return bool(longer) and not any(each in texts for each in longer)


def _names(classes: Classes) -> str:
    return abridged([class_text(name) for name in classes.names], 20)
