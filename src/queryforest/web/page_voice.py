"""How the page words a remedy: by its own controls, and never by a flag, an argument or a command."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from queryforest.errors import Action, Message, Option, QueryForestWarning
from queryforest.reading.read_options import typed_lines

_CONTROLS = {
    "separator": "Separator",
    "decimal": "Decimal mark",
    "date_order": "Dates",
    "last_year": "Two-digit years end in",
    "encoding": "Encoding",
    "sheet": "Sheet",
    "header": "Header lines",
    "quoting": "Quotes",
    "kinds": "Kind",
    "classes": "Classes",
    "task": "Each label is",
    "id_column": "Rows are named by",
}
_NOTING = threading.RLock()  # The filters of warnings belong to the whole process.


@contextmanager
def noting() -> Iterator[list[str]]:
    """What this thread warns of, each once and in the page's words. Other threads' warnings go their usual way."""
    notes: list[str] = []
    with _NOTING, warnings.catch_warnings(action="always", category=QueryForestWarning):
        thread, show = threading.get_ident(), warnings.showwarning

        def note(message: Warning | str, *place: Any, **more: Any) -> None:
            if threading.get_ident() != thread or not isinstance(message, QueryForestWarning):
                show(message, *place, **more)
            elif worded(message) not in notes:
                notes.append(worded(message))

        warnings.showwarning = note
        yield notes


def worded(message: object) -> str:
    return message.worded(_page_voice) if isinstance(message, Message) else str(message)


def _page_voice(named: Option | Action) -> str | None:
    if isinstance(named, Action) or named.name not in _CONTROLS:
        return None
    chosen = ", ".join(map(str, named.value.values())) if isinstance(named.value, dict) else named.value
    chosen = typed_lines(chosen) if named.name == "header" else chosen
    return f'the field "{_CONTROLS[named.name]}"' + ("" if chosen is None else f' set to "{chosen}"')
