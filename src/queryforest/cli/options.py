"""Options that several commands share, so that each is spelt and explained once."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import queryforest as qf
from queryforest.errors import QueryForestError
from queryforest.table.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl


def _reading(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def _learner(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="The learner")


Data = Annotated[Path, typer.Argument(metavar="DATA", help="The table: a CSV, Excel, Parquet or JSON Lines file.")]
Target = Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column that holds the labels.")]
PLOT = typer.Option("--plot", metavar="FILE", help="Draw the curves as .png, .svg or .pdf.")

_READING = {
    "separator": _reading("--separator", "CHAR", "What stands between cells, such as ';'."),
    "encoding": _reading("--encoding", "NAME", "The text encoding, such as utf-8 or cp1252."),
    "sheet": _reading("--sheet", "NAME", "The sheet of an Excel workbook."),
    "decimal": _reading("--decimal", "CHAR", "The decimal mark: '.' or ','."),
    "date_order": _reading("--date-order", "ORDER", "How to read 01/02/2024: dmy, mdy or ymd."),
}

Ignore = Annotated[list[str] | None, _learner("--ignore", "COLUMN", "A column that is no input. Can be repeated.")]
Kinds = Annotated[
    list[str] | None, _learner("--kind", "NAME=KIND", "Set a column's kind, as in zip=nominal. Can be repeated.")
]
Id = Annotated[str | None, _learner("--id", "COLUMN", "The column that identifies a row. It is no input.")]
Strategies = Annotated[
    list[str] | None, _learner("--strategy", "NAME", "How rows are picked. Can be repeated. Default: sqbf and random.")
]
Model = Annotated[str, _learner("--model", "NAME", "The predictor.")]
Seed = Annotated[int, _learner("--seed", "N", "The same seed gives the same result.")]
Jobs = Annotated[int | None, _learner("--jobs", "N", "The cores to use. Default: all.")]


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags for reading a file. Their values reach it as its parameter `reading`."""

    @wraps(command)
    def run(**values: Any) -> None:
        reading = ReadOptions(**{name: values.pop(name) for name in _READING})
        command(**values, reading=reading)

    own = [parameter for parameter in signature(command).parameters.values() if parameter.name != "reading"]
    flags = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, flag])
        for name, flag in _READING.items()
    ]
    run.__signature__ = signature(command).replace(parameters=own + flags)  # type: ignore[attr-defined]
    return run


def read(data: Path, reading: ReadOptions, kinds: Mapping[str, str], id_column: str | None) -> "pl.DataFrame":
    """The table, with its ids exactly as they are spelt."""
    flags = {name: getattr(reading, name) for name in _READING}
    return qf.read_table(data, **flags, kinds=kinds, as_text=[id_column] if id_column else [])


def parse_kinds(pairs: list[str] | None) -> dict[str, str]:
    """The values of `--kind`, as the library takes them."""
    kinds = {}
    for pair in pairs or ():
        name, _, kind = pair.rpartition("=")
        if not (name.strip() and kind.strip()):
            raise QueryForestError(f'--kind takes NAME=KIND, such as zip=nominal, and was given "{pair}".')
        kinds[name.strip()] = kind.strip()
    return kinds
