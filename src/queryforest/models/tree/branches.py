"""A tree's branches and leaves in the user's own names, levels, dates and numbers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats, Trees
from queryforest.table.schema import Input, Schema
from queryforest.wording import counted

GAP_NOTE = "* also takes rows with no value in that column, or with a level that no branch names"


@dataclass(frozen=True)
class Bound:
    value: str
    included: bool


@dataclass(frozen=True)
class Condition:
    """What is asked of one column: one of some levels, to lie between bounds, or to have a word."""

    name: str
    takes_gaps: bool
    levels: Mapping[int, str] = field(default_factory=dict)  # by code
    least: Bound | None = None
    most: Bound | None = None
    word: str = ""  # For a word of a text, what follows the name: "has 'free'" or "lacks 'free'".

    def __str__(self) -> str:
        if self.least and self.most:
            return f"{self.least.value} <{'=' * self.least.included} {self.name} {replace(self, least=None).test()}"
        return f"{self.name} {self.test()}"

    def test(self, most_levels: int | None = None) -> str:
        """All but the column's name, for a condition with one bound at most."""
        if self.word:
            test = self.word
        elif self.most:
            test = f"<{'=' * self.most.included} {self.most.value}"
        elif self.least:
            test = f">{'=' * self.least.included} {self.least.value}"
        else:
            listed = list(self.levels.values())[:most_levels]
            more = f" and {len(self.levels) - len(listed)} more" * (len(listed) < len(self.levels))
            test = f"= {listed[0]}" if len(self.levels) == 1 else f"in {{{', '.join(listed)}{more}}}"
        return test + " *" * self.takes_gaps

    def within(self, outer: "Condition") -> "Condition":
        """Both this and a condition higher up. A cut lower in the tree is always the tighter one."""
        levels = {code: level for code, level in self.levels.items() if code in outer.levels}
        takes_gaps = self.takes_gaps and outer.takes_gaps
        return Condition(self.name, takes_gaps, levels, self.least or outer.least, self.most or outer.most, self.word)


@dataclass(frozen=True)
class Branch:
    """A node, and the way to it."""

    node: int
    depth: int = 0
    parent: int = -1
    condition: Condition | None = None  # The root has none.
    rule: Mapping[int, Condition] = field(default_factory=dict)  # all the conditions from the root, merged by column


@dataclass(frozen=True)
class Reader:
    tree: Trees
    shown: Floats
    strict: NDArray[np.bool_]
    schema: Schema
    classes: tuple[Any, ...]  # of the columns of the tree's values
    target: str | None

    def branches(self, max_depth: int) -> Iterator[Branch]:
        """Depth first, from the root."""
        stack = [Branch(0)]
        while stack:
            branch = stack.pop()
            yield branch
            if branch.depth < max_depth:
                stack += reversed(self.children(branch))

    def children(self, branch: Branch) -> list[Branch]:
        node, children = self.tree.nodes[branch.node], []
        column = int(node["column"])
        for side in range(node["children"]):
            condition = self._condition(branch.node, side)
            merged = condition.within(branch.rule[column]) if column in branch.rule else condition
            condition, rule = replace(condition, levels=merged.levels), {**branch.rule, column: merged}
            children.append(Branch(int(node["child"]) + side, branch.depth + 1, branch.node, condition, rule))
        return children

    def is_leaf(self, at: int) -> bool:
        return bool(self.tree.nodes[at]["column"] < 0)

    def ends(self, branch: Branch, max_depth: int) -> bool:
        """Whether nothing is shown below it."""
        return branch.depth >= max_depth or self.is_leaf(branch.node)

    def question(self, at: int) -> str:
        """The column that a split asks about."""
        each = self.schema.inputs[self.tree.nodes[at]["column"]]
        return printable(each.column if each.is_word else each.name)

    def answer(self, at: int) -> str:
        """What a node predicts."""
        values = self.tree.values[at]
        if self.classes:
            return printable(str(self.classes[values.argmax()]))
        # As many digits as it takes to tell the node from the whole, for targets far from zero.
        spread = abs(values[0] - self.tree.values[0, 0]) or abs(values[0])
        digits = 3 + math.ceil(math.log10(abs(values[0])) - math.log10(spread)) if values[0] else 0
        return _number(float(f"{values[0]:.{min(max(digits, 6), 15)}g}"))

    def rows(self, at: int) -> str:
        return counted(int(self.tree.nodes[at]["rows"]), "row")

    def support(self, at: int) -> str:
        """A node's training rows, and the share of their weight that its class has."""
        if not self.classes:
            return self.rows(at)
        share = self.tree.values[at].max()
        return f"{self.rows(at)}, {share if share > 1 - 1e-12 else min(share, 0.99):.0%}"  # 100% means pure.

    def _condition(self, at: int, side: int) -> Condition:
        node = self.tree.nodes[at]
        each = self.schema.inputs[node["column"]]
        if each.is_word:
            word = printable(each.name.removeprefix(f"{each.column} has "))
            return Condition(self.question(at), False, word=f"{'has' if side else 'lacks'} {word}")
        condition = Condition(self.question(at), bool(side == node["larger"]))
        if each.nominal:
            codes = 1 + np.flatnonzero(self.tree.routes[node["route"] + 1 : node["route"] + each.n_codes] == side)
            return replace(condition, levels={code: _level(each, code) for code in codes.tolist()})
        value, strict = (_date if each.kind == "date" else _number)(float(self.shown[at])), bool(self.strict[at])
        if side:
            return replace(condition, least=Bound(value, strict))
        return replace(condition, most=Bound(value, not strict))


def printable(text: str) -> str:
    """Line breaks and control characters are spelt out, so that they forge no line and reach no terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _level(each: Input, code: int) -> str:
    if code > len(each.levels):
        return "(any other)"
    level = printable(each.levels[code - 1])
    return '"' + level.replace('"', '""') + '"' if set(level) & set(',{}"*') else level


def _number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _date(seconds: float) -> str:
    whole = math.floor(seconds)
    text = str(np.datetime64(whole, "s")).replace("T", " ")
    if whole == seconds:
        return text.removesuffix(" 00:00:00")
    return text + f"{Decimal(repr(seconds)) - whole:f}".removeprefix("0")
