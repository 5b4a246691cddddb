"""Checks of the arguments that public functions share."""

import secrets
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from queryforest.errors import LabelError, QueryForestError, invalid_text

LONGEST_NAME = 1_000
_TAG_LISTS = 'If they are tags, give the names of each row\'s tags as a list, such as [["a", "b"], []].'


def whole_number(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least or (most and int(value) > most):
        bounds = f"from {least:,} to {most:,}" if most else f"of at least {least}"
        raise QueryForestError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def share(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise QueryForestError(f"{name} must be above 0 and at most 1, not {value!r}.")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise QueryForestError(f"{name} must be a number of at least 0, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str | None]) -> Any:
    if not isinstance(value, str | None) or value not in choices:
        raise QueryForestError(f"Unknown {name} {value!r}. Choose from {', '.join(map(str, choices))}.")
    return value


def name(what: str, value: Any) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= LONGEST_NAME:
        raise QueryForestError(f"The {what} must be a name of 1 to {LONGEST_NAME} characters, not {value!r:.80}.")
    return text(value.strip())


def text(value: str, place: str = "") -> str:
    """Refuse a lone surrogate."""
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise QueryForestError(invalid_text(error, place), "Type it again, or remove that part.") from error
    return value


def names(value: Any) -> list[Any]:
    """One name, several, or None, as a list."""
    return [value] if isinstance(value, str) else [] if value is None else list(value)


def as_list(values: Any, what: str, *, sets: bool = False) -> list[Any]:
    """A list, array, Series, one-column frame or single value, as a list of Python values.

    With `sets`, an item may itself be a collection of values, and becomes a frozenset.
    """
    if isinstance(values, Mapping | set | frozenset):
        raise LabelError(f"Give {what} as a list, an array or a Series, not as a {type(values).__name__}.")
    if getattr(values, "ndim", None) == 2 or len(getattr(values, "shape", ())) == 2:
        if values.shape[1] != 1:
            raise LabelError(f"Give {what} as one column, not {values.shape[1]}.", _TAG_LISTS if sets else None)
        values = (values.toarray() if hasattr(values, "toarray") else np.asarray(values))[:, 0]
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            values = getattr(values, method)()
            break
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    items = [item.item() if isinstance(item, np.generic) else item for item in values]
    if sets and _are_indicators(items):
        raise LabelError(f"Each of {what} is a row of 0 and 1, which does not say what they stand for.", _TAG_LISTS)
    for place, item in enumerate(items):
        if isinstance(item, Iterable) and not isinstance(item, str | bytes):
            if not sets or isinstance(item, Mapping):
                raise LabelError(f"Give {what} as single values, not as {item!r}.")
            items[place] = frozenset(as_list(list(item), what))
    return items


def _are_indicators(items: list[Any]) -> bool:
    """Whether these are rows with a 0 or 1 for each tag, which would pass for sets of the tags 0 and 1."""
    if not all(isinstance(item, list | tuple | np.ndarray) for item in items) or len({*map(len, items)}) != 1:
        return False
    rows = [list(item) for item in items]
    flags = all(isinstance(cell, Real | np.bool_) and cell in (0, 1) for row in rows for cell in row)
    return flags and any(len(row) > 1 and row != [0, 1] for row in rows)


def jobs(n_jobs: Any) -> int | None:
    if n_jobs is not None and (isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise QueryForestError(f"n_jobs must be a number of threads, or None for every core, not {n_jobs!r}.")
    return None if n_jobs is None else int(n_jobs)


def seed(random_state: Any) -> int:
    """The seed that `random_state` stands for: itself, a draw from a NumPy generator, or a fresh one for None."""
    if random_state is None:
        return secrets.randbits(62)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(7), "little")
    return whole_number("random_state", random_state, least=0)
