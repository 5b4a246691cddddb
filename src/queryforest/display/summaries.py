"""Learners, projects, models and simulations at a glance."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from queryforest.display.cards import bars, card, counts, grid, note, picture
from queryforest.table.schema import Schema
from queryforest.wording import listed, text_model_offer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMES = 8


def job_card(title: str, status: dict[str, Any], schema: Schema) -> str:
    """`status` has the keys of `Project.status`, less those that only a project knows."""
    shown = {name: status[name] for name in ("rows", "labelled")}
    shown |= {name: status[name] for name in ("pending", "skipped", "audited") if status.get(name)}
    of = f' of "{status["target"]}"' if status.get("target") else ""
    parts = [
        note(
            f"{status['task'].capitalize()}{of}, with the strategy {status['strategy']} and the model {status['model']}"
        ),
        counts(shown),
        bars("Class", status["classes"]),
        _columns(schema),
        *map(note, _of_text(schema)),
        *map(note, status.get("hints", [])),
    ]
    return card(title, *parts)


def model_card(
    title: str, target: str | None, classes: Sequence[Any], schema: Schema, *parts: Markup, tags: bool = False
) -> str:
    among = f"any of {len(classes):,} tags" if tags else f"one of {len(classes):,} classes"
    what = f"{among}: {_some([str(name) for name in classes])}" if classes else "a number"
    return card(title, note(f"Predicts {f'{target} as ' if target else ''}{what}"), _columns(schema), *parts)


def tree_card(
    title: str, target: str | None, classes: Sequence[Any], schema: Schema, leaves: int, depth: int, top: "Figure"
) -> str:
    drawn = picture(top, "The top of the tree. to_text() gives it as text.")
    return model_card(title, target, classes, schema, counts({"leaves": leaves, "depth": depth}), drawn)


def simulation_card(title: str, summary: Iterable[Any], reference: str, metric: str, curves: "Figure") -> str:
    """`summary` has the rows of `Simulation.summary`."""
    lines = [
        (name, _interval(figures[:3], ""), _interval(figures[3:], "+"), "" if final is None else f"{final:,.4g}")
        for name, *figures, final in summary
    ]
    header = ["Strategy", "ALC (95% interval)", f"Against {reference}", f"Final {metric}"]
    drawn = picture(curves, "Each strategy's score against the number of labels")
    return card(title, grid(header, lines, [False, True, True, True]), drawn)


def _interval(figures: Sequence[float | None], sign: str) -> str:
    mean, low, high = figures
    if mean is None:
        return ""
    return f"{mean:{sign}.3f}" + ("" if low is None or low == high else f" ({low:{sign}.3f} to {high:{sign}.3f})")


def _columns(schema: Schema) -> Markup:
    used = set(schema.input_columns)
    kinds = Counter(str(column.kind) for column in schema.listed_columns if column.name in used)
    unused = [column.name for column in schema.listed_columns if column.name not in used]
    kinds["empty"] = len(schema.columns) - len(schema.listed_columns)
    tally = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common() if count)
    return note(f"Columns: {tally or 'none'}." + (f" Not used: {_some(unused)}." if unused else ""))


def _of_text(schema: Schema) -> list[str]:
    if unread := schema.texts_without_meaning:
        return [text_model_offer(unread, 'text_model="default"')]
    return [f"Text model: {schema.text_model}"] if schema.text_model else []


def _some(names: list[str]) -> str:
    return listed([name[:30] for name in names], _MOST_NAMES)
