"""Signs of work on a terminal or in a notebook. All share one display, since two would draw over each other."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

_CHANGING = threading.Lock()
_shown: list[Any] = []  # the display, while there is one


@contextmanager
def progress_bar(text: str, total: int | None = None, *, wanted: bool = True) -> Iterator[Callable[[int], None]]:
    """Gives the function that advances it. Without a `total` it shows only that work goes on, and for how long."""
    if not wanted or not (console := _console()):
        yield lambda _: None
        return
    with _CHANGING:
        if not _shown:
            _shown.append(_started(console))
        display = _shown[0]
        task = display.add_task(text, total=total)
    try:
        yield partial(display.advance, task)
    finally:
        with _CHANGING:
            display.remove_task(task)
            if not display.tasks:
                _shown.pop().stop()


def _console() -> Any:
    from rich.console import Console

    console = Console(stderr=True)
    return console if console.is_terminal or console.is_jupyter else None


def _started(console: Any) -> Any:
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    display = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    display.start()
    return display
