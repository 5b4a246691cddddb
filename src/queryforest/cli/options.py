"""Options that several commands share, so that each is spelt and explained once."""

import csv
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from queryforest.errors import QueryForestError
from queryforest.reading.read_options import ReadOptions

Command = Callable[..., None]
MODELS = ("auto", "forest", "boosting", "cv")  # Spelt out because importing the models loads Numba.


def _reading(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Reading the file")


def learner_flag(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="The learner")


Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="The table: a CSV, Excel, Parquet or JSON file, or a folder of Parquet files."),
]
Source = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="The table: a CSV, Excel, Parquet or JSON file, or a folder of Parquet files. With --sql, a SQLite "
        "or DuckDB file, or postgresql://USER@HOST/DATABASE.",
    ),
]
Destination = Annotated[
    str,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="A .csv, .tsv, .xlsx, .parquet or .jsonl file. With --table, a database's file or URL.",
    ),
]
Cells = Annotated[bool, typer.Option("--cells", help="Add each row's own columns.")]
Table = Annotated[
    str | None,
    typer.Option(
        "--table", metavar="NAME", help="Write this table of the database that -o names. --force replaces it."
    ),
]
Target = Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column that holds the labels.")]
Task = Annotated[
    str | None,
    typer.Option(
        "--task",
        metavar="NAME",
        help="classification, regression or, in simulate, tags. Default: by the target's cells.",
    ),
]
Classes = Annotated[
    str | None,
    typer.Option("--classes", metavar="A,B", help="The only labels allowed. Default: any, as they are taught."),
]
PLOT = typer.Option("--plot", metavar="FILE", help="Draw the curves as .png, .svg or .pdf.")

_READING = {
    "separator": _reading("--separator", "CHAR", "What stands between cells, such as ';'."),
    "encoding": _reading("--encoding", "NAME", "The text encoding, such as utf-8 or cp1252."),
    "sheet": _reading("--sheet", "NAME", "The sheet of an Excel workbook."),
    "header": _reading("--header", "LINES", "The line of the columns' names, such as 3, or several, such as 1-3."),
    "quoting": _reading("--quoting", "STYLE", "How cells are quoted: double, backslash, or none if quotes are text."),
    "decimal": _reading("--decimal", "CHAR", "The decimal mark: '.' or ','."),
    "date_order": _reading("--date-order", "ORDER", "How to read 01/02/2024: dmy, mdy or ymd."),
    "last_year": _reading("--last-year", "YEAR", "The latest year that two digits stand for. Default: 2068."),
}

Ignore = Annotated[list[str] | None, learner_flag("--ignore", "COLUMN", "A column that is no input. Can be repeated.")]
Kinds = Annotated[
    list[str] | None, learner_flag("--kind", "NAME=KIND", "Set a column's kind, as in zip=nominal. Can be repeated.")
]
TextModel = Annotated[
    str | None,
    learner_flag(
        "--text-model", "NAME", "Learn from what texts mean: default, a Hugging Face model (downloaded) or a folder."
    ),
]
Describe = Annotated[
    list[str] | None, learner_flag("--describe", "CLASS=TEXT", "Say what a class means. Can be repeated.")
]
Goal = Annotated[
    str | None,
    learner_flag(
        "--goal", "MEASURE=LEVEL", "What to reach and prove: accuracy=0.98 for the whole table, or recall=0.9."
    ),
]
Id = Annotated[str | None, learner_flag("--id", "COLUMN", "The column that identifies a row. It is no input.")]
Group = Annotated[
    str | None, learner_flag("--group", "COLUMN", "The column that ties rows together, such as a customer. No input.")
]
Cost = Annotated[str | None, learner_flag("--cost", "COLUMN", "The column with what each row's label costs.")]
MODEL = learner_flag("--model", "NAME", f"The predictor: {', '.join(MODELS)}.")
SEED = learner_flag("--seed", "N", "The same seed gives the same result.")
Model = Annotated[str, MODEL]
Seed = Annotated[int, SEED]
Relearn = Annotated[bool, typer.Option("--relearn", help="Learn the columns' cuts and levels afresh, from all rows.")]
Jobs = Annotated[int | None, typer.Option("--jobs", metavar="N", help="The cores to use. Default: all.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler, whose workers see the files and go through the rows."),
]


