"""What fastexcel does not tell of a sheet: numbers' formats, merged cells, and formulas that have no result.

openpyxl's read-only mode has no merged cells, and makes an object of every cell. Here only the cells of interest are
picked from the XML, so a sheet without any costs one search.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import polars as pl

_CHUNK = 2**22  # bytes
_BUILT_IN = {"11": "0.00E+00", "48": "##0.0E+0", "45": "mm:ss", "46": "[h]:mm:ss", "47": "mm:ss.0"}
_BUILT_IN |= dict.fromkeys(("18", "19", "20", "21"), "h:mm")
_TAG = r"<(?:\w+:)?"
_VALUE = rf"{_TAG}v>([^<]+)"
_FORMULA = rf"{_TAG}c\s[^>]*>\s*{_TAG}f(?:\s[^>]*)?(?:/>|>[^<]*</[\w:]+>)\s*(?:{_VALUE})?"
_NO_CELLS = pl.DataFrame(schema={"row": pl.Int64, "column": pl.Int64, "value": pl.Float64, "format": pl.String})


class Merge(NamedTuple):
    """The first and last row and column, from 0."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class Markup:
    """Cells are given by "row" and "column", from 0."""

    formatted: pl.DataFrame = field(default_factory=_NO_CELLS.clone)  # numbers, with their "value" and "format"
    uncomputed: pl.DataFrame = field(default_factory=_NO_CELLS.clone)
    merges: list[Merge] = field(default_factory=list)

    def from_column(self, first: int) -> "Markup":
        """With the columns counted from this one."""
        shift, inside = pl.col("column") - first, pl.col("column") >= first
        merges = [each._replace(left=each.left - first, right=each.right - first) for each in self.merges]
        formatted, uncomputed = (each.filter(inside).with_columns(shift) for each in (self.formatted, self.uncomputed))
        return Markup(formatted, uncomputed, [each for each in merges if each.left >= 0])


def read_markup(path: Path, sheet: str, matters: Callable[[str], object]) -> Markup | None:
    """Only numbers whose format `matters` are given. None for a workbook that is not xlsx, such as an old one."""
    if not is_zipfile(path):
        return None
    with ZipFile(path) as archive:
        parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        if "xl/workbook.xml" not in parts:
            return None

        def elements(part: str, tag: str) -> list[dict[str, str]]:
            found = ElementTree.fromstring(archive.read(parts[part])).findall(tag) if part in parts else []
            return [{key.rpartition("}")[2]: value for key, value in each.items()} for each in found]

        links = {each["Id"]: each["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*")}
        link = next(each["id"] for each in elements("xl/workbook.xml", "{*}sheets/*") if each["name"] == sheet)
        own = elements("xl/styles.xml", "{*}numFmts/*")
        codes = _BUILT_IN | {each["numFmtId"]: each.get("formatCode", "") for each in own}
        styles = [codes.get(each.get("numFmtId", ""), "") for each in elements("xl/styles.xml", "{*}cellXfs/*")]
        left_to_excel = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in elements("xl/workbook.xml", "{*}calcPr")
        )
        with archive.open(parts["xl/" + links[link].lower().removeprefix("/").removeprefix("xl/")]) as xml:
            return _search(xml, {str(at): code for at, code in enumerate(styles) if matters(code)}, left_to_excel)


def _search(xml: IO[bytes], formats: dict[str, str], left_to_excel: bool) -> Markup:
    styled = rf"{_TAG}c\s[^>]*\bs=\"(?:{'|'.join(formats)})\"[^>]*>\s*(?:{_TAG}f\b[^<]*(?:</[\w:]*f>)?\s*)?{_VALUE}"
    numbers, formulas, merges = [], [], list[Merge]()
    for chunk in _chunks(xml):
        text = pl.Series("xml", [chunk], pl.String)
        numbers.append(_cells(text if formats else text.clear(), styled))
        formulas.append(_cells(text if text.str.contains(r"[<:]f[\s>/]").any() else text.clear(), _FORMULA))
        for first, top, last, bottom in re.findall(r'mergeCell\s+ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"', chunk):
            merges.append(Merge(int(top) - 1, _column(first), int(bottom) - 1, _column(last)))
    code = pl.col("style").replace_strict(formats, default=None, return_dtype=pl.String)
    formatted = pl.concat(numbers).filter(pl.col("type") == "n").with_columns(format=code)
    formatted = formatted.with_columns(pl.col("value").cast(pl.Float64, strict=False)).drop_nulls()
    # An empty text is a result. XlsxWriter puts 0 for every result, and asks Excel to compute them.
    empty = pl.col("value").is_null() & (pl.col("type") != "str")
    stand_in = (pl.col("value") == "0") & (pl.col("type") == "n") & left_to_excel
    uncomputed = pl.concat(formulas).filter(empty | stand_in.all().over("column"))
    return Markup(formatted.join(uncomputed, on=["row", "column"], how="anti"), uncomputed, merges)


def _chunks(xml: IO[bytes]) -> Iterator[str]:
    """Each ends where a row does."""
    held: list[bytes] = []
    while more := xml.read(_CHUNK):
        rows, end, rest = more.rpartition(b"row>")
        if end:
            yield b"".join([*held, rows, end]).decode(errors="replace")
            held.clear()
        held.append(rest)
    yield b"".join(held).decode(errors="replace")


def _cells(text: pl.Series, pattern: str) -> pl.DataFrame:
    def attribute(name: str, value: str) -> pl.Expr:
        return pl.col("xml").str.extract(rf'^[^>]*\s{name}="{value}"')

    found = text.str.extract_all(pattern).explode(empty_as_null=False).to_frame()
    cells = found.select(
        row=attribute("r", "[A-Z]+([0-9]+)").cast(pl.Int64) - 1,
        column=attribute("r", "([A-Z]+)[0-9]+"),
        style=attribute("s", "([0-9]+)"),
        type=attribute("t", r"(\w+)").fill_null("n"),
        value=pl.col("xml").str.extract(_VALUE),
    ).drop_nulls("row")
    columns = {letters: _column(letters) for letters in cells["column"].unique()}
    return cells.with_columns(pl.col("column").replace_strict(columns, default=None, return_dtype=pl.Int64))


def _column(letters: str) -> int:
    return reduce(lambda number, letter: 26 * number + ord(letter) - ord("@"), letters, 0) - 1
