"""`queryforest demo`."""

from pathlib import Path
from typing import Annotated

import queryforest as qf
from queryforest.cli import options
from queryforest.cli.simulate import check_plot, show_simulation
from queryforest.cli.terminal import show, tell

EXAMPLE = "Example: queryforest demo --plot loans.png"

_LOANS = Path(__file__).parent / "data" / "credit_data.csv.gz"
_CREDIT = """\
Data: credit_data from the R package modeldata (MIT licence), which credits
Lluís A. Belanche Muñoz and Gaston Sanchez."""


def demo(
    plot: Annotated[Path, options.PLOT] = Path("queryforest-demo.png"),
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Label a real table of loans with sqbf and at random, and show both learning curves."""
    check_plot(plot, keep=[_LOANS])
    loans = qf.read_table(_LOANS)
    tell(f"Which of {len(loans):,} loans went bad? Each strategy picks rows to label, and the table answers.")
    simulation = qf.simulate(
        loans, "Status", sizes=[4, 8, 16, 32, 64, 128, 256], repeats=6, random_state=seed, n_jobs=jobs
    )
    show()
    show_simulation(simulation)
    simulation.plot(plot, title="Learning which loans go bad")
    show(f"\n{_CREDIT}\n\nThe learning curves are in {plot.resolve()}")
    show("Next, on a labelled table of your own: queryforest simulate DATA --target COLUMN")