def flag_group(name: str, flags: Mapping[str, Any], gather: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator that adds `flags` to a command, and hands it `gather` of their values as its parameter `name`."""
    added = [Parameter(flag, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for flag, kind in flags.items()]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            gathered = gather(**{flag: values.pop(flag) for flag in flags})
            command(**values, **{name: gathered})

        own = [parameter for parameter in signature(command).parameters.values() if parameter.name != name]
        run.__signature__ = signature(command).replace(parameters=own + added)  # type: ignore[attr-defined]
        return run

    return decorate


def _read_options(no_header: bool | None, **flags: Any) -> ReadOptions:
    if no_header and flags["header"] is not None:
        raise QueryForestError("--header and --no-header contradict each other.", "Give one of them.")
    flags["header"] = False if no_header else flags["header"]
    return ReadOptions(**flags)


_FLAGS: dict[str, Any] = {name: Annotated[str | None, flag] for name, flag in _READING.items()}
_FLAGS["no_header"] = Annotated[bool | None, _reading("--no-header", "", "The first line is a row, and has no names.")]
_SQL = Annotated[str | None, _reading("--sql", "QUERY", "The SELECT statement that gives a database's rows.")]
with_reading = flag_group("reading", _FLAGS, _read_options)
with_reading_or_query = flag_group("reading", _FLAGS | {"sql": _SQL}, _read_options)


def reading_flags(reading: ReadOptions) -> dict[str, Any]:
    """The flags' values, as the library's keyword arguments."""
    return {name: getattr(reading, name) for name in (*_READING, "sql")}


def parse_classes(listed: str | None) -> list[Any] | None:
    """The value of `--classes`, which is a line of CSV, so that a class can hold a comma inside quotes."""
    from queryforest.labels.classes import natural

    if listed is None:
        return None
    names = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True), [])
    return natural([name.strip() for name in names if name.strip()])


def parse_goal(text: str | None) -> dict[str, float] | None:
    """`accuracy=0.98`, `accuracy=98%` or `none`."""
    if text is None or text.strip().lower() == "none":
        return None if text is None else {}
    measure, _, level = text.lower().replace(",", ".").partition("=")
    try:
        return {measure.strip(): float(level.strip().replace("%", "e-2").replace(" ", ""))}
    except ValueError:
        raise QueryForestError(f'--goal takes accuracy=0.98, recall=0.9 or none, and was given "{text}".') from None


def split_at_class(pair: str, classes: list[Any], usage: str) -> tuple[str, str]:
    """The two sides of CLASS=VALUE. A class may itself hold an equals sign, as `<=50K` does."""
    from queryforest.labels.classes import label_key

    splits = [(pair[:at].strip(), pair[at + 1 :].strip()) for at, sign in enumerate(pair) if sign == "="]
    if not splits:
        raise QueryForestError(f'{usage}, and was given "{pair}".')
    known = set(map(label_key, classes))
    return min(splits, key=lambda split: (label_key(split[0]) not in known, split[0].endswith(("<", ">"))))


def parse_descriptions(pairs: list[str] | None, classes: list[Any] | None) -> dict[Any, str]:
    """The values of `--describe`, under the spellings of the classes that are known."""
    from queryforest.labels.classes import Classes, natural

    usage, known = '--describe takes CLASS=TEXT, such as "billing=Invoices and refunds"', tuple(classes or ())
    splits = [split_at_class(pair, list(known), usage) for pair in pairs or ()]
    names = Classes(known).spell(natural([name for name, _ in splits]))
    return {name: text for name, (_, text) in zip(names, splits, strict=True)}


def parse_kinds(pairs: list[str] | None) -> dict[str, str]:
    """The values of `--kind`, as the library takes them."""
    kinds = {}
    for pair in pairs or ():
        name, _, kind = pair.rpartition("=")
        if not (name.strip() and kind.strip()):
            raise QueryForestError(f'--kind takes NAME=KIND, such as zip=nominal, and was given "{pair}".')
        kinds[name.strip()] = kind.strip()
    return kinds
