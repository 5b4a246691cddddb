"""The command line. A command imports the library inside its function, so that `--help` starts at once."""

import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

import queryforest
from queryforest.cli import demo, init, predict, simulate, status, train
from queryforest.cli.terminal import tell
from queryforest.errors import QueryForestError

_INTERRUPTED = 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command(epilog=demo.EXAMPLE)(demo.demo)
app.command(epilog=init.EXAMPLE)(init.init)
app.command(epilog=status.EXAMPLE)(status.status)
app.command(epilog=simulate.EXAMPLE)(simulate.simulate)
app.command(epilog=train.EXAMPLE)(train.train)
app.command(epilog=predict.EXAMPLE)(predict.predict)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"queryforest {queryforest.__version__}")
        raise typer.Exit


@app.callback(epilog="Example: queryforest demo")
def _queryforest(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find the rows of a table that are worth labelling next."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit. A mistake ends in one message, with no traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {' '.join(str(message).split())}")
        try:
            app(arguments, prog_name="queryforest")
        except QueryForestError as error:
            _fail(str(error))
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except MemoryError:
            _fail("There is not enough memory. Try fewer rows or columns.")
        except SystemExit as stop:
            if stop.code == _INTERRUPTED:  # Typer turns Ctrl-C into this status, and says nothing.
                tell("Interrupted.")
            raise


def _fail(message: str) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(1)
