"""`queryforest review`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import queryforest as qf
from queryforest.cli import handing, steps
from queryforest.cli.terminal import show, show_table, tell
from queryforest.errors import ProjectError
from queryforest.wording import counted

if TYPE_CHECKING:
    from queryforest.project.agreement import Agreement
    from queryforest.project.batches.second_look import Item

EXAMPLE = "Example: queryforest review job -n 20 -o review.xlsx"

_SHOWN_TAGS = 10


def review(
    folder: steps.Folder,
    n: Annotated[int, typer.Option("-n", metavar="N", help="How many labels, besides the conflicts.")] = 20,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write them as a batch for `teach`.")
    ] = None,
    blind: Annotated[
        bool, typer.Option("--blind", help="Hand random labelled rows, without their labels, to a second person.")
    ] = False,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="With --blind, the second person.")] = None,
    force: steps.Force = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="With --blind, a seed for the draw.")] = None,
    as_json: steps.Json = False,
) -> None:
    """List the labels that the model doubts most, and those on which people differ."""
    from dataclasses import asdict

    from queryforest.project.settings import FIRST_LABELS
    from queryforest.project.teaching import logged_in

    project = qf.Project.open(folder)
    if blind:
        if not output or by is None or as_json:
            raise ProjectError("--blind writes a batch for a second person. Give --by NAME and -o FILE, and no --json.")
        batch = project.write_second_opinion(output, n, person=by, random_state=seed, force=force)
        tell(f"Batch {batch.batch}, with {counted(batch.rows, 'row')} that others have labelled, is in {output}")
        handing.tell_teach(project, folder, output, batch, by)
        return
    if by is not None or seed is not None:
        raise ProjectError("--by and --seed go with --blind. To name the reviewer, give --by to `teach`.")
    with steps.working("Checking the labels"):
        items, people = project.review(n, output, force=force)
    if as_json:
        print(json.dumps({"labels": [item._asdict() for item in items], **asdict(people)}, indent=2, default=str))
    else:
        _show_items(items)
        _show_people(people)
    if not items:
        if output:
            tell("No file was written.")
        steps.tell_next(folder, project.status())
    elif output:
        named = {each.name for each in people.people} - {FIRST_LABELS, logged_in()}
        tell(f"{output} has {counted(len(items), 'row')}. A label that you leave counts as confirmed.")
        tell(
            f'Next, correct the column "{project.settings()["target"]}", empty the cells that you did not check, '
            f"and run: {steps.command('teach', folder, output, *(('--by', 'NAME') if named else ()))}"
        )
    else:
        tell(f"To correct them: {steps.command('review', folder, '-n', n, '-o', steps.unused('review', '.xlsx'))}")


def _show_items(items: "list[Item]") -> None:
    from queryforest.evaluation.doubts import tag_change
    from queryforest.labels.classes import label_text as text

    def show_list(header: list[str], lines: "list[tuple[Item, list[str]]]") -> None:
        texts = any(item.text for item, _ in lines)
        cells = [[str(item.id), text(item.label), *own, *[item.text or ""] * texts] for item, own in lines]
        show_table(["Id", "Label", *header, *["Text"] * texts], cells, left=(1, 2, len(header) + 2))

    if conflicts := [(item, [item.conflict_text]) for item in items if item.conflict]:
        show("People differ on these rows. The latest label counts.")
        show_list(["Given"], conflicts)
        show()
    doubted = [item for item in items if not item.conflict]
    if doubted:
        show("The most doubted labels. A doubt under 0.5 is weak.")
        lines = []
        for item in doubted:
            suggested = tag_change(item.label, item.suggested) or text(item.suggested)
            lines.append((item, [suggested, f"{item.doubt:.2f}"]))
        show_list(["Suggested", "Doubt"], lines)
    elif not conflicts:
        show("No label can be doubted yet. That takes five labels or more, which are not all the same.")


def _show_people(people: "Agreement") -> None:
    from queryforest.labels.classes import label_text, six_digits

    if len(people.people) < 2:
        return
    show()
    counts = [[each.name, f"{each.labelled:,}", f"{each.pending:,}"] for each in people.people]
    show_table(["Person", "Labelled", "Pending"], counts)
    show()
    if not people.pairs:
        show("No two people have labelled the same row. `review --blind --by NAME -o FILE` asks for second opinions.")
        return
    regression = people.pairs[0].difference is not None
    lines = []
    for pair in people.pairs:
        figure = _spelt(pair.kappa)
        if pair.difference is not None:
            figure = label_text(six_digits(pair.difference))
        lines.append([f"{pair.first} and {pair.second}", f"{pair.shared:,}", f"{pair.agreement:.0%}", figure])
    show_table(["People", "Shared rows", "Agree", "Mean difference" if regression else "Kappa"], lines)
    for pair in (pair for pair in people.pairs if pair.tags):
        show(f"\n{pair.first} and {pair.second} share {pair.overlap:.0%} of a row's tags on average.")
        disputed = sorted((each for each in pair.tags if each.one), key=lambda each: -each.one)[:_SHOWN_TAGS]
        lines = [[label_text(each.tag), f"{each.both:,}", f"{each.one:,}", _spelt(each.kappa)] for each in disputed]
        if lines:
            show_table(["Most disputed tags", "Both gave it", "One did", "Kappa"], lines)


def _spelt(kappa: float | None) -> str:
    return "undefined" if kappa is None else f"{kappa:.2f}"
