"""The routes that start a project: send a file, see how it is read, correct that, and begin."""

import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool

from queryforest.errors import LabelError, QueryForestWarning
from queryforest.labels.classes import Classes, class_text, natural
from queryforest.labels.parsing import parse_target
from queryforest.project.project import Project
from queryforest.reading.description import describe
from queryforest.reading.read_options import ReadOptions
from queryforest.table.kind_names import KINDS
from queryforest.web import messages
from queryforest.web.page_voice import worded
from queryforest.web.site import Site, TheSite
from queryforest.web.upload import TokenInQuery

_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_FORM = ("separator", "encoding", "sheet", "header", "quoting", "decimal", "date_order", "last_year")


def _require_no_project(site: TheSite) -> None:
    if site.job() is not None:
        raise HTTPException(409, "A project has been started here already. Load the page again.")


router = APIRouter(prefix="/start", tags=["Starting a project"], dependencies=[Depends(_require_no_project)])


@router.put("/file", openapi_extra={"requestBody": _FILE})
async def send_file(
    site: TheSite,
    request: Request,
    name: Annotated[str, Query(max_length=1_000, description="For messages.")] = "",
    upload: TokenInQuery = "",
) -> messages.Description:
    """The body is the table's file. One that cannot be read as it is gives 400, and is kept for `describe`."""
    await site.uploads.receive(upload, name, request.stream())
    return await run_in_threadpool(describe_file, site, messages.Reading(upload=upload))


@router.post("/describe")
def describe_file(site: TheSite, reading: messages.Reading) -> messages.Description:
    """How the file is read with these corrections."""
    as_text = () if reading.id_column is None else (reading.id_column,)
    kinds = reading.kinds | dict.fromkeys(as_text, "identifier")
    if reading.target is not None:
        kinds[reading.target] = "numeric" if reading.task == "regression" else "nominal"
    options = ReadOptions(**_form(reading), kinds=kinds, as_text=as_text)
    with site.uploads.held(reading.upload) as file:
        found = describe(file, options, site.n_jobs, target=reading.target)
    return messages.Description(
        name=file.name,
        rows=found["rows"],
        found=found["found"],
        notes=[worded(each) for each in found["warnings"]],
        columns=found["columns"],
        kinds=list(KINDS),
        classes=_classes(found.get("values", {})) if reading.task == "classification" else [],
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
    """Returns the warnings. They can be caught, since no other thread reads a table before there is a project."""
    with warnings.catch_warnings(record=True, action="always", category=QueryForestWarning) as caught:
        Project.create(
            site.folder,
            file,
            plan.target,
            task=plan.task,
            classes=natural([name.strip() for name in plan.classes]) if plan.classes else None,
            id_column=plan.id_column,
            ignore=plan.ignore,
            kinds=plan.kinds,
            random_state=0,
            n_jobs=site.n_jobs,
            **_form(plan),
        )
    return list(dict.fromkeys(worded(each.message) for each in caught if each.category is QueryForestWarning))


def _classes(counts: dict[Any, int]) -> list[str]:
    """As a project would take them from the target's cells. None, if these look like measurements."""
    with suppress(LabelError), warnings.catch_warnings(action="ignore"):
        labels = parse_target(Counter(counts), "target", Classes(), from_file=True)
        return [class_text(name) for name in dict.fromkeys(labels.values())]
    return []


def _form(reading: messages.Reading) -> dict[str, Any]:
    return {name: getattr(reading, name) for name in _FORM}
