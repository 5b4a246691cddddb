"""`--model-from`, which every command that uses a project's model shares."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from queryforest.errors import QueryForestError

_USAGE = "--model-from takes MODULE:NAME, such as mine:model for `model` in mine.py"
_given: dict[str, str] = {}  # to the running command, under the name of each command that takes the flag


def repeated(command: str) -> list[str]:
    """The words with which an advised command goes on with the same model."""
    return ["--model-from", _given[command]] if command in _given else []


def _estimator(context: typer.Context, named: str | None) -> Any:
    """The estimator that is named, or the one that a class or function of that name makes."""
    if named is None:
        return None
    module, _, name = named.rpartition(":")
    module = module.removesuffix(".py").removeprefix("./").removeprefix(".\\")
    if not all(word.isidentifier() for word in f"{module}.{name}".split(".")):
        raise QueryForestError(f'{_USAGE}, and was given "{named}".')
    sys.path.insert(0, str(Path.cwd()))
    try:
        found = resolve_name(f"{module}:{name}")
        made = found() if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")) else found
    except Exception as error:  # It is the user's code, which may raise anything.
        raise QueryForestError(f"{named} gives no model. {type(error).__name__}: {error}") from error
    if not hasattr(made, "fit"):
        raise QueryForestError(f"{named} gives {made!r:.60}, which is no estimator. Does a function lack its `return`?")
    group: Any = context.find_root().command
    takers = (name for name, each in group.commands.items() if any("--model-from" in flag.opts for flag in each.params))
    _given.update(dict.fromkeys(takers, named))
    context.find_root().call_on_close(_given.clear)
    return made


ModelFrom = Annotated[
    Any,
    typer.Option(
        "--model-from",
        metavar="MODULE:NAME",
        parser=str,
        callback=_estimator,
        help="Use your own scikit-learn estimator, or what makes one, for this run. It is not stored.",
    ),
]
