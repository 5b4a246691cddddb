"""How the page words a remedy: by its own controls, and never by a flag, an argument or a command."""

from queryforest.errors import Action, Message, Option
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


def worded(message: object) -> str:
    return message.worded(_page_voice) if isinstance(message, Message) else str(message)


def _page_voice(named: Option | Action) -> str | None:
    if isinstance(named, Action) or named.name not in _CONTROLS:
        return None
    chosen = ", ".join(map(str, named.value.values())) if isinstance(named.value, dict) else named.value
    chosen = typed_lines(chosen) if named.name == "header" else chosen
    return f'the field "{_CONTROLS[named.name]}"' + ("" if chosen is None else f' set to "{chosen}"')
