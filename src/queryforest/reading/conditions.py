"""The language of hints and of `where`: comparisons, joined by `and` and `or`, with brackets. It is data, never code.

Names and values need no quotes, even with spaces or signs in them. So a name is the longest of the table's that fits,
and a value ends only where another comparison follows or a bracket closes.
"""

import re
from dataclasses import dataclass, field
from itertools import islice
from typing import NoReturn

from queryforest.errors import TableError
from queryforest.reading.operands import compared, is_level, unknown_level
from queryforest.table.comparison import Comparison
from queryforest.table.frames import Table
from queryforest.table.schema import Schema
from queryforest.wording import find_name, suggestion

MOST_CHARACTERS = 10_000
_MOST_ALTERNATIVES = 1000  # once all brackets are multiplied out
_MOST_BRACKETS = 20  # inside each other
_MOST_SIGNS = 3  # within a column's name
_SIGN = re.compile(r"[!<>=]=|<>|[=<>]|(?<=\s)contains(?=\s|$)", re.IGNORECASE)
_SPELLINGS = {"==": "=", "<>": "!="}
_JOINER = re.compile(r"\s*(?<=[\s)\"'`])(and|or)(?=[\s(]|$)\s*", re.IGNORECASE)
_QUOTED = re.compile(r"""\s*(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|`([^`]*)`)\s*""")
_OPENING, _CLOSING = re.compile(r"\s*\("), re.compile(r"\s*\)")

Alternatives = tuple[tuple[Comparison, ...], ...]


@dataclass(frozen=True)
class Condition:
    """A row meets it if it meets all the comparisons of any alternative."""

    alternatives: Alternatives
    names: dict[Comparison, str]  # each comparison, as people read it
    signs: list[str]
    doubts: list[str]  # a message for each value that its column is known not to have


def read_condition(text: str, table: Table, schema: Schema) -> Condition:
    """Raises a TableError that names the place of a fault."""
    if not isinstance(text, str):
        raise TableError(f'A condition is a text such as "amount > 1000", not a {type(text).__name__}.')
    if len(text) > MOST_CHARACTERS:
        raise TableError(f"The condition has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    parser = _Parser(text.strip(), table, schema)
    alternatives = parser.either(0)
    if parser.at < len(parser.text):
        parser.fail('"and" or "or" is expected.')
    return Condition(alternatives, parser.names, parser.signs, parser.doubts)


def written(column: str, sign: str, value: str) -> str:
    """One comparison, as `read_condition` reads it back."""
    return f"{_quoted(column)} {sign} {_quoted(value.strip())}"


@dataclass
class _Parser:
    text: str
    table: Table
    schema: Schema
    at: int = 0
    names: dict[Comparison, str] = field(default_factory=dict)
    signs: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def either(self, depth: int) -> Alternatives:
        alternatives = self._both(depth)
        while self._takes("or"):
            alternatives += self._both(depth)
        return alternatives

    def fail(self, fault: str, *remedies: object) -> NoReturn:
        raise TableError(self._placed(fault), *remedies)

    def _placed(self, fault: str) -> str:
        shown = self.text if len(self.text) <= 80 else f"...{self.text[max(self.at - 30, 0) : self.at + 40]}..."
        return f'In "{shown}", at character {self.at + 1}: {fault}'

    def _both(self, depth: int) -> Alternatives:
        alternatives = self._term(depth)
        while self._takes("and"):
            others = self._term(depth)
            if len(alternatives) * len(others) > _MOST_ALTERNATIVES:
                self.fail(f"It has more than {_MOST_ALTERNATIVES:,} alternatives, which is the limit.")
            alternatives = tuple(first + second for first in alternatives for second in others)
        return alternatives

    def _takes(self, word: str) -> bool:
        joiner = _JOINER.match(self.text, self.at)
        if joiner is None or joiner[1].lower() != word:
            return False
        self.at = joiner.end()
        return True

    def _term(self, depth: int) -> Alternatives:
        if start := self._start(self.at):
            return ((self._comparison(*start, depth),),)
        if not (opening := _OPENING.match(self.text, self.at)):
            self._fail_at_name()
        if depth == _MOST_BRACKETS:
            self.fail(f"More than {_MOST_BRACKETS} brackets are open, which is the limit.")
        self.at = opening.end()
        alternatives = self.either(depth + 1)
        if not (closing := _CLOSING.match(self.text, self.at)):
            self.fail('")" is expected.')
        self.at = closing.end()
        return alternatives

    def _start(self, at: int) -> tuple[str, re.Match[str]] | None:
        """The column whose name begins here, and the sign after it."""
        for sign in reversed(list(islice(_SIGN.finditer(self.text, at), _MOST_SIGNS + 1))):
            typed = self.text[at : sign.start()].strip()
            if name := find_name(typed, self.table.names) or find_name(_unquoted(typed), self.table.names):
                return name, sign
        return None

    def _fail_at_name(self) -> NoReturn:
        if not (sign := _SIGN.search(self.text, self.at)):
            self.fail("A comparison is expected. Write COLUMN=VALUE, or use !=, <, <=, >, >= or contains.")
        name = _unquoted(self.text[self.at : sign.start()].strip())
        self.fail(f'The table has no column "{name}". {suggestion(name, self.table.names)}')

    def _comparison(self, column: str, found: re.Match[str], depth: int) -> Comparison:
        sign, start = _SPELLINGS.get(found[0], found[0].lower()), found.end()
        quoted = _QUOTED.match(self.text, start)
        end = quoted.end() if quoted and self._may_end(quoted.end()) else self._end_of_value(start, depth)
        end = len(self.text) if is_level(self.schema, column, self.text[start:]) else end
        typed = self.text[start:end].strip()
        self.at = self.text.index(typed, start)
        try:
            comparison = compared(self.table, self.schema, column, sign, typed, _unquoted(typed))
        except TableError as error:
            self.fail(*error.args)
        if doubt := unknown_level(self.schema, comparison):
            self.doubts.append(self._placed(doubt))
        self.names.setdefault(comparison, f"{column} {sign} {typed}".strip())
        self.signs.append(sign)
        self.at = end
        return comparison

    def _may_end(self, at: int) -> bool:
        return at == len(self.text) or self.text[at] == ")" or bool(_JOINER.match(self.text, at))

    def _end_of_value(self, start: int, depth: int) -> int:
        """In "country = Trinidad and Tobago and age > 3", only the second "and" has a comparison after it."""
        joiners = list(_JOINER.finditer(self.text, start))
        stops = [*(joiner.start() for joiner in joiners[1:]), len(self.text)]
        pairs = zip(joiners, stops, strict=False)
        end = next((each.start() for each, stop in pairs if self._compares(each.end(), stop)), len(self.text))
        unclosed = 0
        for at in range(start, end if depth else start):
            unclosed += (self.text[at] == "(") - (self.text[at] == ")")
            if unclosed < 0:
                return at
        return end

    def _compares(self, start: int, stop: int) -> bool:
        """Whether a comparison begins here, be its column known or not. A known name may hold an "and" itself."""
        return bool(_SIGN.search(self.text, start, stop) or self._start(start))


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[\w.:-]+", text) and text.lower() not in ("and", "or", "contains")
    return text if plain else '"{}"'.format(text.replace('"', '""'))


def _unquoted(text: str) -> str:
    quoted = _QUOTED.fullmatch(text)
    return quoted[quoted.lastindex or 0].replace(text[0] * 2, text[0]) if quoted else text
