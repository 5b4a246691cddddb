"""Labels as people give them, and the classes that they name."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.checks import as_list
from queryforest.errors import LabelError, Option, QueryForestWarning, Remedy
from queryforest.labels.tag_cells import NO_TAG, SEVERAL, TAG_MARK, Splitter, warn_of_lists
from queryforest.table.values import level_key
from queryforest.wording import abridged, spare_name

TASKS = ("classification", "regression", "tags")
MOST_CLASSES = 1_000
SKIP = "skip"
LARGEST_NUMBER = 1e30  # Disagreement is in the labels' unit, and is kept as float32.


def label_key(value: Any) -> str | None:
    """What `Yes` and `YES `, or 1, 1.0 and "1", have in common. None for a gap."""
    if type(value).__name__ in ("NAType", "MaskedConstant"):  # Comparing these gives no truth value.
        return None
    return level_key(class_text(value) if isinstance(value, frozenset) else value) or None


def class_text(name: Any) -> str:
    """A class, or a set of them, as files and messages spell it."""
    if isinstance(name, frozenset | list):
        return TAG_MARK.join(sorted(map(class_text, name))) or NO_TAG
    return str(name).lower() if isinstance(name, bool) else str(name)


def label_text(label: Any) -> str:
    """A class, or a number with all its digits."""
    return class_text(label).removesuffix(".0") if isinstance(label, float) else class_text(label)


def skip_word(classes: Iterable[Any]) -> str:
    """What a person writes in a batch to skip a row."""
    return spare_name(SKIP, {label_key(name) or "" for name in classes})


def warn_of_skip_class(new: Sequence[Any]) -> None:
    if (word := skip_word(new)) != SKIP:
        cause = f'"{SKIP}" is now a class. To skip a row in a batch, write "{word}".'
        warnings.warn(QueryForestWarning(cause), stacklevel=2)


def members(label: Any) -> Iterable[Any]:
    """The classes that a label names. It is one class, or a frozenset of any number."""
    return label if isinstance(label, frozenset) else (label,)


def as_tags(label: Any) -> frozenset[Any]:
    """A row's tags, from a set of them, from one, or from a text such as "a;b"."""
    names = (name for each in members(label) for name in (each.split(TAG_MARK) if isinstance(each, str) else [each]))
    found = frozenset(name for name in names if label_key(name) is not None)
    if NO_TAG not in map(label_key, found):
        return found
    if len(set(map(label_key, found))) > 1:
        raise LabelError(f'"{class_text(label):.60}" has "{NO_TAG}", which stands for no tag, beside a tag.')
    return frozenset()


def check_tag_names(names: Iterable[Any]) -> None:
    for name in names:
        if TAG_MARK in str(name) or label_key(name) == NO_TAG:
            raise LabelError(f'{name!r} cannot be a tag: "{TAG_MARK}" parts tags, and "{NO_TAG}" stands for no tag.')


def six_digits(number: float) -> float:
    """A predicted number, as people are shown it."""
    return float(f"{number:.6g}")


def natural(names: list[str]) -> list[Any]:
    """Classes typed as text: whole numbers if all of them are spelt as such."""
    whole = all(name.removeprefix("-").isdecimal() and len(name) < 16 and str(int(name)) == name for name in names)
    return [int(name) for name in names] if whole else names


def of_one_type(classes: Sequence[Any]) -> list[Any]:
    """The classes as a column of a frame holds them: as they are, or as text if their types differ."""
    return list(classes) if len({type(name) for name in classes}) == 1 else [str(name) for name in classes]


def prediction_columns(target: str | None, classes: Sequence[Any]) -> list[str]:
    """The headers of the prediction and of each class's probability."""
    return [target or "prediction", *(f"p_{class_text(name)}" for name in classes)]


def as_given(label: Any) -> Any:
    """A label as a caller gets it: tags are a sorted list."""
    return list(Classes.of([label]).names) if isinstance(label, frozenset) else label


