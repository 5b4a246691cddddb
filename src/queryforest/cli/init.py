"""`queryforest init`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import options, steps, strategy_flags
from queryforest.cli.left_out import tell_of_constants, tell_of_cost
from queryforest.cli.passwords import place
from queryforest.cli.terminal import tell
from queryforest.reading.read_options import ReadOptions
from queryforest.wording import counted, text_model_offer

EXAMPLE = "Example: queryforest init job loans.csv --target Status --classes good,bad"


@options.with_reading_or_query
@strategy_flags.with_settings
def init(
    folder: Annotated[Path, typer.Argument(metavar="PROJECT", help="The folder to make.")],
    data: options.Source,
    target: Annotated[
        str,
        typer.Option(metavar="COLUMN", help="What to predict. If DATA has this column, it holds the first labels."),
    ],
    classes: options.Classes = None,
    task: Annotated[str, typer.Option(metavar="NAME", help="classification, regression or tags.")] = "classification",
    id_column: options.Id = None,
    group_column: options.Group = None,
    cost_column: options.Cost = None,
    ignore: options.Ignore = None,
    kind: options.Kinds = None,
    text_model: options.TextModel = None,
    describe: options.Describe = None,
    goal: options.Goal = None,
    model: options.Model = "auto",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    strategy: strategy_flags.Name = None,
    positive: strategy_flags.Positive = None,
    *,
    settings: dict[str, Any],
    reading: ReadOptions,
) -> None:
    """Start a labelling job in a new folder, with a copy of a table's rows."""
    source, aim = place(data), options.parse_goal(goal)
    name = strategy or strategy_flags.default_name(settings, aim)
    with steps.working("Reading and coding the table"):
        project = qf.Project.create(
            folder,
            source,
            target,
            task=task,
            classes=options.parse_classes(classes),
            strategy=strategy_flags.build_one(name, settings, positive),
            model=model,
            id_column=id_column,
            group_column=group_column,
            cost_column=cost_column,
            ignore=ignore or (),
            kinds=options.parse_kinds(kind),
            text_model=text_model,
            descriptions=options.parse_descriptions(describe, options.parse_classes(classes)),
            goal=aim,
            random_state=seed,
            n_jobs=jobs,
            scheduler=scheduler,
            **options.reading_flags(reading),
        )
    status = project.status()
    steps.show_counts(status)
    if not status["labelled"]:
        tell(f'The job starts without labels: {source.name} has none from a person in a column "{target}".')
    tell(f"Learning from {counted(len(project.schema.input_columns), 'column')}.")
    tell_of_constants(project.schema)
    tell_of_cost(project, folder)
    if unread := project.schema.texts_without_meaning:
        tell(text_model_offer(unread, steps.command("configure", folder, "--text-model", "default")))
    if not group_column:
        _point_to_group(project, folder, options.parse_kinds(kind) or {})
    steps.tell_next(folder, status)


def _point_to_group(project: "qf.Project", folder: Path, kinds: dict[str, str]) -> None:
    from queryforest.learner.snapshot import snapshot_of
    from queryforest.table.groups import likely_group

    if found := likely_group(snapshot_of(project).table, project.schema, kinds):
        name, count = found
        tell(
            f'"{name}" is an input, and has {count:,} values that each occur in several rows. If it says which rows '
            f"belong together, such as a customer's, run: {steps.command('configure', folder, '--group', name)}"
        )
