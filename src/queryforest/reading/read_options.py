"""What the user can say about how a file is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from queryforest.errors import Option, Remedy, TableError
from queryforest.table.kind_names import check_kinds
from queryforest.table.origin import DATE_ORDERS, MARKS, Reading, is_encoding, is_separator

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
    measured: str | None = None  # the column of a numeric target, whose numbers may have a unit
    sql: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "kinds", dict(self.kinds))
        object.__setattr__(self, "as_text", (self.as_text,) if isinstance(self.as_text, str) else tuple(self.as_text))
        object.__setattr__(self, "separator", _SEPARATOR_NAMES.get(self.separator or "", self.separator))
        for name, fits, wanted in (
            ("separator", is_separator, 'one character, such as ";", or "tab"'),
            ("encoding", is_encoding, "one such as utf-8 or cp1252"),
            ("decimal", MARKS.__contains__, '"." or ","'),
            ("sql", lambda given: isinstance(given, str), "the text of a SELECT statement"),
            ("date_order", DATE_ORDERS.__contains__, "dmy, mdy or ymd"),
        ):
            if (given := getattr(self, name)) is not None and not fits(given):
                raise TableError(
                    f"{given!r} is no {_NOUNS.get(name, name)}.", Remedy("{} must be {}.", Option(name), wanted)
                )
        check_kinds(self.kinds)

    @property
    def earlier(self) -> Reading:
        """`like`, or a reading that has no answers."""
        return self.like or Reading()

    def keeps_text(self, column: str) -> bool:
        return self.all_text or column in self.as_text or self.kinds.get(column) not in (None, "numeric", "date")
