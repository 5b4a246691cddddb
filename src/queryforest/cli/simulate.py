"""`queryforest simulate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import queryforest as qf
from queryforest.atomic import check_output, check_replaceable
from queryforest.cli import handing, options, steps, strategy_flags
from queryforest.cli.labelled_table import open_labelled
from queryforest.cli.terminal import show, show_table, tell
from queryforest.display.pictures import check_plot_ending
from queryforest.reading.read_options import ReadOptions
from queryforest.wording import abridged, rounded

if TYPE_CHECKING:
    from queryforest.evaluation.results import Simulation

EXAMPLE = "Example: queryforest simulate loans.csv --target Status --budget 200 -o curves.csv --plot curves.png"

# For each metric that is no score from 0 to 1: the heading of its final score, that score's format, and what ALC is.
_WORDING = {
    "RMSE": (
        "Final RMSE",
        ".5g",
        "ALC is the mean R-squared over the curve: 0 for predicting the mean, 1 for perfect.",
    ),
    "found": ("Found", ",.1f", "ALC is the area under the curve of finds: 0 for chance, 1 for the ideal."),
}
_AREA = "ALC is the area under the learning curve: 0 for guessing, 1 for perfect."
_METRIC_HELP = (
    "auc, accuracy, macro_f1, average_precision, rmse, or found to count the positives found. "
    "For tags, micro_f1 or macro_f1. Default: auc, rmse or micro_f1."
)


@options.with_reading
@strategy_flags.with_settings
def simulate(
    data: options.Data,
    target: options.Target,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the curves as .csv, .xlsx or .parquet.")
    ] = None,
    plot: Annotated[Path | None, options.PLOT] = None,
    task: options.Task = None,
    metric: Annotated[str | None, typer.Option(metavar="NAME", help=_METRIC_HELP)] = None,
    budget: Annotated[
        str | None,
        typer.Option(metavar="N", help="The labels to spend or, with --cost, their cost. Default: 500 labels."),
    ] = None,
    cost_column: options.Cost = None,
    batch_size: Annotated[
        int | None,
        typer.Option(metavar="N", help="One size for every batch. Default: growing, or 25 equal ones for found."),
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Runs of each strategy, each on a new split.")] = 10,
    test_size: Annotated[
        float | None,
        typer.Option(metavar="SIZE", help="Test rows, as a share or a number. Default: half, at most 20,000."),
    ] = None,
    strategy: strategy_flags.Names = None,
    positive: strategy_flags.Positive = None,
    model: options.Model = "auto",
    ignore: options.Ignore = None,
    kind: options.Kinds = None,
    text_model: options.TextModel = None,
    describe: options.Describe = None,
    id_column: options.Id = None,
    group_column: options.Group = None,
    force: steps.Force = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    *,
    settings: dict[str, Any],
    reading: ReadOptions,
) -> None:
    """Replay labelling on a labelled table, and compare how fast the strategies learn.

    By default it compares auto with random or, for --metric found, rare with random.
    """
    from queryforest.evaluation.simulation import TASKS_OF_METRIC, check_metric, default_strategies
    from queryforest.table.writing import check_table_ending

    kinds, metric = options.parse_kinds(kind), check_metric(metric)
    names = strategy or default_strategies(metric, strategy_flags.default_name(settings))
    strategies = strategy_flags.build(names, settings, positive)
    if plot:
        check_plot(plot, keep=[data, output] if output else [data])
    if output:
        check_output(output, keep=[data])
        check_table_ending(output)
        check_replaceable(output, force, lambda: {"strategy", "repeat"} <= set(qf.read_table(output).columns))
    if task is None and metric is not None:
        task = TASKS_OF_METRIC[metric][0]
    table, task = open_labelled(data, target, task, id_column, replace(reading, kinds=kinds), group_column)
    simulation = qf.simulate(
        table,
        target,
        task=task,
        metric=metric,
        strategies=strategies,
        model=model,
        budget=handing.parse_budget(budget),
        cost_column=cost_column,
        batch_size=batch_size,
        repeats=repeats,
        test_size=test_size,
        positive=positive,
        ignore=ignore or (),
        kinds=kinds,
        id_column=id_column,
        group_column=group_column,
        text_model=text_model,
        descriptions=options.parse_descriptions(describe, None),
        random_state=seed,
        n_jobs=jobs,
    )
    show_simulation(simulation)
    if output:
        simulation.to_csv(output)
        tell(f"The curves are in {output}")
    if plot:
        aim = f"Finding {target} = {simulation.positive}" if metric == "found" else f"Learning {target}"
        simulation.plot(plot, title=f"{aim} in {data.name}")
        tell(f"The plot is in {plot}")


def check_plot(plot: Path, keep: list[Path]) -> None:
    check_output(plot, keep=keep)
    check_plot_ending(plot)


def show_simulation(simulation: "Simulation") -> None:
    """What was run, the tables of scores, and what can be concluded from it."""
    _show_setting(simulation)
    heading, form, area = _WORDING.get(simulation.metric, (f"Final {simulation.metric}", ".3f", _AREA))
    summary = list(simulation.summary().iter_rows(named=True))
    show_table(
        ["Strategy", "ALC", "95% interval", heading],
        [
            [row["strategy"], f"{row['alc']:.3f}", _span(row["alc_low"], row["alc_high"]), format(row["final"], form)]
            for row in summary
        ],
    )
    show(f"\n{area}")
    for row in summary:
        if row["difference"] is not None:
            verdict = _verdict(row["difference_low"], row["difference_high"])
            show(f"{row['strategy']} minus {simulation.reference}: {row['difference']:+.3f} {verdict}.")
    _show_last_scores(simulation, summary)
    if simulation.costs:
        _show_spending(summary)
    _show_labels_needed(simulation, summary, form)


def _show_last_scores(simulation: "Simulation", summary: list[dict[str, Any]]) -> None:
    from queryforest.evaluation.metrics import metric_name

    if metrics := [name.removeprefix("final_") for name in summary[0] if name.startswith("final_")]:
        show()
        show_table(
            [f"At {_end(simulation)}", *(metric_name(each, len(simulation.classes)) for each in metrics)],
            [[row["strategy"], *(f"{row[f'final_{each}']:.3f}" for each in metrics)] for row in summary],
        )


def _show_labels_needed(simulation: "Simulation", summary: list[dict[str, Any]], form: str) -> None:
    if len(summary) < 2:
        return
    reference = next(row for row in summary if row["strategy"] == simulation.reference)
    goal = f"{simulation.metric} {reference['final']:{form}}"
    what, key = ("Cost", "cost_needed") if simulation.costs else ("Labels", "labels_needed")
    show(f'\n{what} needed to reach the last score of "{simulation.reference}" ({goal}), on the mean curve:')
    for row in summary:
        show(f"  {row['strategy']}: {_saving(row[key], reference[key], simulation)}")


def _show_spending(summary: list[dict[str, Any]]) -> None:
    show()
    lines = [[row["strategy"], rounded(row["spent"]), f"{row['labels']:,.0f}"] for row in summary]
    show_table(["On average", "Spent", "Labels"], lines)


def _end(simulation: "Simulation") -> str:
    return f"a cost of {rounded(simulation.costs[-1])}" if simulation.costs else f"{simulation.labels[-1]:,} labels"


def _saving(needed: float | None, usual: float, simulation: "Simulation") -> str:
    if needed is None:
        return f"not reached with {rounded((simulation.costs or simulation.labels)[-1])}"
    if needed == usual:
        return rounded(needed)
    fewer = "less" if simulation.costs else "fewer"
    return f"{rounded(needed)}, which is {rounded(abs(needed - usual))} {fewer if needed < usual else 'more'}"


def _show_setting(simulation: "Simulation") -> None:
    tags = bool(simulation.classes) and simulation.positive is None
    if classes := [f"{name} ({count:,})" for name, count in simulation.classes.items()]:
        show(f"{'Tags:   ' if tags else 'Classes:'} {abridged(classes, 12)}")
    held_out = f", {simulation.test_rows:,} held out for testing" if simulation.test_rows else ""
    show(f"Rows:    {simulation.pool_rows:,} in the pool{held_out}")
    first = "row with a tag" if tags else f'row of "{simulation.positive}"' if classes else "random row"
    show(f"Labels:  from one {first} to {_end(simulation).removesuffix(' labels')}")
    show(f"Repeats: {simulation.repeats}, from seed {simulation.random_state}\n")


def _span(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{low:.3f} to {high:.3f}"


def _verdict(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "in one repeat, which is too few to judge"
    return f"({low:+.3f} to {high:+.3f}), " + ("ahead" if low > 0 else "behind" if high < 0 else "no clear difference")
