"""`queryforest configure`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import options, steps, strategy_flags
from queryforest.cli.left_out import tell_of_cost
from queryforest.cli.terminal import show
from queryforest.errors import QueryForestError

if TYPE_CHECKING:
    from queryforest.strategies.round import Strategy

EXAMPLE = "Example: queryforest configure job --strategy rare --positive bad --ignore Records"


@strategy_flags.with_settings
def configure(
    folder: steps.Folder,
    classes: options.Classes = None,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a class, or merge it. Can be repeated.")
    ] = None,
    id_column: options.Id = None,
    group_column: options.Group = None,
    cost_column: options.Cost = None,
    ignore: options.Ignore = None,
    use: Annotated[
        list[str] | None, options.learner_flag("--use", "COLUMN", "Stop ignoring a column. Can be repeated.")
    ] = None,
    kind: options.Kinds = None,
    text_model: Annotated[
        str | None,
        options.learner_flag("--text-model", "NAME", "default, a Hugging Face model (downloaded), a folder, or none."),
    ] = None,
    describe: options.Describe = None,
    guidelines: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What labellers are told, on the page and in workbooks.")
    ] = None,
    goal: options.Goal = None,
    model: Annotated[str | None, options.MODEL] = None,
    seed: Annotated[int | None, options.SEED] = None,
    relearn: options.Relearn = False,
    jobs: options.Jobs = None,
    strategy: strategy_flags.Name = None,
    positive: strategy_flags.Positive = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Change the strategy, the model, the classes or the columns' roles, or show them. The labels stay."""
    project = qf.Project.open(folder, n_jobs=jobs)
    old, present = project.settings(), project.classes_.tolist()
    aim = options.parse_goal(goal)
    cost = old["cost_column"] if cost_column is None else cost_column
    used = {cost: "numeric"} if cost in (use or []) else {}  # A kind makes the cost an input.
    changes: dict[str, Any] = {
        "strategy": _strategy(old, strategy, settings, positive, aim),
        "model": model,
        "classes": options.parse_classes(classes),
        "rename": _renaming(rename, present) if rename else None,
        "id_column": id_column,
        "group_column": group_column,
        "cost_column": cost_column,
        "ignore": _ignored(old, ignore or [], use or [], cost) if ignore or use else None,
        "kinds": old["kinds"] | used | options.parse_kinds(kind) if kind or used else None,
        "text_model": text_model,
        "descriptions": old["descriptions"] | options.parse_descriptions(describe, present) if describe else None,
        "guidelines": guidelines,
        "goal": aim,
        "random_state": seed,
    }
    if relearn or any(value is not None for value in changes.values()):
        with steps.working("Changing the settings"):
            project.configure(**changes, relearn=relearn)
    status = project.status()
    _show(project, status["classes"])
    if cost_column:
        tell_of_cost(project, folder)
    steps.tell_next(folder, status)


def _strategy(
    old: dict[str, Any], name: str | None, settings: dict[str, Any], wanted: str | None, goal: dict[str, float] | None
) -> "Strategy | None":
    """A strategy that stays keeps the settings that are not given again."""
    if name is None and wanted is None and not settings:
        return None
    if name is None:
        name = strategy_flags.default_name(settings, goal) if old["strategy"] == "auto" else old["strategy"]
    kept = dict(old["strategy_settings"]) if name == old["strategy"] else {}
    wanted_before = kept.pop("wanted", None)
    return strategy_flags.build_one(name, kept | settings, wanted_before if wanted is None else wanted)


def _renaming(pairs: list[str], present: list[Any]) -> dict[str, Any]:
    from queryforest.labels.classes import natural

    moves = {}
    for pair in pairs:
        old, new = options.split_at_class(pair, present, "--rename takes OLD=NEW, such as bad=default")
        moves[old] = natural([new])[0] if all(isinstance(name, int) for name in present) else new
    return moves


def _ignored(old: dict[str, Any], ignore: list[str], use: list[str], cost: str | None) -> list[str]:
    if old["group_column"] in use and old["group_column"] not in old["ignore"]:
        raise QueryForestError(f'"{old["group_column"]}" is the group, which is never an input. --group "" ends that.')
    if strays := [name for name in use if name not in (*old["ignore"], cost) or name in ignore]:
        raise QueryForestError(
            f'--use takes back an earlier --ignore, and there is none to take back for "{strays[0]}". '
            "To learn from an identifier, give it a kind with --kind."
        )
    return [name for name in dict.fromkeys([*old["ignore"], *ignore]) if name not in (*use, old["target"])]


def _show(project: "qf.Project", classes: Iterable[str]) -> None:
    settings = project.settings()
    tuning = ", ".join(
        f"{name}={f'{value:.4g}' if isinstance(value, float) else value}"
        for name, value in settings["strategy_settings"].items()
        if value is not None
    )
    lines = {
        "target": f"{settings['target']} ({settings['task']})",
        "classes": ", ".join(classes) + ("" if settings["classes"] else " (more can be taught)"),
        "id": settings["id_column"] or "none, so rows are numbered from 0",
        "ignore": ", ".join(settings["ignore"]) or "none",
        "kinds": ", ".join(f"{name}={kind}" for name, kind in settings["kinds"].items()) or "by the cells",
        "strategy": settings["strategy"] + (f" ({tuning})" if tuning else ""),
        "model": settings["model"],
        "goal": ", ".join(f"{name}={level}" for name, level in (settings["goal"] or {}).items()) or "none",
        "seed": str(settings["random_state"]),
    }
    for name, text in lines.items():
        if not (name == "classes" and settings["task"] == "regression"):
            show(f"{name:<10}{text.strip()}")
    for name in ("group", "cost"):
        if column := settings[f"{name}_column"]:
            show(f"{name:<10}{column}")
    if project.schema.text_model:
        show(f"{'text':<10}{project.schema.text_model}")
    for name, text in settings["descriptions"].items():
        show(f"{'describe':<10}{name}: {text}")
    if settings["guidelines"]:
        show("guidelines")
        for line in settings["guidelines"].splitlines():
            show(f"  {line}")
