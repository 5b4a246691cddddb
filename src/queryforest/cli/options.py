"""Options that several commands share, so that each is spelt and explained once."""

from pathlib import Path
from typing import Annotated, Any

import typer

from queryforest.errors import QueryForestError


def _reading(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def _learner(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="The learner")


Data = Annotated[Path, typer.Argument(metavar="DATA", help="The table: a CSV, Excel, Parquet or JSON Lines file.")]
Target = Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column that holds the labels.")]
PLOT = typer.Option("--plot", metavar="FILE", help="Draw the curves as .png, .svg or .pdf.")

Separator = Annotated[str | None, _reading("--separator", "CHAR", "What stands between cells, such as ';'.")]
Encoding = Annotated[str | None, _reading("--encoding", "NAME", "The text encoding, such as utf-8 or cp1252.")]
Sheet = Annotated[str | None, _reading("--sheet", "NAME", "The sheet of an Excel workbook.")]
Decimal = Annotated[str | None, _reading("--decimal", "CHAR", "The decimal mark: '.' or ','.")]
DateOrder = Annotated[str | None, _reading("--date-order", "ORDER", "How to read 01/02/2024: dmy, mdy or ymd.")]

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


def parse_kinds(pairs: list[str] | None) -> dict[str, str]:
    """The values of `--kind`, as the library takes them."""
    kinds = {}
    for pair in pairs or ():
        name, _, kind = pair.rpartition("=")
        if not (name.strip() and kind.strip()):
            raise QueryForestError(f'--kind takes NAME=KIND, such as zip=nominal, and was given "{pair}".')
        kinds[name.strip()] = kind.strip()
    return kinds
