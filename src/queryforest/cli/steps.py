"""What the commands on a project share: its argument, a sign of work, and the command to run next."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from queryforest.cli.terminal import tell
from queryforest.errors import QueryForestError

Folder = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
OUTPUT = typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet or .jsonl file.")
Output = Annotated[Path, OUTPUT]
Force = Annotated[bool, typer.Option("--force", help="Write over a file that is no earlier output.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def command(*words: object) -> str:
    """A command that can be pasted into a shell."""
    spelt = (f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word) for word in words)
    return shlex.join(["queryforest", *spelt])


def unused(stem: str, ending: str) -> str:
    """A file name that is free in the working folder."""
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{ending}" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def check_replaceable(output: Path, force: bool, is_earlier_output: Callable[[], object]) -> None:
    """Without a project to remember what was written, only its content shows that a file can be given up."""
    if force or not output.exists() or not output.stat().st_size:
        return
    with suppress(QueryForestError):
        if is_earlier_output():
            return
    raise QueryForestError(f"{output} exists. Choose another path, or give --force to write over it.")


def tell_next(folder: Path, status: Mapping[str, Any]) -> None:
    """End a command with the job's hints and its next step."""
    for hint in status["hints"]:
        tell(hint)
    if status["next"] == "teach" and (file := _batch_file(folder, [each["number"] for each in status["batches"]])):
        if file.suffix.lower() == ".json":
            tell(f"Next, once {file} is labelled in Label Studio: {command('teach', folder, 'EXPORT.json')}")
        else:
            tell(f"Next, once it is filled in: {command('teach', folder, file)}")
    elif status["next"] == "teach":
        tell(f"Next, with the name of a batch that is filled in: {command('teach', folder, 'FILE')}")
    elif status["next"] == "query":
        tell(f"Next: {command('query', folder, '-n', 20, '-o', unused('batch', '.csv'))}")
    else:
        tell(f"Next: {command('predict', folder, '-o', unused('predictions', '.csv'))}")


def _batch_file(folder: Path, numbers: list[int]) -> Path | None:
    """Where the latest of these batches was written, if that is near by. A project keeps only hashes of paths."""
    from queryforest.project.db import files
    from queryforest.project.db.database import Database

    near = [path for place in (Path(), folder) for path in place.glob("*.*") if os.path.isfile(path)]
    with Database.open(folder.expanduser().absolute()).read() as db:
        found = (path for number in numbers[::-1] for path in near if files.has_path(db, files.of_batch(number), path))
        return next(found, None)


@contextmanager
def working(text: str) -> Iterator[None]:
    """On a terminal, show what is being done and for how long."""
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    if not sys.stderr.isatty():
        yield
        return
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        progress.add_task(text, total=None)
        yield