def as_array(values: Sequence[Any]) -> NDArray[Any]:
    """An array that gives the values back as they are: 3 and "a" do not both become text. Sets become lists."""
    kinds = {type(value) for value in values}
    if frozenset in kinds:
        return np.fromiter(map(as_given, values), object, len(values))
    return np.array(values, dtype=None if kinds in ({bool}, {int}, {float}, {int, float}) else object)


def checked_number(label: Any) -> float:
    """A regression label."""
    try:
        number = float(label) if isinstance(label, Real | str) or hasattr(label, "__float__") else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise LabelError(f"{label!r} is not a finite number, which a regression label must be. Nothing was saved.")
    if abs(number) > LARGEST_NUMBER:
        raise LabelError(f"{label!r} is beyond ±{LARGEST_NUMBER:g}. Use a larger unit. Nothing was saved.")
    return number


@dataclass(frozen=True)
class Classes:
    """The classes of a job: fixed by the user, or those taught so far, sorted."""

    names: tuple[Any, ...] = ()
    fixed: bool = False
    renamed: tuple[tuple[Any, Any], ...] = ()  # former names, which a late batch may still use, each with the present
    expected: tuple[Any, ...] = ()  # those that only a hint or a description has brought in
    tags: bool = False  # Each label is a frozenset of any number of them.

    @classmethod
    def given(cls, classes: Any, tags: bool = False) -> "Classes":
        """Those that the user lists or, for None, those that are yet to be taught."""
        if classes is None:
            return cls(tags=tags)
        names = tuple(as_list(classes, "the classes"))
        if any(label_key(name) is None for name in names):
            raise LabelError("One of the classes is empty or missing.")
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise LabelError(f"The class {twice!r} is listed twice.")
        if not 2 <= len(names) <= MOST_CLASSES:
            raise LabelError(f"Give 2 to {MOST_CLASSES:,} classes, as a list, not {len(names):,}.")
        check_tag_names(names if tags else ())
        return cls(names, fixed=True, tags=tags)

    @classmethod
    def of(cls, labels: Iterable[Any]) -> "Classes":
        """The classes among labels that `spell` has returned."""
        names = {name for label in labels for name in members(label)}
        if len(names) > MOST_CLASSES:
            raise LabelError(
                f"The labels have {len(names):,} distinct values, and the limit is {MOST_CLASSES:,} classes.",
                Remedy("If they are measurements, use {}.", Option("task", "regression")),
            )
        return cls(
            tuple(sorted(names, key=lambda name: (0, name, "") if isinstance(name, Real) else (1, 0, str(name))))
        )

    def expecting(self, names: Iterable[Any]) -> "Classes":
        """With these too, unless the classes are fixed."""
        new = () if self.fixed else tuple(dict.fromkeys(name for name in names if not self.knows(name)))
        return replace(self, names=Classes.of([*self.names, *new]).names, expected=new) if new else self

    def yielding_to(self, labels: Iterable[Any]) -> "Classes":
        """Without the expected classes that these labels give in another type: the first label sets True, 1 or "1"."""
        given = Classes(tuple(dict.fromkeys(chain.from_iterable(map(members, labels if self.expected else ())))))
        retyped = [name for name in self.expected if given.knows(name) and type(given.named(name)) is not type(name)]
        return replace(self, names=tuple(name for name in self.names if name not in retyped))

    @property
    def spellings(self) -> dict[Any, Any]:
        """The class that each present or former name stands for."""
        return dict(self.renamed) | {name: name for name in self.names}

    @property
    def by_text(self) -> dict[str, Any]:
        """As `spellings`, by how a file or the page spells each name."""
        return {class_text(name): present for name, present in self.spellings.items()}

    def spell(self, labels: Sequence[Any]) -> list[Any]:
        """Each label as its class is spelt. A new class keeps its first spelling."""
        exact, folded = self.spellings, self._folded()
        for name in (name for label in dict.fromkeys(labels) for name in members(label) if name not in exact):
            key = label_key(name)
            if key not in folded and not self.fixed:
                check_tag_names([name] if self.tags else ())
                folded[key] = [name.strip() if isinstance(name, str) else name]
            if len(folded.get(key, ())) != 1:
                raise LabelError(f"{name!r} is not one of the classes ({self._listed()}). Nothing was saved.")
            exact[name] = folded[key][0]
        return [frozenset(map(exact.get, each)) if isinstance(each, frozenset) else exact[each] for each in labels]

    def knows(self, name: Any) -> bool:
        """Whether this is one class, in any spelling."""
        return name in self.spellings or len(self._folded().get(label_key(name), ())) == 1

    def named(self, name: Any) -> Any:
        """The class that an argument means."""
        if not self.knows(name):
            raise LabelError(f"{name!r} is not one of the classes ({self._listed()}).")
        return self.spell([name])[0]

    def _folded(self) -> dict[str | None, list[Any]]:
        present: dict[str | None, list[Any]] = {}
        for name in self.names:
            present.setdefault(label_key(name), []).append(name)
        return {label_key(old): [new] for old, new in self.renamed} | present

    def _listed(self) -> str:
        return abridged([repr(name) for name in self.names], 20)

    def numbers(self, labels: Sequence[Any]) -> NDArray[np.int64]:
        """The place in `names` of each label that `spell` has returned."""
        place = {name: number for number, name in enumerate(self.names)}
        return np.array([place[label] for label in labels], np.int64)

    def marks(self, labels: Sequence[Any]) -> NDArray[np.bool_]:
        """For each label that `spell` has returned, which of the classes it names, as (labels, classes)."""
        marks, own = np.zeros((len(labels), len(self.names)), np.bool_), [[*members(label)] for label in labels]
        marks[np.repeat(np.arange(len(own)), [*map(len, own)]), self.numbers([*chain.from_iterable(own)])] = True
        return marks


