"""Learners, projects, models and simulations at a glance."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from queryforest.display.cards import bars, card, counts, grid, note, picture
from queryforest.wording import listed

if TYPE_CHECKING:
    from queryforest.evaluation.results import Simulation
    from queryforest.models.model import Model
    from queryforest.models.tree.single import TreeModel
    from queryforest.table.schema import Schema

_MOST_NAMES = 8


def job_card(title: str, status: dict[str, Any], schema: "Schema") -> str:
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
        *map(note, status.get("hints", [])),
    ]
    return card(title, *parts)


def model_card(model: "Model", title: str, *parts: Markup) -> str:
    classes = [str(name) for name in model.classes]
    what = f"one of {len(classes):,} classes: {_some(classes)}" if classes else "a number"
    return card(
        title, note(f"Predicts {f'{model.target} as ' if model.target else ''}{what}"), _columns(model.schema), *parts
    )


def tree_card(model: "TreeModel", title: str) -> str:
    size = counts({"leaves": int(model._tree.trees.is_leaf.sum()), "depth": model._tree.depth})
    return model_card(model, title, size, picture(model.plot(), "The top of the tree. to_text() gives it as text."))


def simulation_card(simulation: "Simulation") -> str:
    lines = [
        (name, _interval(area, ""), _interval(difference, "+"), "" if final is None else f"{final:,.4g}")
        for name, area, difference, final in ((r[0], r[1:4], r[4:7], r[7]) for r in simulation.summary().iter_rows())
    ]
    header = ["Strategy", "ALC (95% interval)", f"Against {simulation.reference}", f"Final {simulation.metric}"]
    return card(
        f"Simulation of {simulation.labels[-1]:,} labels from {simulation.pool_rows:,} rows",
        grid(header, lines, [False, True, True, True]),
        picture(simulation.plot(), "Each strategy's score against the number of labels"),
    )


def _interval(figures: tuple[float | None, ...], sign: str) -> str:
    mean, low, high = figures
    if mean is None:
        return ""
    return f"{mean:{sign}.3f}" + ("" if low is None or low == high else f" ({low:{sign}.3f} to {high:{sign}.3f})")


def _columns(schema: "Schema") -> Markup:
    used = set(schema.input_columns)
    kinds = Counter(str(column.kind) for column in schema.listed_columns if column.name in used)
    unused = [column.name for column in schema.listed_columns if column.name not in used]
    kinds["empty"] = len(schema.columns) - len(schema.listed_columns)
    tally = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common() if count)
    return note(f"Columns: {tally or 'none'}." + (f" Not used: {_some(unused)}." if unused else ""))


def _some(names: list[str]) -> str:
    return listed([name[:30] for name in names], _MOST_NAMES)
