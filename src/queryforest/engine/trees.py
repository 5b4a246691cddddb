"""The one tree type: any number of trees in a few flat arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.lines import Entries, Lines
from queryforest.engine.threads import spans

Codes = NDArray[Any]  # (inputs, rows), C order: uint8, or uint32 for exact trees. Code 0 is a gap.
Floats = NDArray[np.float64]
Integers = NDArray[Any]
Records = NDArray[Any]

NODE = np.dtype(
    [
        ("column", "<i4"),  # -1 in a leaf
        ("child", "<i4"),  # The first child. Its siblings follow it, and all come after their parent.
        ("low", "<i4"),  # An ordered split: the highest code that training saw on the left,
        ("high", "<i4"),  # and the lowest on the right. The cut lies midway.
        ("route", "<i4"),  # A nominal split: routes[route + code] is the number of the child. Else -1.
        ("rows", "<i4"),  # distinct training rows
        ("children", "<i2"),
        ("larger", "<i2"),  # The number of the child that takes gaps, and levels that the node never saw.
        ("weight", "<f8"),
        ("gain", "<f8"),  # The fall in impurity times weight.
    ],
    align=True,
)

# A split in two on another column, for rows with a gap in the node's own. Sorted by node, and then best first.
SURROGATE = np.dtype(
    [
        ("node", "<i4"),
        ("column", "<i4"),
        ("cut", "<i4"),  # Ordered: codes above it go right,
        ("reversed", "<i4"),  # or left if this is 1.
        ("route", "<i4"),  # Nominal: as in a node, with NO_SIDE for a level that it cannot place. Else -1.
    ]
)
NO_SIDE = 2
_SPELT_OUT = 2**17  # shares at once


@dataclass(frozen=True)
class Trees:
    """Tree t is nodes[roots[t] : roots[t + 1]], root first.

    A leaf holds few of many classes. So in a forest of many, `values` has no lines, only the leaves have shares, and
    the last three fields are those shares as `Lines`. `entries` reads either form.
    """

    roots: Integers
    nodes: Records
    values: Floats  # (nodes, outputs): each class's share, or the mean target
    routes: NDArray[np.uint8]
    n_codes: Integers  # of each column, the gap's code included
    surrogates: Records = field(default_factory=lambda: np.empty(0, SURROGATE))
    share_starts: Integers | None = None
    share_classes: Integers | None = None
    shares: Floats | None = None

    def __len__(self) -> int:
        return len(self.roots) - 1

    @property
    def cuts(self) -> Integers:
        """For each ordered split, the highest code that goes left: the middle of the gap between its two sides."""
        return np.asarray((self.nodes["low"].astype(np.int64) + self.nodes["high"] - 1) // 2)

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        return np.asarray(self.nodes["column"] < 0)

    @property
    def gains(self) -> Floats:
        """The summed gain of each column's splits."""
        return np.bincount(self.nodes["column"] + 1, self.nodes["gain"], len(self.n_codes) + 1)[1:].astype(np.float64)

    @property
    def entries(self) -> Entries:
        """The values, of which only the leaves' may be read."""
        if self.share_starts is None or self.share_classes is None or self.shares is None:
            return self.values
        return Lines(self.share_starts, self.share_classes, self.shares, self.values.shape[1])

    def holding(self, lines: Lines) -> "Trees":
        """The same trees with these shares in their leaves."""
        empty = np.empty((0, lines.width))
        return replace(self, values=empty, share_starts=lines.starts, share_classes=lines.places, shares=lines.numbers)

    def mapped(self, function: Callable[[Floats], Floats]) -> Entries:
        """`entries` after a function of each line by itself. The zeros that it keeps cost no memory."""
        entries = self.entries
        if not isinstance(entries, Lines):
            return function(entries)
        leaves, cells = np.flatnonzero(self.is_leaf), []
        for start, stop in spans(len(leaves), max(_SPELT_OUT // entries.width, 1)):
            table = function(entries[leaves[start:stop]])
            lines, places = np.divmod(np.flatnonzero(table != 0), table.shape[1])
            cells.append((leaves[start + lines].astype(np.int32), places.astype(np.int32), table[lines, places]))
        lines, places, numbers = map(np.concatenate, zip(*cells, strict=True))
        return Lines.of_cells(lines, places, numbers, len(self.nodes), table.shape[1])


def plain(codes: Codes) -> Codes:
    """The codes in the one form that kernels are compiled for."""
    return np.require(codes, requirements=["C", "W"])


def concatenate(groups: Sequence[Trees]) -> Trees:
    """All the groups' trees, in order."""
    nodes = np.empty(sum(len(group.nodes) for group in groups), NODE)
    roots, surrogates, n_nodes, n_routes = [np.zeros(1, np.int64)], [np.empty(0, SURROGATE)], 0, 0
    for group in groups:
        moved = nodes[n_nodes : n_nodes + len(group.nodes)]
        moved.view(np.uint8)[:] = group.nodes.view(np.uint8)
        moved["child"] += n_nodes * (moved["column"] >= 0)
        moved["route"] += n_routes * (moved["route"] >= 0)
        if len(group.surrogates):
            surrogates.append(group.surrogates.copy())
            surrogates[-1]["node"] += n_nodes
            surrogates[-1]["route"] += n_routes * (group.surrogates["route"] >= 0)
        roots.append(group.roots[1:] + n_nodes)
        n_nodes, n_routes = n_nodes + len(group.nodes), n_routes + len(group.routes)
    values = np.concatenate([group.values for group in groups])
    routes = np.concatenate([group.routes for group in groups])
    trees = Trees(np.concatenate(roots), nodes, values, routes, groups[0].n_codes, np.concatenate(surrogates))
    lines = [own for group in groups if isinstance(own := group.entries, Lines)]
    return trees.holding(Lines.stacked(lines)) if lines else trees
