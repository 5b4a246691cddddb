"""Numbers as people and spreadsheets spell them."""

import re
from dataclasses import dataclass

import polars as pl

from queryforest.reading.units import MONEY_AFTER, MONEY_BEFORE, split_unit

EXACT_DIGITS = 15  # a longer whole number does not survive a float or a spreadsheet, so it is an id

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_INFINITY = r"(?i:[+-]?inf(?:inity)?)"
_NO_MONEY = rf"{MONEY_BEFORE} *-|- *{MONEY_AFTER}"  # an accountant's zero
_RESPELLINGS = (
    (r"[\u2212\u2012\u2013]", "-"),
    (r"[\u00a0\u202f\u2009]", " "),
    (r"\u2019", "'"),
    (rf"^(?:{_NO_MONEY})$", "0"),
    (rf"^([+(-]?){MONEY_BEFORE} *| *{MONEY_AFTER}(\)?)$", "${1}${2}"),
    (r"([0-9])(?:([.,])|:)(?:--?|\u2014)$", "${1}${2}"),  # no cents
    (r"^\(([0-9.,' ]+%?)\)$|^([0-9.,' ]*[.,][0-9]+)-$", "-${1}${2}"),  # accountants' negatives
    (r" *%$", "e-2"),
)
_PLAIN_CHARACTERS = r"^[0-9.,eE+-]*[0-9.]$"
_SHAPE = re.compile(
    rf"\W*(?:{MONEY_AFTER}\W*)?\d(?:[\W\d]*?\d[eE]|[eE])?[\W\d]*(?:{MONEY_AFTER}\W*)?|{_INFINITY}|{_NO_MONEY}"
)


@dataclass(frozen=True)
class Numbers:
    """A column's cells under either decimal mark, null where a cell is no number under that mark."""

    spelled: pl.Series
    point: pl.Series
    comma: pl.Series

    @property
    def readable(self) -> pl.Series:
        return self.point.is_not_null() | self.comma.is_not_null()

    @property
    def ambiguous(self) -> pl.Series:
        """Cells such as `1,234`, whose value depends on the mark."""
        return (self.point != self.comma).fill_null(False)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves."""
        proofs = {".": (self.point, self.comma), ",": (self.comma, self.point)}
        return {mark for mark, (own, other) in proofs.items() if (own.is_not_null() & other.is_null()).any()}

    def floats(self, mark: str) -> pl.Series:
        """`mark` settles the ambiguous cells."""
        return self.point.fill_null(self.comma) if mark == "." else self.comma.fill_null(self.point)

    def are_whole(self, mark: str) -> bool:
        """Whether every number is written whole, and is short enough to be exact."""
        values = self.floats(mark)
        fraction = self.spelled.str.contains(f"[{mark}eEiI]") | (self.point if mark == "." else self.comma).is_null()
        return not (fraction | (values.abs() >= 10.0**EXACT_DIGITS)).filter(values.is_not_null()).any()


def resembles_number(cell: str) -> bool:
    """A cheap test that every number passes."""
    return len(cell) < 400 and _SHAPE.fullmatch(cell) is not None


def read_numbers(cells: pl.Series) -> Numbers:
    spelled = pl.col("cell")
    if not cells.str.contains(_PLAIN_CHARACTERS).all():
        for pattern, replacement in _RESPELLINGS:
            spelled = spelled.str.replace_all(pattern, replacement)
    frame = cells.to_frame("cell").select(spelled).with_columns(point=_under(".", ","), comma=_under(",", "."))
    return Numbers(*frame.get_columns())


def read_measures(cells: pl.Series) -> Numbers:
    """As `read_numbers`, for cells that have a unit after the number."""
    return read_numbers(pl.Series([cell and split_unit(cell)[0] for cell in cells], dtype=pl.String))


def has_codes(numbers: pl.Series) -> bool:
    """Whether one of these cells would lose something as a number: `007`, `1E5`, a telephone number."""
    code = rf"^(?:0[0-9]+|[0-9]+E[0-9]+|-?[0-9]{{{EXACT_DIGITS + 1},}}|\+[0-9]{{9,}})$"
    return bool(numbers.str.contains(code).any())


def could_be_codes(numbers: pl.Series) -> bool:
    """Whether none of these cells has a fraction, a group mark or a unit."""
    return bool(numbers.str.contains(r"^[+-]?[0-9]+(?:[eE][0-9]+)?$").all())


def _under(mark: str, group: str) -> pl.Expr:
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:[{gap}][0-9]{{3}})+" for gap in (group, " ", "'"))
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    number = rf"^(?:[+-]?(?:(?:[0-9]+|{grouped}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}|{_INFINITY})$"
    cell = pl.col("cell")
    plain = cell.str.replace_many([group, " ", "'", mark], ["", "", "", "."])
    return pl.when(cell.str.contains(number)).then(plain.cast(pl.Float64, strict=False))
