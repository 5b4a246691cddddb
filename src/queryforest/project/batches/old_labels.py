"""What the cells of a file's label column mean."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

import polars as pl

from queryforest.errors import LabelError
from queryforest.labels.classes import LARGEST_NUMBER, MOST_CLASSES, Classes, class_text, natural
from queryforest.project.settings import Settings
from queryforest.reading.decisions import MISSING
from queryforest.reading.numbers import read_numbers
from queryforest.table.values import level_key, spelling
from queryforest.table.writing import restored
from queryforest.wording import abridged

SKIP = "skip"
_NO_CLASS = MISSING - {"-", "none"}
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SHOWN_CLASSES = 12
_ESTABLISHED = 3  # So many cells make a class that is new in this file one that can be misspelt.


@dataclass(frozen=True)
class Meanings:
    """By the cell's text."""

    labels: dict[str, Any] = field(default_factory=dict)  # None for a skip
    faults: dict[str, str] = field(default_factory=dict)


def read_quantities(texts: Sequence[str], decimal: str | None, separator: str | None) -> Meanings:
    """`separator` is None for a format that stores numbers as such."""
    distinct, meanings = list(dict.fromkeys(texts)), Meanings()
    numbers = read_numbers(pl.Series([text.removeprefix("'") for text in distinct], dtype=pl.String))
    marks = numbers.marks
    for text, point, comma in zip(distinct, numbers.point, numbers.comma, strict=True):
        value = comma if point is None else point
        if None not in (point, comma) and point != comma:
            mark = decimal or (next(iter(marks)) if len(marks) == 1 else None)
            if "." in text and (separator is None or (not mark and not marks and separator != ";")):
                mark = decimal or "."
            if mark is None:
                meanings.faults[text] = f'"{text}" is {point:g} with --decimal "." and {comma:g} with --decimal ",".'
                continue
            value = point if mark == "." else comma
        if level_key(text) == SKIP:
            meanings.labels[text] = None
        elif value is not None and abs(value) <= LARGEST_NUMBER:
            meanings.labels[text] = value
        else:
            what = "a bound, not a number" if text[0] in "<>≤≥" else "not a number that can be learned"
            meanings.faults[text] = f'"{text:.60}" is {what}. Write a number or {SKIP}, or leave the cell empty.'
    return meanings


def class_spellings(classes: Classes, settings: Settings) -> dict[str, Any]:
    """The class that each present or former name stands for."""
    return {class_text(old): new for old, new in settings.renamed} | {class_text(n): n for n in classes.names}


def read_classes(
    texts: Sequence[str], classes: Classes, settings: Settings, *, new_class: bool, untyped: bool
) -> Meanings:
    """`untyped` is for a text file, in which a spreadsheet saves the class 1.10 as 1.1."""
    counts, meanings = Counter(texts), Meanings()
    spelt = class_spellings(classes, settings)
    values = _values([*spelt, *counts])
    by_key: dict[str, set[Any]] = {}
    by_value: dict[float, set[Any]] = {}
    for text, name in spelt.items():
        by_key.setdefault(level_key(text), set()).add(name)
        for value in values[text]:
            by_value.setdefault(value, set()).add(name)
    fresh: dict[str, list[str]] = {}
    for text, _ in counts.most_common():
        bare = text[1:] if text.startswith("'") and text[1:] in spelt and text not in spelt else restored(text)
        alike = {name for value in values[text] for name in by_value.get(value, ())}
        if untyped and len(alike) > 1 and _is_shortest(text, alike, counts):
            names = alike
        else:
            names = {spelt[bare]} if bare in spelt else by_key.get(level_key(bare), alike)
        if len(names) == 1:
            meanings.labels[text] = next(iter(names))
        elif names:
            listed = " or ".join(sorted(f'"{class_text(name)}"' for name in names))
            meanings.faults[text] = f'"{text}" can be {listed}. Spell it exactly, with \' before it.'
        elif level_key(bare) == SKIP:
            meanings.labels[text] = None
        elif classes.fixed:
            meanings.faults[text] = f'"{text:.60}" is not a class of "{settings.target}" ({_listed(classes.names)}).'
        else:
            fresh.setdefault(level_key(bare), []).append(text)
    _add_classes(meanings, fresh, counts, classes, new_class)
    return meanings


def _add_classes(
    meanings: Meanings, fresh: dict[str, list[str]], counts: Counter[str], classes: Classes, wanted: bool
) -> None:
    if len(fresh) > MOST_CLASSES:
        raise LabelError(
            f"The labels have {len(fresh):,} new values, and the limit is {MOST_CLASSES:,} classes. "
            "Is this the right column? Nothing was saved."
        )
    names: list[Any] = [spelling(restored(texts[0])) for texts in fresh.values()]
    if classes.names and all(isinstance(name, bool) for name in classes.names):
        names = [{"true": True, "false": False}.get(name, name) for name in names]
    elif not any(isinstance(name, str) for name in classes.names):
        names = natural(names)
    known = [*map(class_text, classes.names), SKIP]
    for (key, texts), name in zip(fresh.items(), names, strict=True):
        near = None if wanted else next((each for each in known if _is_slip(key, level_key(each))), None)
        if not wanted and not near and len(classes.names) == 2:
            near = next((each for each in known if _ANSWERS.get(level_key(each), -1) == _ANSWERS.get(key)), None)
        if near or (key in _NO_CLASS and not wanted):
            doubt = f'looks like a slip for "{near}"' if near else "looks like no label"
            for text in texts:
                meanings.faults[text] = f'"{text:.60}" {doubt}. If it is a class of its own, give --new-class.'
            continue
        meanings.labels.update(dict.fromkeys(texts, name))
        if sum(counts[text] for text in texts) >= _ESTABLISHED:
            known.append(class_text(name))


def _is_slip(typed: str, known: str) -> bool:
    """Grade 1 and grade 2, type A and type B, or relevant and irrelevant are no slips."""
    short, long = sorted((typed, known), key=len)
    if re.findall(r"\d+", typed) != re.findall(r"\d+", known) or not re.search(r"[^\W\d]", typed) or len(long) < 2:
        return False
    if "".join(filter(str.isalnum, typed)) == "".join(filter(str.isalnum, known)):
        return not set("+-") & {typed[-1], known[-1]}
    if len(typed) == 1 and known != SKIP:
        return known.startswith(typed) and len(known) > 2
    if len(long) < 3 or (long.endswith(short) and len(long) > len(short) + 1):
        return False
    if re.sub(r"[\W_]\w$", "", typed) == re.sub(r"[\W_]\w$", "", known):
        return False
    if sorted(typed) == sorted(known):
        return True
    if known == SKIP:
        return typed in ("skipp", "skipped", "skp")
    matcher = SequenceMatcher(None, typed, known)
    return matcher.real_quick_ratio() >= 0.75 and matcher.ratio() >= (0.65 if len(long) == len(short) == 3 else 0.75)


def _values(texts: Sequence[str]) -> dict[str, set[float]]:
    """The numbers that each text can be."""
    numbers = read_numbers(pl.Series(texts, dtype=pl.String))
    return {text: {*pair} - {None} for text, *pair in zip(texts, numbers.point, numbers.comma, strict=True)}


def _is_shortest(text: str, alike: Collection[Any], texts: Collection[str]) -> bool:
    """Whether a spreadsheet would save all these classes as this text, and no cell shows that it did not."""
    longer = [each for each in map(class_text, alike) if len(each) > len(text)]
    return bool(longer) and not any(each in texts for each in longer)


def _listed(names: Sequence[Any]) -> str:
    return abridged([class_text(name) for name in names], _SHOWN_CLASSES)
