"""How the page words a remedy: by its own controls, and never by a flag, an argument or a command."""

import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from queryforest.errors import Action, CodeRemedy, Message, Option, QueryForestError, QueryForestWarning
from queryforest.labels.classes import Classes
from queryforest.reading.read_options import typed_lines
from queryforest.strategies import BY_NAME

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
    "group_column": "Rows belong together by",
    "cost_column": "A label's cost is in",
    "goal": "Goal",
    "strategy": "Rows are chosen by",
    "text_model": "Text model",
    "rename": "Name",
}
_UNSPOKEN = ("goal", "classes", "rename")  # Their values are examples of Python.
_PLACES = {
    "add": '"More rows" in Settings',
    "hints": '"Hints" in Settings',
    "history": "History",
    "query": 'the tab "Label"',
}
_STRATEGIES = {
    "auto": ("The best mix", "Doubtful rows that are typical of many others. It suits most tables."),
    "rare": ("Search for a rare class", "The rows that are likeliest to be of one class, to find as many as possible."),
    "random": ("Chance", "Every row is as likely as any other."),
    "sqbf": ("Disagreement, with chance", "Rows on which several models disagree come up more often."),
    "density": ("Disagreement, in crowds", "Rows on which several models disagree, and that many others resemble."),
    "qbc": ("Disagreement alone", "The rows on which several models disagree most."),
    "uncertainty": ("Least sure", "The rows that the model is least sure of."),
    "margin": ("Closest call", "The rows on which the model is most torn between answers."),
    "power": ("Closest call, with chance", "Rows on which the model is torn between answers come up more often."),
    "entropy": ("Most open", "The rows for which the widest range of answers seems possible."),
}
_CHOICES = {
    "task": {"classification": "A class", "regression": "A number", "tags": "Any number of tags"},
    "decimal": {".": "Point", ",": "Comma"},
    "date_order": {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"},
    "kinds": {"numeric": "Numbers", "nominal": "Categories", "date": "Dates", "text": "Text"},
    "strategy": {name: title for name, (title, _) in _STRATEGIES.items()},
    "text_model": {"default": "English"},
}
_TYPED = _CONTROLS | {
    "person": "Your name",
    "label": "The label",
    "note": "The note",
    "target": "Target",
    "search": "The search",
    "condition": "The condition",
    "name": "The name",
    "description": "The description",
    "lines": "Classes",
}
_OF_TYPING = ("string_too_long", "too_long", "value_error", "int_parsing", "int_from_float")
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
    if not isinstance(message, Message):
        return str(message)
    return Message(*(each for each in message.args if not isinstance(each, CodeRemedy))).worded(page_voice)


def page_voice(named: Option | Action) -> str | None:
    if isinstance(named, Action):
        if named.name == "configure" and named.option:
            return (control := page_voice(named.option)) and f"{control} in Settings"
        return _PLACES.get(named.name)
    if named.name == "ignore":
        return 'its box under "Use"'
    if named.name not in _CONTROLS or (named.name == "text_model" and named.value not in (None, "default")):
        return None
    field, values = f'the field "{_CONTROLS[named.name]}"', named.value
    if named.name == "header" and values is not None:
        return f'{field} set to "{typed_lines(values)}"'
    if values is None or named.name in _UNSPOKEN:
        return field
    titles = _CHOICES.get(named.name, {})
    chosen = [titles.get(each, str(each)) for each in (values.values() if isinstance(values, dict) else [values])]
    return f'{field} set to "{", ".join(chosen)}"'


def worded_fault(fault: Mapping[str, Any]) -> str:
    """What is wrong with a request. Where a person's typing can be the cause, it names what they typed."""
    last = next((each for each in reversed(fault["loc"]) if each in _TYPED), None)
    if last is None or fault["type"] not in _OF_TYPING:
        return f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}."
    cause = re.sub("^(String|Input|List)", "it", fault["msg"].removeprefix("Value error, "))
    return f"{_TYPED[last]}: {cause.removesuffix('.')}."


def strategies_for(regression: bool, classes: Classes) -> dict[str, tuple[str, str]]:
    """Those that can serve the job."""
    serving = {}
    for name, words in _STRATEGIES.items():
        with suppress(QueryForestError):
            BY_NAME[name]().check(regression, classes)
            serving[name] = words
    return serving
