"""A tree as indented text, as rules and as Graphviz source, and the path of one row."""

from collections.abc import Collection

from queryforest.engine.trees import Integers
from queryforest.errors import TableError
from queryforest.models.tree.branches import GAP_NOTE, Branch, Reader, printable
from queryforest.models.tree.shading import node_colours

_GRAPHVIZ_LEVELS = 8  # named on one edge
_GRAPHVIZ_CHARACTERS = 200  # of one line


def as_text(reader: Reader, max_depth: int) -> str:
    lines = []
    for branch in reader.branches(max_depth):
        ends = reader.ends(branch, max_depth)
        if branch.condition or ends:
            outcome = f": {_outcome(reader, branch.node)}" if ends else ""
            lines.append(f"{'|   ' * (branch.depth - 1)}{branch.condition or 'all rows'}{outcome}")
    return _with_note(lines)


def as_rules(reader: Reader, max_depth: int) -> str:
    lines, target = [], f"{printable(reader.target)} = " if reader.target else ""
    for branch in reader.branches(max_depth):
        if reader.ends(branch, max_depth):
            premise = f"if {' and '.join(map(str, branch.rule.values()))} then" if branch.rule else "always"
            lines.append(f"{premise} {target}{_outcome(reader, branch.node)}")
    return _with_note(lines)


def as_path(reader: Reader, codes: Integers, lacking: Collection[str] = ()) -> str:
    """`codes` are those of one row. It may be `lacking` columns that its path does not ask about."""
    tree, branch, lines = reader.tree, Branch(0), []
    while not reader.is_leaf(branch.node):
        node = tree.nodes[branch.node]
        if (name := reader.schema.inputs[node["column"]].column) in lacking:
            raise TableError(f'The tree asks for "{name}", which the row lacks. Give None where there is no value.')
        code = int(codes[node["column"]])
        side = tree.routes[node["route"] + code] if node["route"] >= 0 else code > node["low"]
        branch = reader.children(branch)[int(side if code else node["larger"])]
        step = str(branch.condition).removesuffix(" *")
        lacks = "no known level" if node["route"] >= 0 else "no value"
        lines.append(step if code else f"{reader.question(branch.parent)} has {lacks}, and goes with {step}")
    target = f"{printable(reader.target)} = " if reader.target else ""
    return "\n".join([*lines, f"so {target}{_outcome(reader, branch.node)}"])


def as_graphviz(reader: Reader, max_depth: int) -> str:
    lines = [
        "digraph tree {",
        f'  graph [ordering=out, fontname="Helvetica", fontsize=9, fontcolor="#666666", label={_label(GAP_NOTE)}];',
        '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11, color="#999999"];',
        '  edge [fontname="Helvetica", fontsize=10, color="#999999", arrowsize=0.7];',
    ]
    colours = node_colours(reader)
    for branch in reader.branches(max_depth):
        at = branch.node
        if reader.ends(branch, max_depth):
            label = _label(reader.answer(at), reader.support(at), *["..."] * (not reader.is_leaf(at)))
            lines.append(f'  {at} [label={label}, fillcolor="{colours[at]}"];')
        else:
            label = _label(f"{reader.question(at)}?", reader.rows(at))
            lines.append(f'  {at} [label={label}, fillcolor="white"];')
        if branch.condition:
            lines.append(f"  {branch.parent} -> {at} [label={_label(f' {branch.condition.test(_GRAPHVIZ_LEVELS)} ')}];")
    return "\n".join([*lines, "}"])


def _outcome(reader: Reader, at: int) -> str:
    return f"{reader.answer(at)} ({reader.support(at)}){'' if reader.is_leaf(at) else ' ...'}"


def _with_note(lines: list[str]) -> str:
    return "\n".join([*lines, "", GAP_NOTE] if any(" *" in line for line in lines) else lines)


def _label(*lines: str) -> str:
    """A quoted string in which `dot` finds no escape and no HTML entity but our own."""
    short = (line if len(line) <= _GRAPHVIZ_CHARACTERS else line[:_GRAPHVIZ_CHARACTERS] + "..." for line in lines)
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in short)
    return '"' + "\\n".join(escaped) + '"'
