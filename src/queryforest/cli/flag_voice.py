"""How the command line words a remedy: as the flags that its commands really have."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from queryforest.errors import Action, Option, Voice
from queryforest.reading.read_options import typed_lines
from queryforest.wording import shell_quoted

# Where a command or a command's parameter is not named as in Python.
_COMMANDS = {"create": "init", "save_model": "save-model", "hints": "hint", "teach_file": "teach"}
_PARAMETERS = {"descriptions": "describe", "kinds": "kind", "n_jobs": "jobs", "random_state": "seed", "person": "by"}
_VALUE_FLAGS = {"stratify": "--positive"}  # for arguments whose own flag takes no value


def voice_of(group: Any, running: str | None) -> Voice:
    """`group` holds Click's commands. An option that the running command lacks is not advised."""
    return partial(_worded, group.commands, running)


def _worded(commands: Mapping[str, Any], running: str | None, named: Option | Action) -> str | None:
    if isinstance(named, Option):
        return _flag(commands.get(running or ""), named)
    name = _COMMANDS.get(named.name, named.name)
    words = [name if name in commands else None, *([_flag(commands.get(name), named.option)] if named.option else [])]
    return None if None in words else f"`{' '.join(map(str, words))}`"


def _flag(command: Any, option: Option) -> str | None:
    if option.name == "header":
        option = Option("no_header") if option.value is False else Option("header", typed_lines(option.value))
    wanted = option.name, _PARAMETERS.get(option.name)
    flag = next((each.opts[0] for each in command.params if each.name in wanted), None) if command else None
    if flag is None or option.value is None or option.value is True:
        return flag
    if option.name in _VALUE_FLAGS:
        flag += f" {_VALUE_FLAGS[option.name]}"
    if isinstance(option.value, dict):
        values = [f"{name}={value}" for name, value in option.value.items()]
    else:
        values = option.value if isinstance(option.value, list) else [option.value]
    return " ".join(f"{flag} {_quoted(str(value))}" for value in values)


def _quoted(value: str) -> str:
    """A lone mark is quoted too, or it would be read as the sentence's own."""
    return f'"{value}"' if value in (".", ",") else shell_quoted(value)
