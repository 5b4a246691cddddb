"""What queryforest raises and warns with: a cause and, kept apart from it, the remedies.

A remedy names options and actions as Python spells them. Each front gives a `Voice`, which words them as its own
arguments, flags or controls.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """An argument, with the value to give it if the remedy knows one."""

    name: str
    value: Any = None


class Action(NamedTuple):
    """A method of `Project` or a public function, with one of its arguments if the remedy needs one."""

    name: str
    option: Option | None = None


Voice = Callable[[Option | Action], str | None]  # None for what the front does not offer


def python_voice(named: Option | Action) -> str:
    if isinstance(named, Action):
        return f"`{named.name}({python_voice(named.option) if named.option else ''})`"
    literal = partial(json.dumps, ensure_ascii=False) if isinstance(named.value, str | dict | list) else repr
    return f"{named.name}={'' if named.value is None else literal(named.value)}"


class Remedy:
    """A sentence with a `{}` for each of its parts. A user's own text goes in as a part, never into the sentence."""

    def __init__(self, sentence: str, *parts: object) -> None:
        self.sentence, self.parts = sentence, parts

    def worded(self, voice: Voice) -> str | None:
        """None if the front lacks something that it names."""
        parts = [voice(part) if isinstance(part, Option | Action) else str(part) for part in self.parts]
        return None if None in parts else self.sentence.format(*parts)


class CodeRemedy(Remedy):
    """One that takes code or a shell, which the page's users do not have."""


class Message(Exception):
    """Its arguments are the cause, and then remedies. One that every front words alike can be plain text."""

    @property
    def cause(self) -> str:
        return str(self.args[0])

    @classmethod
    def gathered(cls, head: str, faults: Sequence[tuple[str, "Message"]], *last: str) -> Self:
        """One that lists several, each with its place. Equal remedies are given once, after all of them."""
        lines = [f"{place}: {fault.cause}" for place, fault in faults]
        remedies = {str(Message("", each)): each for _, fault in faults for each in fault.args[1:]}
        return cls("\n".join([head, *lines]), *remedies.values(), *last)

    def worded(self, voice: Voice) -> str:
        sentences = [each.worded(voice) if isinstance(each, Remedy) else each for each in self.args]
        return ("\n" if "\n" in self.cause else " ").join(str(each) for each in sentences if each)

    def __str__(self) -> str:
        return self.worded(python_voice)


class QueryForestError(Message, ValueError):
    """Bad input or a request that cannot be met. The call that raised it has changed nothing."""


def invalid_text(error: UnicodeEncodeError, place: str = "") -> str:
    """The cause of an error about text that no file can hold. Python makes such text of bytes that it cannot decode."""
    near = error.object[max(error.start - 30, 0) : error.end + 30]
    return f"{near!r}{place} is not valid text: {error.object[error.start]!r} stands for no character."


class TableError(QueryForestError):
    """A file or frame cannot be read as a table, or does not fit the schema."""


class CellTypeError(TableError, TypeError):
    """A cell is a list or a record. scikit-learn expects a TypeError for that."""


class NestedCells(CellTypeError):
    """A column holds lists or records that are no vectors."""


class NoRows(TableError):
    """A query gives no rows, as it may in a week when there are no new ones."""


class ModelError(QueryForestError):
    """A file cannot be loaded as a model, or a model cannot be saved as one."""


class LabelError(QueryForestError):
    """Labels, or the rows that they are meant for, cannot be accepted."""


class ProjectError(QueryForestError):
    """A project cannot be made, opened or changed as asked."""


class StorageError(ProjectError):
    """The project's files are damaged, locked or on a full disk. The same call may work once that is mended."""


class QueryForestWarning(Message, UserWarning):
    """Something was decided about the input that the user should know of."""
