"""Pieces of the messages that several layers write, and names as people type them."""

import re
import shlex
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import get_close_matches


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(cost: float) -> str:
    """`1,250` or `12.5`, without the noise of a sum."""
    return f"{cost:,.12g}"


def rounded(number: float) -> str:
    """A count as it is, and a cost to a whole number or to three digits."""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def listed(items: Sequence[str], most: int) -> str:
    """`a, b and 3 more`."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def abridged(items: Sequence[object], most: int) -> str:
    """`a, b, ...`."""
    return ", ".join(map(str, items[:most])) + (", ..." if len(items) > most else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows an error about an unknown name."""
    names = {other.casefold(): other for other in known}
    if close := get_close_matches(name.casefold(), names, n=1):
        return f'Did you mean "{names[close[0]]}"?'
    return f"Choose from: {abridged(list(names.values()), 12)}{'' if len(names) > 12 else '.'}"


def folded(name: str) -> str:
    """What `Loan amount` and `loan_amount` have in common."""
    return re.sub(r"[\s_-]+(?=.)", "", name.casefold())


def spare_name(name: str, taken: Collection[str]) -> str:
    """For a column that we add. The user's columns keep their names."""
    while name in taken:
        name += "_"
    return name


def find_name(wanted: str, names: Collection[str], fold: Callable[[str], str] = folded) -> str | None:
    """This name, or the only one that differs from it in letter case or spaces."""
    key = fold(wanted)
    near = [wanted] if wanted in names else [name for name in names if fold(name) == key]
    return near[0] if len(near) == 1 else None


def shell_quoted(word: str) -> str:
    """One word of a command that can be pasted. On Windows, cmd and PowerShell share only the double quote."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    word = re.sub(r"`|\$(?=[\w({?$^])|[\u201c-\u201e]", r"`\g<0>", word)  # PowerShell obeys these inside quotes,
    return '"' + re.sub(r"%(?=[^%]+%)", '"^%"', word) + '"'  # and cmd expands %X%.


def text_model_offer(columns: list[str], how: str) -> str:
    """`how` is the front's way to ask for one."""
    names = listed([f'"{name}"' for name in columns], 3)
    return (
        f"Only the words of {names} count. A text model adds their meaning, which often saves most of the labels, "
        f"for a download of 90 MB: {how}"
    )
