"""The routes that start a project: send a file, see how it is read, correct that, and begin."""

from collections import Counter
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from queryforest.errors import LabelError
from queryforest.labels.classes import Classes, class_text, members, natural
from queryforest.labels.parsing import parse_target
from queryforest.project.project import Project
from queryforest.reading.description import describe
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.sheets import sheet_names
from queryforest.table.kind_names import KINDS
from queryforest.table.streaming.census import MOST_DISTINCT
from queryforest.web import messages
from queryforest.web.page_voice import noting, worded
from queryforest.web.site import Site, TheSite
from queryforest.web.upload import FileName, TokenInQuery

_FILE_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


def _require_no_project(site: TheSite) -> None:
    if site.job() is not None:
        raise HTTPException(409, "A project has been started here already. Load the page again.")


router = APIRouter(prefix="/start", tags=["Starting a project"], dependencies=[Depends(_require_no_project)])


@router.put("/file", openapi_extra={"requestBody": _FILE_BODY})
async def send_file(
    site: TheSite, request: Request, name: FileName = "", upload: TokenInQuery = ""
) -> messages.Description:
    """The body is the table's file. One that cannot be read as it is gives 400, and is kept for `describe`."""
    await site.uploads.receive(upload, name, request.stream())
    return await run_in_threadpool(describe_file, site, messages.Reading(upload=upload))


@router.get("/sheets", include_in_schema=False)
def list_sheets(site: TheSite, upload: TokenInQuery = "") -> messages.Sheets:
    """The names that `sheet` can take."""
    with site.uploads.held(upload) as file:
        return messages.Sheets(names=sheet_names(file))


@router.post("/describe")
def describe_file(site: TheSite, reading: messages.Reading) -> messages.Description:
    """How the file is read with these corrections."""
    as_text = () if reading.id_column is None else (reading.id_column,)
    kinds = reading.kinds | dict.fromkeys(as_text, "identifier")
    if reading.target is not None:
        kinds[reading.target] = "numeric" if reading.task == "regression" else "nominal"
    measured = reading.target if reading.task == "regression" else None
    options = ReadOptions(**reading.options(), kinds=kinds, as_text=as_text, measured=measured)
    with site.uploads.held(reading.upload) as file:
        found = describe(file, options, site.n_jobs, target=reading.target)
    target, classes = (None, []) if reading.target is None else _target(found, reading.target, reading.task)
    return messages.Description(
        name=file.name,
        rows=found["rows"],
        found=found["found"],
        notes=[worded(each) for each in found["warnings"]],
        columns=found["columns"],
        kinds=list(KINDS),
        classes=classes,
        target=target,
    )


@router.post("/project")
def start_project(site: TheSite, plan: messages.Plan) -> messages.NewProject:
    """Make the project in the folder that is served, as `init` does."""
    with site.uploads.held(plan.upload) as file:
        notes = _create(site, file, plan)
        site.uploads.clear()
    job = site.job()
    assert job is not None
    return messages.NewProject(ready=True, **job.lookups.summary(), notes=notes)


def _create(site: Site, file: Path, plan: messages.Plan) -> list[str]:
    """Returns the warnings."""
    with noting() as notes:
        Project.create(
            site.folder,
            file,
            plan.target,
            task=plan.task,
            classes=natural([name.strip() for name in plan.classes]) if plan.classes else None,
            id_column=plan.id_column,
            group_column=plan.group_column,
            cost_column=plan.cost_column,
            ignore=plan.ignore,
            kinds=plan.kinds,
            random_state=0,
            n_jobs=site.n_jobs,
            **plan.options(),
        )
    return notes


def _target(found: dict[str, Any], name: str, task: str) -> tuple[messages.DescribedTarget, list[str]]:
    """What a project would make of the target's cells, and the classes that it would take from them."""
    if "values" not in found:
        names = {each["name"].casefold(): each["name"] for each in found["columns"]}
        near = get_close_matches(name.casefold(), names, n=1)
        return messages.DescribedTarget(is_new=True, near=names[near[0]] if near else None), []
    counts, known = Counter(found["values"]), None if task == "regression" else Classes(tags=task == "tags")
    try:
        with noting():
            labels = parse_target(counts, name, known, from_file=True)
    except LabelError as error:
        return messages.DescribedTarget(is_new=False, problem=worded(error).replace("Nothing was saved.", "")), []
    count = sum(counts[cell] for cell in labels)
    if len(counts) > MOST_DISTINCT:  # The tally stopped there.
        count = found["rows"] - sum(each["missing"] for each in found["columns"] if each["name"] == name)
    classes = () if known is None else (each for own in labels.values() for each in sorted(members(own), key=str))
    return messages.DescribedTarget(is_new=False, labels=count), list(map(class_text, dict.fromkeys(classes)))
