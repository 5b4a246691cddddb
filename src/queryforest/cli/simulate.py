"""`queryforest simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import queryforest as qf
from queryforest.atomic import check_output
from queryforest.cli import options
from queryforest.cli.terminal import show, show_table, tell
from queryforest.figures import check_plot_ending
from queryforest.table.options import ReadOptions

if TYPE_CHECKING:
    from queryforest.evaluation.results import Simulation

EXAMPLE = "Example: queryforest simulate loans.csv --target Status --budget 200 -o curves.csv --plot curves.png"


@options.with_reading
def simulate(
    data: options.Data,
    target: options.Target,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the curves as CSV.")
    ] = None,
    plot: Annotated[Path | None, options.PLOT] = None,
    budget: Annotated[int | None, typer.Option(metavar="N", help="The labels to spend. Default: 500.")] = None,
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", help="One size for every batch. Default: batches grow from 5.")
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Runs of each strategy, each on a new split.")] = 10,
    test_size: Annotated[
        float | None,
        typer.Option(metavar="SIZE", help="Test rows, as a share or a number. Default: half, at most 20,000."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class of the first row. Default: the rarest.")
    ] = None,
    strategy: options.Strategies = None,
    model: options.Model = "auto",
    ignore: options.Ignore = None,
    kind: options.Kinds = None,
    id_column: options.Id = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Replay labelling on a labelled table, and compare how fast the strategies learn."""
    kinds = options.parse_kinds(kind)
    if output:
        check_output(output, keep=[data])
    if plot:
        check_plot(plot, keep=[data, output] if output else [data])
    table = options.read(data, reading, kinds, id_column)
    simulation = qf.simulate(
        table,
        target,
        strategies=[name.strip() for names in strategy or ["sqbf,random"] for name in names.split(",")],
        model=model,
        budget=budget,
        batch_size=batch_size,
        repeats=repeats,
        test_size=test_size,
        positive=positive,
        ignore=ignore or (),
        kinds=kinds,
        id_column=id_column,
        random_state=seed,
        n_jobs=jobs,
    )
    show_simulation(simulation)
    if output:
        simulation.to_csv(output)
        tell(f"The curves are in {output}")
    if plot:
        simulation.plot(plot, title=f"Learning {target} in {data.name}")
        tell(f"The plot is in {plot}")


def check_plot(plot: Path, keep: list[Path]) -> None:
    check_output(plot, keep=keep)
    check_plot_ending(plot)


def show_simulation(simulation: "Simulation") -> None:
    """What was run, the table of ALC, and what can be concluded from it."""
    classes = [f"{name} ({count:,})" for name, count in simulation.classes.items()]
    show(f"Classes: {', '.join(classes[:12])}{', ...' if len(classes) > 12 else ''}")
    show(f"Rows:    {simulation.pool_rows:,} in the pool, {simulation.test_rows:,} held out for testing")
    show(f'Labels:  from one row of "{simulation.positive}" to {simulation.labels[-1]:,}')
    show(f"Repeats: {simulation.repeats}, from seed {simulation.random_state}\n")
    summary = list(simulation.summary().iter_rows(named=True))
    show_table(
        ["Strategy", "ALC", "95% interval", f"Final {simulation.metric}"],
        [
            [row["strategy"], f"{row['alc']:.3f}", _span(row["alc_low"], row["alc_high"]), f"{row['final']:.3f}"]
            for row in summary
        ],
    )
    show("\nALC is the area under the learning curve: 0 for guessing, 1 for perfect.")
    for row in summary:
        if row["difference"] is not None:
            verdict = _verdict(row["difference_low"], row["difference_high"])
            show(f"{row['strategy']} minus {simulation.reference}: {row['difference']:+.3f} {verdict}.")


def _span(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{low:.3f} to {high:.3f}"


def _verdict(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "in one repeat, which is too few to judge"
    return f"({low:+.3f} to {high:+.3f}), " + ("ahead" if low > 0 else "behind" if high < 0 else "no clear difference")
