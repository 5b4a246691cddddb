"""What the user can say about how a file is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from queryforest.errors import TableError
from queryforest.table.origin import DATE_ORDERS, MARKS, Reading, is_encoding, is_separator
from queryforest.table.schema import KINDS as KINDS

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

    def __post_init__(self) -> None:
        object.__setattr__(self, "kinds", dict(self.kinds))
        object.__setattr__(self, "as_text", (self.as_text,) if isinstance(self.as_text, str) else tuple(self.as_text))
        if self.separator is not None:
            object.__setattr__(self, "separator", _checked_separator(self.separator))
        if self.encoding is not None and not is_encoding(self.encoding):
            raise TableError(f"encoding= (--encoding) must be one such as utf-8 or cp1252, not {self.encoding!r}.")
        if self.decimal not in (None, *MARKS):
            raise TableError(f'decimal= (--decimal) must be "." or ",", not {self.decimal!r}.')
        if self.date_order not in (None, *DATE_ORDERS):
            raise TableError(f"date_order= (--date-order) must be dmy, mdy or ymd, not {self.date_order!r}.")
        for name, kind in self.kinds.items():
            if kind not in KINDS:
                raise TableError(f'{kind!r}, given for column "{name}", is not a kind ({", ".join(KINDS)}).')

    def keeps_text(self, column: str) -> bool:
        return self.all_text or column in self.as_text or self.kinds.get(column) not in (None, "numeric", "date")


def option(name: str, value: str) -> str:
    """An option as a message names it, for Python and for the command line."""
    typed = value if value.replace("-", "").isalnum() else f'"{value}"'
    return f'{name}="{value}" (--{name.replace("_", "-")} {typed})'


def kind_option(column: str, kind: str) -> str:
    return f'kinds={{"{column}": "{kind}"}} (--kind "{column}={kind}")'


def _checked_separator(given: str) -> str:
    separator = _SEPARATOR_NAMES.get(given, given)
    if not is_separator(separator):
        raise TableError(f'separator= (--separator) must be one character, such as ";", or "tab", not {given!r}.')
    return separator
