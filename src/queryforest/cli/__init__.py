"""The command line. A command imports the library inside its function, so that `--help` starts at once."""

import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

import queryforest
from queryforest.cli import (
    add,
    audit,
    configure,
    demo,
    estimate,
    explain,
    export,
    hint,
    history,
    init,
    inspect,
    predict,
    query,
    release,
    report,
    review,
    save_model,
    serve,
    simulate,
    status,
    teach,
    threshold,
    train,
    undo,
)
from queryforest.cli.flag_voice import voice_of
from queryforest.cli.passwords import set_aside
from queryforest.cli.terminal import tell
from queryforest.errors import Message, QueryForestError, invalid_text

_INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 100_000
# Each module has the command of its own name, and an EXAMPLE.
_PANELS = {
    "Looking at a table": [demo, inspect],
    "A labelling job": [init, hint, serve, query, teach, status],
    "Its results": [audit, estimate, threshold, report, predict, explain, review, export, save_model],
    "Changing a job": [add, configure, release, undo, history],
    "With a table that has its labels": [simulate, train],
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, modules in _PANELS.items():
    for module in modules:
        app.command(epilog=module.EXAMPLE, rich_help_panel=panel)(getattr(module, module.__name__.rpartition(".")[2]))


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
    if arguments is None:  # The process is ours. Most objects are those of modules, and collecting them is in vain.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)
    words = set_aside(sys.argv[1:] if arguments is None else arguments)

    def worded(message: object) -> str:
        group = typer.main.get_group(app)
        return message.worded(voice_of(group, words[0])) if isinstance(message, Message) else str(message)

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {' '.join(worded(message).split())}")
        try:
            app(words, prog_name="queryforest")  # Given no words, Typer would expand * and %X% on Windows.
        except QueryForestError as error:
            _fail(worded(error))
        except OSError as error:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        except UnicodeEncodeError as error:  # An argument was typed in another encoding than the system's.
            _fail(invalid_text(error))
        except MemoryError:
            _fail("There is not enough memory. Try fewer rows or columns.")
        except SystemExit as stop:
            if stop.code == _INTERRUPTED:  # Typer turns Ctrl-C into this status, and says nothing.
                tell("Interrupted.")
            raise


def _fail(message: str) -> NoReturn:
    tell(f"Error: {message}")
    sys.exit(1)
