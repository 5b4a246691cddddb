"""What the user can say about how a file is read."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from queryforest.errors import Option, Remedy, TableError
from queryforest.table.kind_names import check_kinds
from queryforest.table.origin import DATE_ORDERS, MARKS, QUOTINGS, Reading, is_encoding, is_separator, is_year

_NOUNS = {"decimal": "decimal mark", "date_order": "order of dates", "sql": "query"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`, with `all_text`, which keeps every column as text, and an earlier file's reading."""

    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    decimal: str | None = None
    date_order: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    as_text: tuple[str, ...] = ()
    all_text: bool = False
    like: Reading | None = None
    last_year: int | None = None
    measured: str | None = None  # the column of a numeric target, whose numbers may have a unit
    sql: str | None = None
    header: int | tuple[int, int] | str | None = None  # becomes its first and last line, unless it is None or a bool
    quoting: str | None = None
    known: Callable[[str], Iterable[Any]] | None = None  # blocks of the cells or levels that a column had earlier

    def __post_init__(self) -> None:
        object.__setattr__(self, "kinds", dict(self.kinds))
        object.__setattr__(self, "as_text", (self.as_text,) if isinstance(self.as_text, str) else tuple(self.as_text))
        object.__setattr__(self, "separator", _SEPARATOR_NAMES.get(self.separator or "", self.separator))
        object.__setattr__(self, "header", _header_lines(self.header))
        for name, fits, wanted in (
            ("separator", is_separator, 'one character, such as ";", or "tab"'),
            ("encoding", is_encoding, "one such as utf-8 or cp1252"),
            ("decimal", MARKS.__contains__, '"." or ","'),
            ("sql", lambda given: isinstance(given, str), "the text of a SELECT statement"),
            ("date_order", DATE_ORDERS.__contains__, "dmy, mdy or ymd"),
            ("quoting", QUOTINGS.__contains__, "double, backslash or none"),
        ):
            if (given := getattr(self, name)) is not None and not fits(given):
                raise TableError(
                    f"{given!r} is no {_NOUNS.get(name, name)}.", Remedy("{} must be {}.", Option(name), wanted)
                )
        if self.last_year is not None:
            if not is_year(self.last_year):
                how = Remedy("{} must have four digits, such as 2025.", Option("last_year"))
                raise TableError(f"{self.last_year!r} is no year.", how)
            object.__setattr__(self, "last_year", int(self.last_year))
        check_kinds(self.kinds)

    @property
    def earlier(self) -> Reading:
        """`like`, or a reading that has no answers."""
        return self.like or Reading()

    def keeps_text(self, column: str) -> bool:
        return self.all_text or column in self.as_text or self.kinds.get(column) not in (None, "numeric", "date")


def typed_lines(header: object) -> str | None:
    """A value of `header`, as it is typed."""
    if isinstance(header, tuple):
        return "-".join(map(str, dict.fromkeys(header)))
    return None if header is None else "none" if header is False else str(header)


def _header_lines(given: object) -> tuple[int, int] | bool | None:
    """From `3` or `(1, 3)`, or as typed: `1-3` or `none`."""
    if given is None or isinstance(given, bool):
        return given
    text = "-".join(map(str, given)) if isinstance(given, tuple | list) and len(given) == 2 else str(given).strip()
    if text.lower() == "none":
        return False
    lines = re.fullmatch(r"([0-9]{1,9})(?: *[-\u2013] *([0-9]{1,9}))?", text)
    if not lines or not 1 <= int(lines[1]) <= int(lines[2] or lines[1]):
        raise TableError(
            f"{given!r} is no line or range of lines. They are counted from 1.",
            Remedy("Give {}, {} or {}.", *(Option("header", each) for each in (3, (1, 3), False))),
        )
    return int(lines[1]), int(lines[2] or lines[1])
