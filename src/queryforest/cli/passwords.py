"""Passwords leave the command line before it is parsed, so that no usage error and no other command can print one."""

import re
from collections.abc import Sequence
from pathlib import Path

from queryforest.table.addresses import Address, located, without_password

_WITH_URL = re.compile(r"(--[\w-]+=|-o|)((?!http)[a-z][a-z0-9+:_-]+://.*)", re.IGNORECASE | re.DOTALL)
_typed: dict[str, str] = {}  # the URLs of the running command, by what was left of them


def set_aside(words: Sequence[str]) -> list[str]:
    def bare(word: str) -> str:
        if not (found := _WITH_URL.fullmatch(word)):
            return word
        left, secrets = without_password(found[2])
        if secrets:
            _typed[left] = found[2]
        return found[1] + left

    _typed.clear()
    return list(map(bare, words))


def place(word: str) -> Path | Address:
    """An argument that names a file or a database. Typer's own paths would fold a URL's slashes."""
    return located(_typed.get(word, word))
