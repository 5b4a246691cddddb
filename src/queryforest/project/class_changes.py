"""Renaming, merging and listing classes. The log keeps labels as they were given, and `Settings` translates them."""

from collections.abc import Mapping
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from queryforest.errors import (
    LabelError,
    Option,
    ProjectError,
    Remedy,
)
from queryforest.labels.classes import Classes, check_tag_names, label_key, warn_of_skip_class
from queryforest.project.db import log
from queryforest.project.settings import Settings


def with_classes(db: Connection, old: Settings, new: Settings, rename: Mapping[Any, Any]) -> Settings:
    """The `new` settings with the classes renamed, if every label and hint still has a class."""
    if old.regression:
        if rename:
            raise ProjectError("Regression has no classes to rename.")
        return new
    present = Classes(log.classes(db, old).names, fixed=True)
    moves = dict(zip(present.spell(list(rename)), rename.values(), strict=True))
    if any(label_key(name) is None for name in moves.values()):
        raise LabelError("A class needs a name. Nothing was changed.")
    check_tag_names(moves.values() if old.tags else ())
    staying = Classes(tuple(name for name in present.names if name not in moves))
    moves = dict(zip(moves, staying.spell(list(moves.values())), strict=True))
    if new.classes == old.classes:
        new = replace(new, classes=old.classes and list(dict.fromkeys(moves.get(name, name) for name in old.classes)))
    else:
        listed = Classes(tuple(new.classes or ()), fixed=True)
        for name in log.classes_in_use(db, old):
            moved = moves.get(name, name)
            if label_key(moved) not in map(label_key, listed.names):
                raise LabelError(
                    f"Labels or hints have the class {name!r}, which the new classes lack.",
                    Remedy("Keep it, or rename it to one of them with {}.", Option("rename")),
                    "Nothing was changed.",
                )
            moves[name] = listed.spell([moved])[0]
    renamed = {was: moves.get(name, name) for was, name in old.renamed} | moves
    renamed = {was: name for was, name in renamed.items() if was != name}
    if reused := [name for name in (*renamed.values(), *(new.classes or ())) if name in renamed]:
        raise LabelError(f"{reused[0]!r} still stands for {renamed[reused[0]]!r} in old labels. Choose another name.")
    if new.classes:
        Classes.given(new.classes, new.tags)
    warn_of_skip_class([name for name in (*moves.values(), *(new.classes or ())) if name not in present.names])
    pairs = [[was, name] for was, name in renamed.items()]
    if (wanted := new.strategy_settings.get("wanted")) is not None and present.knows(wanted):
        sought = moves.get(present.named(wanted), wanted)
        new = replace(new, strategy_settings=new.strategy_settings | {"wanted": sought})
    return replace(new, renamed=pairs, descriptions=_moved_descriptions(new, moves))


def _moved_descriptions(settings: Settings, moves: Mapping[Any, Any]) -> list[list[Any]]:
    """A class that others are merged into keeps its own, and one that is no longer listed loses it."""
    listed, described = Classes(tuple(settings.classes or ())), dict[Any, str]()
    for name, text in sorted(settings.described.items(), key=lambda pair: moves.get(pair[0], pair[0]) != pair[0]):
        if listed.knows(moved := moves.get(name, name)) or not settings.classes:
            described.setdefault(listed.spell([moved])[0], text)
    return [[name, text] for name, text in described.items()]
