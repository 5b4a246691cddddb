"""Decide for each column of text whether it holds numbers, dates or neither."""

from dataclasses import dataclass

import polars as pl

from queryforest.errors import TableError
from queryforest.table.dates import narrowed, read_date_numbers, read_dates, resembles_date
from queryforest.table.layout import Grid
from queryforest.table.numbers import Numbers, are_codes, read_numbers, resembles_number
from queryforest.table.options import ReadOptions, kind_option, option

# In lower case. These mean "missing" among numbers and dates only: among categories they can be levels.
MISSING = frozenset(
    {"na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "\\n", "?", ".", "-", "--", "\u2013", "\u2014"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
_GLANCE = 60  # cells looked at before a column is parsed in full
_STRAY_SHARE = 0.1
_FEW_LEVELS = 10


@dataclass(frozen=True)
class Note:
    """What was decided about a column, and the option that changes it."""

    decision: str
    option: str


@dataclass(frozen=True)
class Column:
    values: pl.Series
    note: Note
    warning: str | None = None


def decide_columns(grid: Grid, options: ReadOptions) -> list[Column]:
    """Numbers are finished last, since one column's decimal mark can settle another's."""
    drafts = [_draft(cells, grid, options) for cells in grid.cells]
    marks = {mark for draft in drafts if isinstance(draft, _Undecided) for mark in draft.marks}
    if any(dtype.is_float() for dtype in grid.cells.dtypes):
        marks.add(".")
    return [draft if isinstance(draft, Column) else _numbers(draft, marks, grid, options) for draft in drafts]


@dataclass(frozen=True)
class _Undecided:
    """A number column whose decimal mark is still open."""

    cells: pl.Series
    numbers: Numbers
    marks: set[str]


def _draft(cells: pl.Series, grid: Grid, options: ReadOptions) -> Column | _Undecided:
    name, kind = cells.name, options.kinds.get(cells.name)
    if options.keeps_text(name):
        kept = _as_text(cells, grid)
        exact = options.all_text or name in options.as_text
        return Column(kept if exact else _plain_spaces(kept), Note("text, as asked", kind_option(name, "numeric")))
    if kind is None and isinstance(cells.dtype, pl.Categorical | pl.Enum):
        return Column(_as_text(cells, grid), Note("text, stored as categories", kind_option(name, "numeric")))
    if cells.dtype != pl.String:
        fits = cells.dtype.is_temporal() if kind == "date" else cells.dtype.is_numeric() or cells.dtype == pl.Boolean
        if kind is None or fits:
            return Column(cells, Note(_typed_decision(cells), kind_option(name, "nominal")))
        cells = _as_text(cells, grid)
    text = Column(_plain_spaces(cells), Note("text", kind_option(name, "numeric")))
    likely = kind or _glance(cells)
    if likely is None:
        return text
    filled = cells.set(cells.str.to_lowercase().is_in(MISSING).fill_null(False), None)
    if likely == "date":
        return _dates(filled, grid, options) or text
    numbers = read_numbers(filled)
    if kind is None and are_codes(filled.filter(numbers.readable)):
        return Column(cells, Note("text, since ids such as 007 or 1E5 would change as numbers", text.note.option))
    if kind is None and not _mostly_numbers(filled, numbers.readable):
        return text
    _require_some(filled, numbers.readable, "number", grid)
    return _Undecided(filled, numbers, numbers.marks)


def _plain_spaces(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all("\u00a0", " ", literal=True)


def _typed_decision(cells: pl.Series) -> str:
    if cells.dtype.is_numeric():
        return "whole numbers" if cells.dtype.is_integer() else "numbers"
    return f"{cells.dtype.base_type()}, as the file stores it"


def _as_text(cells: pl.Series, grid: Grid) -> pl.Series:
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise TableError(f'{grid.file}: column "{cells.name}" holds {cells.dtype}, which is not text.') from None


def _glance(cells: pl.Series) -> str | None:
    """The kind worth trying, judged from cells spread over the column."""
    filled = cells.drop_nulls()
    seen = [c for c in filled.gather_every(len(filled) // _GLANCE + 1).to_list() if c.lower() not in MISSING]
    if not seen:
        rest = filled.filter(~filled.str.to_lowercase().is_in(MISSING))
        return _glance(rest) if len(rest) else None
    if 2 * sum(map(resembles_date, seen)) > len(seen):
        return "date"
    return "numeric" if 2 * sum(map(resembles_number, seen)) > len(seen) else None


def _few(strays: int, readable: int) -> bool:
    return readable > 0 and (strays <= _STRAY_SHARE * (strays + readable) or (strays <= 3 and readable >= 3 * strays))


def _mostly_numbers(filled: pl.Series, readable: pl.Series) -> bool:
    strays, numbers = filled.filter(~readable).drop_nulls(), filled.filter(readable)
    if not _few(len(strays), len(numbers)):
        return False
    if strays.is_empty():
        return True
    if numbers.str.contains(r"^[0-9]+$").all() and strays.str.contains(r"^[A-Za-z_-]+[0-9][\w-]*$").all():
        return False  # ids such as 5361 and C5362
    # Among a few levels, such as 1, 2, 3 and "4+", a range or a frequent word is one more level.
    level_like = len(strays) > _FEW_LEVELS or strays.str.contains(r"[0-9]").all()
    return not (level_like and numbers.n_unique() <= min(_FEW_LEVELS, len(numbers) // 2))


def _require_some(filled: pl.Series, readable: pl.Series, what: str, grid: Grid) -> None:
    if filled.count() and not readable.any():
        row = _first(filled.is_not_null())
        raise TableError(
            f'{grid.place(row)}: "{filled[row][:40]}" is no {what}, nor is any other cell of column "{filled.name}". '
            f"Give {kind_option(filled.name, 'nominal')} or leave its kind open."
        )


def _numbers(draft: _Undecided, file_marks: set[str], grid: Grid, options: ReadOptions) -> Column:
    name, warning = draft.cells.name, None
    mark = _own_mark(draft, grid, options)
    if mark is None:
        row = _first(draft.numbers.ambiguous)
        cell = draft.cells[row]
        mark = None if draft.marks else _file_mark(cell, file_marks, grid.separator)
        if mark is None:
            raise TableError(
                f'{grid.place(row)}: "{cell}" in column "{name}" is {draft.numbers.point[row]:.10g} with a decimal '
                f"point and {draft.numbers.comma[row]:.10g} with a decimal comma. "
                f"Give {option('decimal', '.')} or {option('decimal', ',')}."
            )
        if mark not in cell:
            warning = (
                f'{grid.place(row)}: "{cell}" in column "{name}" was read as {draft.numbers.comma[row]:.10g}, since '
                f"other columns have a decimal comma. If that is wrong, give {option('decimal', '.')}."
            )
    values = draft.numbers.values(mark).alias(name)
    decision = _typed_decision(values) + (", with a decimal comma" if mark == "," and values.dtype.is_float() else "")
    open_mark = draft.numbers.ambiguous.any() and len(draft.marks) != 1
    change = option("decimal", "," if mark == "." else ".") if open_mark else kind_option(name, "nominal")
    warnings = [warning, _stray_warning(draft.cells, values, "number", grid), _currency_warning(draft.cells, grid)]
    return Column(values, Note(decision, change), " ".join(filter(None, warnings)) or None)


def _own_mark(draft: _Undecided, grid: Grid, options: ReadOptions) -> str | None:
    if len(draft.marks) == 1 and draft.cells.name not in grid.pointed:
        return next(iter(draft.marks))
    if draft.cells.name in grid.pointed or not draft.numbers.ambiguous.any():
        return "."
    return options.decimal


def _file_mark(cell: str, marks: set[str], separator: str | None) -> str | None:
    """What the rest of the file says about a column in which only cells like `1.234` or `1,234` occur."""
    if marks == {","} and separator != ",":
        return ","
    if "." in cell and "," not in marks and (marks or separator != ";"):
        return "."
    return None


def _currency_warning(cells: pl.Series, grid: Grid) -> str | None:
    signs = cells.filter(cells.str.contains(r"\p{Sc}")).str.extract(r"(\p{Sc})").unique().sort()
    if len(signs) < 2:
        return None
    return f'{grid.file}: column "{cells.name}" mixes currencies ({", ".join(signs)}), which were not converted.'


def _dates(filled: pl.Series, grid: Grid, options: ReadOptions) -> Column | None:
    name, forced = filled.name, filled.name in options.kinds
    distinct = filled.drop_nulls().unique(maintain_order=True)
    if distinct.is_empty():
        return Column(filled.cast(pl.Date), Note("dates, all missing", kind_option(name, "nominal")))
    readings = read_dates(distinct, options.date_order)
    if forced:
        numbered = read_date_numbers(distinct)
        readings = {order: moments.fill_null(numbered) for order, moments in readings.items()}
    positions = filled.replace_strict(distinct, pl.int_range(len(distinct), eager=True), return_dtype=pl.Int64)
    readings = {order: moments.gather(positions).alias(name) for order, moments in readings.items()}
    readable = pl.DataFrame(readings).select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    count = int(readable.sum())
    if not forced and not _few(filled.count() - count, count):
        return None
    _require_some(filled, readable, "date", grid)
    order = _date_order(filled, readings, count, grid, options)
    values = narrowed(readings[order])
    decision = "dates" if values.dtype == pl.Date else "dates and times"
    if not readings["dmy"].equals(readings["mdy"]):
        decision += {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first"}[order]
    return Column(values, Note(decision, kind_option(name, "nominal")), _stray_warning(filled, values, "date", grid))


def _date_order(filled: pl.Series, readings: dict[str, pl.Series], dates: int, grid: Grid, options: ReadOptions) -> str:
    """The one order that reads every date, or the user's where the column does not tell."""
    whole = [order for order, moments in readings.items() if moments.count() == dates]
    if whole and all(readings[order].equals(readings[whole[0]]) for order in whole):
        return whole[0]
    orders = whole or list(readings)
    if options.date_order in orders:
        return options.date_order
    differs = pl.any_horizontal(pl.col(orders).ne_missing(pl.col(orders[0])))
    row = _first(pl.DataFrame(readings).select(differs).to_series())
    cause = "day and month cannot be told apart" if whole else "the dates do not agree on the order of day and month"
    raise TableError(
        f'{grid.place(row)}: in column "{filled.name}" {cause} ("{filled[row]}"). '
        f"Give {' or '.join(option('date_order', order) for order in orders)}."
    )


def _stray_warning(filled: pl.Series, values: pl.Series, what: str, grid: Grid) -> str | None:
    count = filled.count() - values.count()
    if count == 0:
        return None
    stray = filled.is_not_null() & values.is_null()
    shown = ", ".join(f'"{cell[:40]}"' for cell in filled.filter(stray).unique(maintain_order=True).head(5))
    cells = f'1 cell of column "{filled.name}" is' if count == 1 else f'{count:,} cells of column "{filled.name}" are'
    return (
        f"{grid.place(_first(stray))}: {cells} no {what} and read as missing: {shown}. "
        f"To keep the column as text, give {kind_option(filled.name, 'nominal')}."
    )


def _first(rows: pl.Series) -> int:
    return int(rows.arg_true()[0])
