"""The words of a search, and which cells hold one. Explore and History both search by these rules."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import polars as pl

from queryforest.errors import TableError
from queryforest.table.comparison import Flags
from queryforest.table.values import as_number

TEXTS = (pl.String, pl.Categorical, pl.Enum)

_MOST_WORDS = 50
_WORD = re.compile('["\u201c\u201e]([^"\u201c\u201d]*)["\u201c\u201d]|([^\\s"\u201c\u201d\u201e]+)')


def words_of(search: str) -> list[str]:
    """Words in quotes stay together."""
    found = [*dict.fromkeys(filter(None, ((phrase or word).strip() for phrase, word in _WORD.findall(search))))]
    if len(found) > _MOST_WORDS:
        raise TableError(f"There are {len(found)} words to search for, and the limit is {_MOST_WORDS}.")
    return found


def lowered(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def number_of(word: str) -> float | None:
    number = as_number(word)
    return number if number is not None and np.isfinite(number) else None


def searched(types: Mapping[str, pl.DataType], word: str) -> list[str]:
    """The columns that may hold a word. A number is looked for among numbers too."""
    numeric = number_of(word) is not None
    return [name for name, dtype in types.items() if dtype in TEXTS or (numeric and dtype.is_numeric())]


def holds(cells: pl.Series, word: str) -> Flags:
    """A text holds each of its parts, in any case. A number holds only itself."""
    if cells.dtype in TEXTS:
        spellings = {pl.escape_regex(unicodedata.normalize(form, word)) for form in ("NFC", "NFD")}
        found = cells.cast(pl.String).str.contains(f"(?i){'|'.join(spellings)}")
    elif cells.dtype.is_integer() and word.isdecimal():  # Long ids differ beyond the digits of a float.
        found = cells.cast(pl.String) == (word.lstrip("0") or "0")
    else:
        found = (cells if cells.dtype.is_float() else cells.cast(pl.Float64)) == number_of(word)
    return np.asarray(found.fill_null(False).to_numpy())
