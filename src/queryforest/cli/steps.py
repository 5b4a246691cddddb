"""What the commands on a project share: its argument, a sign of work, its counts, and the command to run next."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from queryforest.cli.model_from import repeated
from queryforest.cli.terminal import show, tell
from queryforest.progress_bar import progress_bar
from queryforest.wording import counted, shell_quoted

Folder = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
OUTPUT = typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet or .jsonl file.")
Output = Annotated[Path, OUTPUT]
Force = Annotated[bool, typer.Option("--force", help="Write over a file that is no earlier output.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def command(*words: object) -> str:
    """A command that can be pasted into a shell."""
    spelt = (f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word) for word in words)
    return " ".join(map(shell_quoted, ["queryforest", *spelt, *repeated(str(words[0]))]))


def unused(stem: str, ending: str) -> str:
    """A file name that is free in the working folder."""
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{ending}" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def show_counts(status: Mapping[str, Any]) -> None:
    counts = ", ".join(f"{status[name]:,} {name}" for name in ("labelled", "pending", "skipped"))
    show(f"{counted(status['rows'], 'row')}: {counts}")


def tell_next(folder: Path, status: Mapping[str, Any]) -> None:
    """End a command with the job's hints and its next step."""
    for hint in status["hints"]:
        tell(hint)
    if status["goal"]:
        tell(status["goal"]["headline"])
    step = status["step"]
    output = ["-o", unused(*os.path.splitext(step["output"]))] if step["output"] else []
    tell(f"Next, {step['text']}: {command(step['command'], folder, *step['arguments'], *output)}")


def tell_of_accents(written: object) -> None:
    """After writing a file that programs read, and that therefore has no byte order mark."""
    from queryforest.table.writing import needs_mark

    if isinstance(written, Path) and written.is_file() and needs_mark(written):
        tell(f"Excel would garble the accents in {written}. For Excel, write {written.with_suffix('.xlsx')} instead.")


@contextmanager
def working(text: str) -> Iterator[None]:
    """On a terminal, show what is being done and for how long. What a user's estimator prints is not the result."""
    with progress_bar(text, wanted=sys.stderr.isatty()), redirect_stdout(sys.stderr):
        yield
