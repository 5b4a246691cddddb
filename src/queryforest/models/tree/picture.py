"""A picture of a tree. It grows from left to right, so that each leaf has a line to itself and no labels collide.

It is drawn without pyplot, so it needs no display. All lengths are in points.
"""

import textwrap
from dataclasses import dataclass
from itertools import accumulate, islice
from os import PathLike

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.textpath import TextToPath

from queryforest.display.pictures import save_figure
from queryforest.errors import QueryForestError
from queryforest.models.tree.branches import GAP_NOTE, Branch, Reader, printable
from queryforest.models.tree.shading import CLASS_COLOURS, node_colours

_PAGE_LEAVES, _PAGE_DEPTH = 20, 6
_MOST_NODES, _MOST_DEPTH = 600, 30
_LINE, _BOX_HEIGHT, _MARGIN, _FORK, _PAD = 48, 36, 14, 12, 8
_TITLE, _SMALL = 10, 8.5  # font sizes
_GREY = "0.35"


@dataclass(frozen=True)
class _Box:
    branch: Branch
    ends: bool
    label: str  # on the line that leads to it
    title: str
    detail: str


def draw_tree(reader: Reader, path: str | PathLike[str] | None, max_depth: int | None) -> Figure:
    depth = _page_depth(reader) if max_depth is None else max_depth
    branches = list(islice(reader.branches(depth), _MOST_NODES + 1))
    if len(branches) > _MOST_NODES or max(branch.depth for branch in branches) > _MOST_DEPTH:
        raise QueryForestError(
            f"A picture holds {_MOST_NODES} nodes and {_MOST_DEPTH} levels at most. "
            "Give a smaller max_depth, or use to_text or to_graphviz."
        )
    figure = _draw(reader, [_box(reader, branch, depth) for branch in branches])
    if path is not None:
        save_figure(figure, path)
    return figure


def _page_depth(reader: Reader) -> int:
    """The most levels whose leaves fit a page, and at least one."""
    level, leaves = [Branch(0)], 0
    for depth in range(_PAGE_DEPTH):
        leaves += sum(reader.is_leaf(branch.node) for branch in level)
        level = [child for branch in level for child in reader.children(branch)]
        if leaves + len(level) > _PAGE_LEAVES:
            return max(depth, 1)
    return _PAGE_DEPTH


def _box(reader: Reader, branch: Branch, max_depth: int) -> _Box:
    at, ends = branch.node, reader.ends(branch, max_depth)
    test = branch.condition.test(most_levels=4) if branch.condition else ""
    for plain, typeset in (("<= ", "≤ "), (">= ", "≥ "), ("= ", "")):
        if test.startswith(plain):
            test = typeset + test.removeprefix(plain)
            break
    label = textwrap.fill(test.removesuffix(" *"), 34, max_lines=3, placeholder=" …") + " *" * test.endswith(" *")
    if ends:
        return _Box(branch, True, label, _short(reader.answer(at)), reader.support(at))
    return _Box(branch, False, label, f"{_short(reader.question(at))}?", reader.rows(at))


def _short(text: str) -> str:
    return text if len(text) <= 40 else f"{text[:24]}…{text[-15:]}"


def _width(text: str, size: float, bold: bool = False) -> float:
    font = FontProperties(size=size, weight="bold" if bold else "normal")
    return max(TextToPath().get_text_width_height_descent(line or " ", font, False)[0] for line in text.split("\n"))


def _spans(boxes: list[_Box]) -> list[tuple[float, float]]:
    """Where the boxes of each depth start and stop."""
    labels, widths = ([0.0] * (1 + max(box.branch.depth for box in boxes)) for _ in range(2))
    for box in boxes:
        depth = box.branch.depth
        labels[depth] = max(labels[depth], _FORK + 2 * _PAD + _width(box.label, _SMALL)) if depth else _MARGIN
        widths[depth] = max(widths[depth], 2 * _PAD + max(_width(box.title, _TITLE, True), _width(box.detail, _SMALL)))
    stops = accumulate(label + width for label, width in zip(labels, widths, strict=True))
    return [(stop - width, stop) for stop, width in zip(stops, widths, strict=True)]


def _heights(boxes: list[_Box]) -> dict[int, float]:
    """Leaves lie one below the other, and a split midway between its first and last child."""
    ends = [box.branch.node for box in boxes if box.ends]
    heights = {node: _MARGIN + _LINE * (line + 0.5) for line, node in enumerate(ends)}
    below: dict[int, list[float]] = {}
    for box in reversed(boxes):
        at = box.branch.node
        if not box.ends:
            heights[at] = (below[at][0] + below[at][-1]) / 2
        below.setdefault(box.branch.parent, []).append(heights[at])
    return heights


