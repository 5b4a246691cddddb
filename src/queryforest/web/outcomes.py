"""The routes that show what has been done: the history and the progress."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from queryforest.web import messages
from queryforest.web.site import TheJob

router = APIRouter(tags=["Results"])

Row = Annotated[int, Field(ge=0, le=messages.LAST_ROW)]


@router.get("/history")
def history(
    job: TheJob,
    search: Annotated[str, Query(max_length=1_000, description="Words in an id, cell, label, note or name.")] = "",
    person: Annotated[str, Query(max_length=200, description="Gives this person's last answer to each row.")] = "",
    label: Annotated[str, Query(max_length=10_000)] = "",
    skipped: Annotated[bool, Query(description="Only the skips.")] = False,
    every: Annotated[bool, Query(include_in_schema=False)] = False,  # also the answers that were replaced or undone
    row: Annotated[tuple[Row, ...], Query(max_length=messages.MOST_HELD, include_in_schema=False)] = (),  # only these
    cells: Annotated[int, Query(ge=0, le=20, include_in_schema=False)] = 0,  # of each row, to add
    viewer: messages.Viewer = "",
    offset: Annotated[int, Query(ge=0, le=messages.LAST_ROW)] = 0,
    limit: Annotated[int, Query(ge=0, le=messages.MOST_ANSWERS)] = 50,
) -> messages.History:
    """The answer that counts for each row, newest first."""
    filters = {"person": person, "label": label, "skipped": skipped, "every": every, "rows": row}
    return messages.History(**job.lookups.history(viewer, offset, limit, search, cells, **filters))


@router.get("/progress")
def progress(job: TheJob, viewer: messages.Viewer = "") -> messages.Progress:
    """The report as it was last computed. It never waits: ask again while `refreshing` is true."""
    return messages.Progress(**job.reporter.latest(job.lookups.withheld_from(viewer)))
