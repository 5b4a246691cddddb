"""A column of a sheet as text that says what its user sees."""

import re
from dataclasses import dataclass

import polars as pl

from queryforest.reading.clocks import DAY, clock_texts
from queryforest.reading.numbers import EXACT_DIGITS, read_numbers
from queryforest.reading.read_options import ReadOptions

_LITERAL = r'"[^"]*"|\\.'
_LOOKS = r"\[(?![hms]+\]|[<>=])[^\]]*\]|[_*]."  # colours, locales and spacing
_FIRST_DATE = 10_000  # A later day that shows only its time of day is still a moment, and no length of time.
_ID_DIGITS = 12  # A measurement is seldom known to more.


@dataclass(frozen=True)
class Spelled:
    cells: pl.Series
    pointed: bool  # Its numbers were spelled with a point, and none of its text leaves a doubt.
    clock: pl.DataType | None  # what its times become


def meaning(code: str) -> str | None:
    """What a number's format makes of it: "padded", "scientific", a "time" of day or a "length" of time."""
    bare = re.sub(_LITERAL, "-", _first_section(code)).lower()
    if re.fullmatch(r"00|[-( /]*(?:0[-() /]*){2,}0", bare):
        return "padded"
    if re.search(r"0e[+-]0", bare):
        return "scientific"
    bare = re.sub("am/pm|a/p", "", bare)
    if re.search("[hs]|\\[m", bare) and not re.search("[a-gi-ln-rt-z]", bare):
        return "time" if "h" in bare and "[" not in bare else "length"
    return None


def spell(
    name: str, texts: pl.Series, numbers: pl.Series, formatted: pl.DataFrame | None, options: ReadOptions
) -> Spelled:
    """`numbers` has the cells that are stored as such, and `formatted` the "row", "value" and "format" of some."""
    meanings, shown = set[str | None](), list[tuple[pl.Series, pl.Series]]()
    for (code,), cells in () if formatted is None else formatted.group_by("format"):
        kind, value = meaning(code), pl.col("value")
        if kind == "padded" and _takes_zeros(name, code, options):
            cells = cells.filter(value == value.floor(), value >= 0, value < 10.0**EXACT_DIGITS)
            shown.append((cells["row"], _padded(cells["value"].cast(pl.Int64).cast(pl.String), code)))
        elif kind in ("time", "length") and not _were_dates(name, options):
            if (cells := cells.filter((value < _FIRST_DATE) | (kind == "length"))).is_empty():
                continue
            shown.append((cells["row"], clock_texts(cells["value"] * DAY)))
            kind = kind if cells["value"].is_between(0, 1 - 1e-8).all() else "length"
        meanings.add(kind)
    large = numbers.abs() >= 10.0**EXACT_DIGITS
    respelt = numbers != numbers.floor()
    # Long whole numbers keep their digits where they are ids, and are then taken for text.
    if large.any() and not options.keeps_text(name) and ("scientific" in meanings or not _are_ids(texts, numbers)):
        respelt |= large
        texts = numbers.cast(pl.String).zip_with(respelt.fill_null(False), texts).alias(texts.name)
    pointed = respelt.any()
    if pointed and texts.count() > numbers.count() and _leaves_doubt(name, texts, numbers, options):
        texts, pointed = (
            _without_mark(numbers.cast(pl.String)).zip_with(respelt.fill_null(False), texts).alias(texts.name),
            False,
        )
    for rows, cells_shown in shown:
        texts = texts.scatter(rows, cells_shown)
    clock = pl.Float64() if "length" in meanings else pl.Time() if "time" in meanings else None
    return Spelled(texts, pointed, clock)


def _first_section(code: str) -> str:
    code = re.sub(rf"({_LITERAL})|{_LOOKS}", lambda found: found[1] or "", code)
    return re.sub(rf"({_LITERAL})|;.*", lambda found: found[1] or "", code)


def _padded(digits: pl.Series, code: str) -> pl.Series:
    """The format's zeros are filled from the right, and the first takes all digits that are left."""
    tokens = re.findall(rf"{_LITERAL}|.", _first_section(code))
    left = width = tokens.count("0")
    filled, parts = pl.first().str.zfill(width), []
    for token in tokens:
        if token == "0":
            parts.append(filled.str.head(1 - width) if left == width else filled.str.slice(-left, 1))
            left -= 1
        else:
            parts.append(pl.lit(token.removeprefix("\\").strip('"')))
    return digits.to_frame().select(pl.concat_str(parts)).to_series()


def _takes_zeros(name: str, code: str, options: ReadOptions) -> bool:
    """Not if the earlier rows have these numbers bare, since ids and levels must go on matching."""
    if options.kinds.get(name) in ("numeric", "date") and name not in options.as_text and not options.all_text:
        return False
    bare = False
    for cells in options.known(name) if options.known else ():
        texts = pl.Series(cells).cast(pl.String)
        digits = texts.filter(texts.str.contains("^[0-9]+$"))
        if digits.str.contains("^0.").any():
            return True
        bare = bare or (digits != _padded(digits, code)).any()
    return not bare


def _were_dates(name: str, options: ReadOptions) -> bool:
    """Projects and models of the first release hold a length of over a day as a date in 1900."""
    known = options.known(name) if options.known and name in options.kinds else ()
    dated = (pl.Series(cells).cast(pl.String).str.starts_with("1900-").any() for cells in known)
    return options.kinds.get(name) == "date" or any(dated)


def _are_ids(texts: pl.Series, numbers: pl.Series) -> bool:
    digits = texts.filter(numbers.is_not_null())
    lengths, precise = digits.str.len_bytes(), numbers.cast(pl.String).str.contains(f"[0-9]{{{_ID_DIGITS}}}[1-9]")
    return lengths.n_unique() == 1 and precise.any()


def _leaves_doubt(name: str, texts: pl.Series, numbers: pl.Series, options: ReadOptions) -> bool:
    """Whether, in a column of numbers, a cell of text such as `1.250` needs a decimal mark to be chosen."""
    typed = texts.filter(numbers.is_null()).drop_nulls()
    if options.keeps_text(name) or options.decimal == "." or not typed.str.contains("[0-9][.,][0-9]{3}").any():
        return False
    read = read_numbers(typed)
    return read.ambiguous.any() and (name in options.kinds or 4 * (~read.readable).sum() <= texts.count())


def _without_mark(floats: pl.Series) -> pl.Series:
    """12.5 as `125e-1`, which is the same under either decimal mark, and so has no say in the choice."""
    parts = floats.str.extract_groups(r"^(?P<whole>[^.e]+)\.?(?P<rest>[0-9]*)(?:e(?P<power>.+))?$").struct.unnest()
    power = pl.col("power").cast(pl.Int64).fill_null(0) - pl.col("rest").str.len_bytes().cast(pl.Int64)
    return parts.select(pl.format("{}{}e{}", "whole", "rest", power)).to_series()
