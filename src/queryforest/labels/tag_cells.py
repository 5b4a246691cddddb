"""How the text of a cell falls into tags. People and programs write a list in many ways."""

import json
import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from queryforest.errors import LabelError, Option, QueryForestWarning, Remedy
from queryforest.table.values import level_key, spelling

TAG_MARK = ";"
NO_TAG = "none"  # An empty cell means "not yet".
HOW_TO_TAG = (
    f'Put "{TAG_MARK}" between a row\'s tags, and write "{NO_TAG}" if it has no tag. An empty cell is not yet labelled.'
)
SEVERAL = Remedy("If a row can have several classes, use {}.", Option("task", "tags"))
_FLAGS = frozenset({"0", "1", "true", "false"})
_MARKS = re.compile("[;|\n\r\t\N{FULLWIDTH SEMICOLON}]")
_COMMAS = re.compile("[,\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")
_JOINTS = re.compile(r"\band\b|[\s/+&:.]")
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,;][^,;]*)""")
_LIST = re.compile(
    r"""\[(.*)\]|(?:frozenset\()?\{(.*)\}\)?|\w*\((\s*['"].*)\)|(?:\w*set)?\(\)|(['"].*['"])""", re.DOTALL
)


@dataclass(frozen=True)
class Splitter:
    """For the cells of one column, which settle for each other what a comma is."""

    known: Collection[str]  # the keys of the job's tags
    seen: Collection[str]  # those, and the keys of what stands alone in some cell
    commas: bool  # The column parts its tags with commas throughout.

    @classmethod
    def of(cls, texts: Collection[str], names: Iterable[object]) -> "Splitter":
        known = set(map(level_key, names))
        pieces = {piece for text in texts for piece in _pieces(text, known)}
        joined = [parts for piece in pieces if level_key(piece) not in known and len(parts := _cut(_COMMAS, piece)) > 1]
        seen = known | {level_key(piece) for piece in pieces if not _COMMAS.search(piece)}
        telling = sum(any(level_key(part) in seen for part in parts) for parts in joined)
        return cls(known, seen, telling > max(2, len(joined) / 2) and not any(map(_MARKS.search, texts)))

    def split(self, text: str, alone: Remedy | str | None, *, literal: bool = False, doubts: bool = False) -> list[str]:
        """The tags in a cell, or an error with the remedy `alone` where a new tag may as well be several.

        `literal` takes such a one as it is, and `doubts` also suspects known tags that are joined in other ways.
        """
        if level_key(text) not in self.known and (items := _items(text)) is not None:
            if (len(items) > 2 and {*items} <= _FLAGS) or (len(items) == 2 and items[0] == items[1] in _FLAGS):
                raise LabelError(f'"{text:.60}" has a 0 or 1 for each tag.', "Write the tags' names instead.")
            return items
        tags = []
        for piece in _pieces(text, self.known):
            parts = [piece] if level_key(piece) in self.known else _cut(_COMMAS, piece)
            seen = [level_key(part) in self.seen for part in parts]
            if len(parts) > 1 and not (self.commas or all(seen)):
                if not literal or any(seen):
                    raise _unclear(piece, None if literal else alone)
                parts = [piece]
            elif doubts and level_key(piece) not in self.known and _joins(_JOINTS, piece, self.seen):
                raise _unclear(piece, alone)
            tags += parts
        if not tags:
            raise LabelError(f'"{text:.60}" names no tag.', HOW_TO_TAG)
        return tags


def first_list(new: Iterable[object], names: Iterable[object]) -> str | None:
    """For a job with one class a row: the first of its `new` classes that looks like several."""
    if not (texts := [name for name in new if isinstance(name, str)]):
        return None
    keys = {level_key(name) for name in names if not str(name).strip().isdecimal()}  # 1,2 can be a number.
    for text in texts:
        several = _cut(re.compile(TAG_MARK), text)[1:] or (re.match(r"""\[\s*['"]""", text) and _items(text))
        if several or _joins(_MARKS, text, keys) or _joins(_COMMAS, text, keys):
            return text
    return None


def warn_of_lists(new: Iterable[object], names: Iterable[object]) -> None:
    if text := first_list(new, names):
        cause = f'"{text:.60}" looks like a list, but is taken as one class.'
        warnings.warn(QueryForestWarning(cause, SEVERAL), stacklevel=3)


def _unclear(piece: str, alone: Remedy | str | None) -> LabelError:
    return LabelError(f'"{piece:.60}" can be one tag or several.', f'Put "{TAG_MARK}" between tags.', alone)


def _pieces(text: str, known: Collection[str]) -> list[str]:
    if level_key(text) not in known and (items := _items(text)) is not None:
        return items
    parts = [part.strip() for part in text.split(TAG_MARK)]
    return [piece for part in parts for piece in ([part] if level_key(part) in known else _cut(_MARKS, part))]


def _items(text: str) -> list[str] | None:
    """Those of a list as Python, NumPy, R, JSON or PostgreSQL writes one."""
    if not (found := _LIST.fullmatch(text.strip())):
        return None
    inside = "".join(found.groups(""))
    if re.search(r"[\]}]\s*[;,|]\s*[\[{]", inside):  # Each tag has brackets of its own.
        return None
    items = [*map("".join, _ITEM.findall(inside))]
    with suppress(ValueError, RecursionError):  # JSON has escapes.
        items = [spelling(item) for item in json.loads(f"[{inside}]")]
    return [piece for item in items for piece in _cut(_MARKS, item)]


def _cut(marks: re.Pattern[str], text: str) -> list[str]:
    return [part.strip() for part in marks.split(text) if part.strip()]


def _joins(marks: re.Pattern[str], text: str, keys: Collection[str]) -> bool:
    return len(parts := _cut(marks, text)) > 1 and all(level_key(part) in keys for part in parts)