def checked_labels(rows: Sequence[int], labels: Sequence[Any], classes: Classes | None) -> dict[int, Any]:
    """Each row's label as its class is spelt or, without `classes`, as a number."""
    if len(labels) != len(rows):
        how = 'Give a list of tags for each row, such as [["a", "b"]] for one.' if classes and classes.tags else None
        raise LabelError(f"There are {len(rows):,} rows and {len(labels):,} labels.", how, "Nothing was saved.")
    if any(label_key(label) is None for label in {id(label): label for label in labels}.values()):
        row = next(row for row, label in zip(rows, labels, strict=True) if label_key(label) is None)
        raise LabelError(f"The label of row {row} is missing. Leave it out, or skip it. Nothing was saved.")
    if classes is not None and classes.tags:
        labels = _tag_sets(labels, classes)
    elif several := [label for label in labels if isinstance(label, frozenset)]:
        raise LabelError(f"Give the labels as single values, not as {[*several[0]]!r}.", SEVERAL)
    spelt = (
        [checked_number(label) for label in labels] if classes is None else classes.yielding_to(labels).spell(labels)
    )
    checked: dict[int, Any] = {}
    for row, label in zip(rows, spelt, strict=True):
        if checked.setdefault(row, label) != label:
            raise LabelError(f"Row {row} has two labels, {checked[row]!r} and {label!r}. Nothing was saved.")
    if classes is not None and not classes.tags:
        distinct, present = dict.fromkeys(spelt), set(classes.names)
        warn_of_lists((name for name in distinct if name not in present), [*present, *distinct])
    return checked


def _tag_sets(labels: Sequence[Any], classes: Classes) -> list[frozenset[Any]]:
    """A text is read as a cell is, and the items of a list are tags as they stand."""
    distinct: dict[Any, Any] = dict.fromkeys(labels)
    alone = "If it is one tag, give it in a list. Nothing was saved."
    splitter = Splitter.of([label for label in distinct if isinstance(label, str)], classes.spellings)
    for label in distinct:
        names = splitter.split(label, alone) if isinstance(label, str) else members(label)
        distinct[label] = as_tags(frozenset(names))
    return [*map(distinct.__getitem__, labels)]
