"""`queryforest inspect`."""

import json
from dataclasses import replace

import typer

from queryforest.cli import options, steps
from queryforest.cli.flag_voice import voice_of
from queryforest.cli.passwords import place
from queryforest.cli.terminal import show, show_table, tell
from queryforest.reading.read_options import ReadOptions, typed_lines
from queryforest.table.addresses import Address
from queryforest.wording import counted, text_model_offer

EXAMPLE = "Example: queryforest inspect loans.csv --kind Time=nominal"

_OVERRIDDEN = ("encoding", "separator", "sheet", "quoting", "header")
_SPARSE_SHOWN = 10


@options.with_reading_or_query
def inspect(
    context: typer.Context,
    data: options.Source,
    kind: options.Kinds = None,
    ignore: options.Ignore = None,
    as_json: steps.Json = False,
    *,
    reading: ReadOptions,
) -> None:
    """Show how a file is read, what each column is taken for, and which option changes that."""
    from queryforest.reading.description import describe

    source = place(data)
    with steps.working("Reading the table"):
        found = describe(source, replace(reading, kinds=options.parse_kinds(kind)), ignore=ignore or ())
    voice = voice_of(context.find_root().command, "inspect")
    found["warnings"] = [each.worded(voice) for each in found["warnings"]]
    found["columns"] = [each | {"option": voice(each["option"])} for each in found["columns"]]
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        width = found.get("width", len(found["columns"]))
        show(f"{source.name}: {counted(found['rows'], 'row')}, {counted(width, 'column')}")
        for name, value in found["found"].items():
            shown = repr(value) if name == "separator" else value
            flag = name.partition("_")[0]
            show(f"  {name.replace('_', ' '):<13}{shown}{f'  (--{flag})' if flag in _OVERRIDDEN else ''}")
        show()
        lines = [
            [
                *(each["name"], each["kind"], f"{each['missing']:,}", _distinct(each["distinct"])),
                *(" | ".join(each["examples"]), each["reason"], each["option"]),
            ]
            for each in found["columns"][: _SPARSE_SHOWN if found.get("sparse") else None]
        ]
        header = ["Column", "Kind", "Missing", "Distinct", "Examples", "Read as", "To change it"]
        show_table(header, lines, left=(1, 4, 5, 6))
        if more := len(found["columns"]) - len(lines):
            show(f"and {more:,} more, which --json lists.")
    for message in found["warnings"]:
        tell(f"Warning: {message}")
    if texts := [each["name"] for each in found["columns"] if each["kind"] == "text"]:
        tell(text_model_offer(texts, "init --text-model default"))
    given = options.reading_flags(reading) | {"header": reading.header and typed_lines(reading.header)}
    flags = {f"--{name.replace('_', '-')}": value for name, value in given.items() if value}
    repeated = [*(("--kind", each) for each in kind or ()), *(("--ignore", each) for each in ignore or ())]
    typed = [word for pair in (*flags.items(), *repeated) for word in pair]
    typed += ["--no-header"] if reading.header is False else []
    start = steps.command("init", steps.unused("job", ""), source, "--target", "label", *typed)
    tell(f"Next, with the name of what you want to predict as the target: {start}")
    if isinstance(source, Address) and source.secrets:
        tell("The password is left out of that command. Put it back, or into the variable PGPASSWORD.")


def _distinct(count: int) -> str:
    from queryforest.table.streaming.census import MOST_DISTINCT

    return f"{count:,}" if count < MOST_DISTINCT else f"about {count:,}"
