"""What one cell of a frame means as a level, a number or a date."""

import math
import re
import unicodedata
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

# In lower case. These mean "missing" among numbers and dates only: among categories they can be levels.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "\\n", "?", ".", "-", "--", "\u2013"}
    | {"\u2014", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# What a spreadsheet shows for a formula that failed, in any language, or in a column that is too narrow
ERROR_CELL = r"^(?:#(?:[^\s#!?]{2,20}[!?]|n/?[a-z]|\u043d/\u0434|i/t|yok|hiányzik|není_k_dispozici|##+)|err:[0-9]{3})$"
_ERROR_CELL = re.compile(ERROR_CELL)
GROUPED = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"  # a fraction, or thousands where the decimal mark is a comma
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|inf|infinity)", re.ASCII | re.IGNORECASE)
_WHOLE = re.compile(r"(-?[1-9]\d*|0)\.0+", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def spelling(value: Any) -> str:
    """A cell as text, the same from every library and type that can hold it. A gap is the empty string."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip())
        if text.lower() in ("true", "false"):
            return text.lower()
        return whole[1] if (whole := _WHOLE.fullmatch(text)) else text
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, np.ndarray):
        return spelling(value.tolist())
    if value is None or value != value:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        return str(int(value)) if math.isfinite(value) and value == int(value) else repr(float(str(value)))
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return spelling(value.decode(errors="backslashreplace"))
    return str(value).strip()


def level_key(value: Any) -> str:
    """Cells with equal keys are one level."""
    return spelling(value).casefold()


def is_gap(value: Any) -> bool:
    """Whether a cell among numbers, dates or vectors has no value."""
    return is_gap_word(level_key(value))


def is_gap_word(text: str) -> bool:
    return (lower := text.lower()) in MISSING or _ERROR_CELL.match(lower) is not None


def exact_number(text: str) -> Decimal | None:
    """The number that a text spells, with every digit, so that long ids stay apart."""
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def as_number(value: Any) -> float | None:
    """NaN for a gap, and None for a cell that is no number. Durations and times of day count in seconds."""
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, float | int | np.bool_ | Decimal | Real):
        return float(value)
    if isinstance(value, timedelta):
        return _seconds(value)
    if isinstance(value, time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    text = level_key(value)
    if is_gap_word(text):
        return math.nan
    return float(text) if _NUMBER.fullmatch(text) else None


def as_date(value: Any) -> float | None:
    """Seconds since 1970, NaN for a gap, and None for a cell that is no date. A time with no zone counts as UTC."""
    text = spelling(value)
    if is_gap_word(text):
        return math.nan
    if not _ISO_DATE.match(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return _seconds((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH)


def _seconds(span: timedelta) -> float:
    return span.days * 86_400 + span.seconds + span.microseconds / 1e6
