"""How a table was read from its file."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
QUOTINGS = ("double", "backslash", "none")

HeaderCells = tuple[tuple[str, ...], ...]  # by row


@dataclass(frozen=True)
class Reading:
    """What was decided about a file. A later file takes these answers where its own cells leave a doubt.

    `decimal` and `date_order` stand in for a column that has no answer of its own. `Reading(**vars(reading))` is a
    copy, also by way of JSON.
    """

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    last_year: int | None = field(default=None, kw_only=True)  # that two digits stand for
    decimals: Mapping[str, str] = field(default_factory=dict)  # by column
    date_orders: Mapping[str, str] = field(default_factory=dict)
    quoting: str | None = None
    header: HeaderCells | None = None  # the rows that were given as the header, which may be none
    width: int | None = None  # of a file without a header

    def __post_init__(self) -> None:
        if self.header is not None:
            object.__setattr__(self, "header", tuple(tuple(map(str.strip, row)) for row in self.header))
        if self.quoting not in (None, *QUOTINGS):
            raise ValueError(f"{self.quoting!r} is no quoting")
        if self.encoding is not None and not is_encoding(self.encoding):
            raise ValueError(f"{self.encoding!r} is no encoding")
        if self.separator is not None and not is_separator(self.separator):
            raise ValueError(f"{self.separator!r} is no separator")
        if not {self.decimal, *self.decimals.values()} <= {None, *MARKS}:
            raise ValueError("a decimal mark is unknown")
        if not {self.date_order, *self.date_orders.values()} <= {None, *DATE_ORDERS}:
            raise ValueError("an order of dates is unknown")
        if self.last_year is not None and not (isinstance(self.last_year, int) and is_year(self.last_year)):
            raise ValueError(f"{self.last_year!r} is no year")

    def decimal_of(self, column: str) -> str | None:
        return self.decimals.get(column, self.decimal)

    def date_order_of(self, column: str) -> str | None:
        return self.date_orders.get(column, self.date_order)


def is_separator(given: object) -> bool:
    return isinstance(given, str) and len(given) == 1 and given.isascii() and given not in '"\r\n'


def is_year(given: object) -> bool:
    return re.fullmatch(r"(1[1-9]|[2-9][0-9])[0-9]{2}", str(given).strip()) is not None


def is_encoding(name: str) -> bool:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, TypeError, ValueError):
        return False
    return True