def _draw(reader: Reader, boxes: list[_Box]) -> Figure:
    spans, heights, colours = _spans(boxes), _heights(boxes), node_colours(reader)
    cut_off = {box.branch.node for box in boxes if box.ends and not reader.is_leaf(box.branch.node)}
    notes = [GAP_NOTE] * (len(boxes) > 1) + ["… the tree goes on from here"] * bool(cut_off)
    if not reader.classes:
        notes.insert(0, f"A leaf gives the mean {_short(printable(reader.target or 'target'))} of its rows")
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    for box in boxes:
        at, depth = box.branch.node, box.branch.depth
        _draw_box(axes, box, spans[depth], heights[at], colours[at] if box.ends else "white")
        if 0 < len(reader.classes) <= len(CLASS_COLOURS):
            _draw_shares(axes, reader.tree.values[at].tolist(), spans[depth], heights[at])
        if depth:
            _draw_edge(
                axes, box.label, (spans[depth - 1][1], heights[box.branch.parent]), (spans[depth][0], heights[at])
            )
        if at in cut_off:
            _write(axes, spans[depth][1] + 3, heights[at], "…", _TITLE, _GREY, "left")
    right = max([spans[-1][1] + _PAD, *(_MARGIN + _width(note, _SMALL) for note in notes)])
    bottom = _draw_legend(axes, reader, max(heights.values()) + _LINE / 2 + _PAD, right)
    for line, note in enumerate(notes):
        _write(axes, _MARGIN, bottom + _MARGIN * line, note, _SMALL, _GREY, "left")
    width, height = right + _MARGIN, bottom + _MARGIN * len(notes)
    figure.set_size_inches(width / 72, height / 72)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure


def _write(axes: Axes, x: float, y: float, text: str, size: float, colour: str, align: str, bold: bool = False) -> None:
    weight = "bold" if bold else "normal"
    axes.text(x, y, text, size=size, color=colour, ha=align, va="center", weight=weight, parse_math=False, usetex=False)


def _draw_box(axes: Axes, box: _Box, span: tuple[float, float], y: float, colour: str) -> None:
    corner, width, middle = (span[0], y - _BOX_HEIGHT / 2), span[1] - span[0], sum(span) / 2
    style = "round,pad=0,rounding_size=4"
    axes.add_artist(FancyBboxPatch(corner, width, _BOX_HEIGHT, style, fc=colour, ec="0.6", lw=0.8))
    _write(axes, middle, y - 8, box.title, _TITLE, "black", "center", bold=True)
    _write(axes, middle, y + 4.5, box.detail, _SMALL, "0.2", "center")


def _draw_shares(axes: Axes, shares: list[float], span: tuple[float, float], y: float) -> None:
    x, width = span[0] + _PAD, span[1] - span[0] - 2 * _PAD
    for share, colour in zip(shares, CLASS_COLOURS, strict=False):
        if share:
            axes.add_artist(Rectangle((x, y + 11.5), share * width, 3, fc=colour, lw=0))
            x += share * width


def _draw_edge(axes: Axes, label: str, start: tuple[float, float], stop: tuple[float, float]) -> None:
    fork = start[0] + _FORK
    axes.plot([start[0], fork, fork, stop[0]], [start[1], start[1], stop[1], stop[1]], color="0.6", lw=0.9, zorder=0)
    _write(axes, fork + _PAD, stop[1] - 2 - 5.5 * (1 + label.count("\n")), label, _SMALL, "black", "left")


def _draw_legend(axes: Axes, reader: Reader, y: float, right: float) -> float:
    """Returns the height of the line after it."""
    if not 0 < len(reader.classes) <= len(CLASS_COLOURS):
        return y
    x: float = _MARGIN
    if reader.target:
        heading = f"{_short(printable(reader.target))}:"
        _write(axes, x, y, heading, _SMALL, "black", "left")
        x += _width(heading, _SMALL) + _PAD
    for name, colour in zip(reader.classes, CLASS_COLOURS, strict=False):
        text = _short(printable(str(name)))
        width = 3 * _PAD + _width(text, _SMALL)
        if x + width > right:
            x, y = _MARGIN, y + _MARGIN
        axes.add_artist(Rectangle((x, y - 4), _PAD, _PAD, fc=colour, lw=0))
        _write(axes, x + _PAD + 3, y, text, _SMALL, "black", "left")
        x += width
    return y + _MARGIN
