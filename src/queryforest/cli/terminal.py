"""Results go to standard output and all else to standard error. Text from a user's file stays text."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def show(result: str = "") -> None:
    print(_printable(result))


def tell(message: str) -> None:
    print(_printable(message), file=sys.stderr)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = ()) -> None:
    """The first column, and those at the places `left`, are set flush left."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(Text(_printable(name)), justify="left" if place in (0, *left) else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1_000).print(table)


def _printable(text: str) -> str:
    """Spell out what a terminal would obey, or what its encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    harmless = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    return harmless.encode(encoding, "backslashreplace").decode(encoding)
