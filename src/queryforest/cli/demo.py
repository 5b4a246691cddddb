"""`queryforest demo`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import options
from queryforest.cli import serve as page
from queryforest.cli.simulate import check_plot, show_simulation
from queryforest.cli.terminal import show, tell

if TYPE_CHECKING:
    import polars as pl

EXAMPLE = "Example: queryforest demo --plot loans.png"

_LOANS = Path(__file__).parent / "data" / "credit_data.csv.gz"
_FOLDER = Path("queryforest-demo")
_FIRST_LABELS = 40  # enough for a guess and a report
_SIZES = (8, 16, 32, 64, 128, 256)
_REPEATS = 8  # More would take a first run, which also compiles the kernels, past a minute.
_METHODS = """\
usual way: random rows, one-hot columns, and scikit-learn's forest of 100 trees.
defaults:  queryforest's own choice of rows, and its own model.
sqbf:      the paper's choice of rows, and queryforest's model."""
_CREDIT = """\
Data: credit_data from the R package modeldata (MIT licence), which credits
Lluís A. Belanche Muñoz and Gaston Sanchez."""


def demo(
    plot: Annotated[Path, options.PLOT] = Path("queryforest-demo.png"),
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    serve: Annotated[
        bool, typer.Option("--serve", help=f"Label the loans yourself, in the browser. The project is ./{_FOLDER}.")
    ] = False,
    port: page.Port = page.PORT,
    browser: page.Browser = True,
) -> None:
    """Label a real table of loans in three ways, and show how many labels each needs."""
    if serve:
        page.require_web()
        _start_project(seed, jobs)
        return page.serve(_FOLDER, port, browser=browser, jobs=jobs)
    check_plot(plot, keep=[_LOANS])
    loans = qf.read_table(_LOANS)
    tell(f"Which of {len(loans):,} loans went bad? Each method picks rows to label, and the table answers.")
    methods = _methods(loans.drop("Status"))
    simulation = qf.simulate(
        loans, "Status", strategies=methods, sizes=_SIZES, repeats=_REPEATS, random_state=seed, n_jobs=jobs
    )
    show(f"\n{_METHODS}\n")
    show_simulation(simulation)
    simulation.plot(plot, title="Learning which loans go bad")
    show(f"\n{_CREDIT}\n\nThe learning curves are in {plot.resolve()}")
    show("Next, on a labelled table of your own: queryforest simulate DATA --target COLUMN")


def _methods(inputs: "pl.DataFrame") -> dict[str, Any]:
    """The first is the one that the others are measured against."""
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    from queryforest.evaluation.simulation import Method

    nominal = [name for name, kind in inputs.schema.items() if not kind.is_numeric()]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((one_hot, nominal), remainder="passthrough")
    forest = make_pipeline(columns, RandomForestClassifier(100))
    return {"usual way": Method("random", forest), "defaults": "auto", "sqbf": "sqbf"}


def _start_project(seed: int, jobs: int | None) -> None:
    import polars as pl

    from queryforest.project.storage.staging import holds_project

    tell(_CREDIT)
    if holds_project(_FOLDER):
        tell(f"Going on with the project in {_FOLDER}. Delete that folder to start afresh.")
        return
    kept = pl.int_range(pl.len()).shuffle(seed % 2**32) < _FIRST_LABELS
    loans = qf.read_table(_LOANS).with_columns(pl.when(kept).then("Status"))
    qf.Project.create(_FOLDER, loans, "Status", classes=["good", "bad"], random_state=seed, n_jobs=jobs)
    tell(f"Which of {len(loans):,} loans went bad? {_FIRST_LABELS} have their label. The project is in {_FOLDER}.")
