"""The routes by which people get rows and give labels."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, HTTPException, Path
from fastapi.responses import JSONResponse

from queryforest.errors import ProjectError
from queryforest.project.serving.guessing import guess_of
from queryforest.project.serving.old_views import Overtaken
from queryforest.project.team import Team
from queryforest.web import messages
from queryforest.web.page_voice import worded
from queryforest.web.site import Job, TheJob, TheSite

router = APIRouter(tags=["Labelling"])

RowInPath = Annotated[int, Path(ge=0, le=messages.LAST_ROW, description="A row's position in the table, from 0.")]


@router.get("/project")
def project(site: TheSite) -> messages.Project | messages.NoProject:
    """What is to be labelled, and the counts so far."""
    job = site.job()
    return messages.NoProject(ready=False) if job is None else messages.Project(ready=True, **job.lookups.summary())


@router.put("/team")
def team(job: TheJob, given: messages.NewTeam) -> messages.Team:
    """Set how the work is shared out. It is kept in the project."""
    new = given.model_dump(exclude={"seen"})
    job.desk.set_team(Team(**new), Team(**given.seen.model_dump()) if given.seen else None)
    return messages.Team(**new)


@router.get("/columns")
def columns(job: TheJob) -> messages.Columns:
    """Each column's kind and distribution."""
    return messages.Columns(**job.lookups.columns())


@router.post("/hand")
def hand(job: TheJob, asked: messages.HandRequest) -> messages.Hand:
    """Top up a person's rows and renew their lease. Gives all the rows that they hold, in order."""
    held = job.desk.hand(asked.person, asked.n, asked.drafted)
    if held.preparing and not held.rows and job.desk.failure:
        raise HTTPException(503, job.desk.failure)
    return messages.Hand(rows=_shown(job, held.rows), preparing=held.preparing, exhausted=held.exhausted)


@router.post("/release")
def release(job: TheJob, asked: messages.Release) -> messages.Released:
    """Return a person's rows to the pool."""
    return messages.Released(released=job.desk.release(asked.person, asked.rows))


@router.get("/rows/{row}")
def row(job: TheJob, row: RowInPath) -> messages.Row:
    """One row's cells, each set against its column."""
    return _shown(job, [_existing(job, row)])[0]


@router.get("/rows/{row}/guess")
def guess(job: TheJob, row: RowInPath) -> messages.Guess:
    """What the latest model makes of a row. 409 without a model, and for a row that must be labelled blind."""
    return messages.Guess(**guess_of(job.desk, _existing(job, row)))


@router.post("/labels", response_model=messages.Receipt)
def labels(job: TheJob, given: messages.Labels) -> messages.Receipt | JSONResponse:
    """Record labels and skips, all or none. They are on disk when the answer comes."""
    if given.project != job.lookups.key:
        raise HTTPException(409, "These labels are for another project than the one served here. Nothing was saved.")
    answers = [(each.row, each.label, each.note) for each in given.answers]
    seen = {each.row: each.seen for each in given.answers if each.seen is not None}
    try:
        number, repeated = job.desk.record(given.key, given.person, answers, given.review, seen, given.explored)
    except Overtaken as error:
        newer = job.lookups.history(given.person, 0, len(error.rows), rows=error.rows)["entries"]
        return JSONResponse(messages.Overtaken(detail=worded(error), newer=newer).model_dump(), 409)
    except ProjectError as error:  # The fault is the folder's and not the labels', so the sender must keep them.
        raise HTTPException(503, worded(error)) from error
    return messages.Receipt(number=number, repeated=repeated)


@router.post("/undo")
def undo(job: TheJob, asked: messages.Undo) -> messages.Rows:
    """Take back one of a person's changes. Its rows go to the front of their hand, unless it was a review."""
    return messages.Rows(rows=_shown(job, job.desk.undo(asked.person, asked.key)))


def _existing(job: Job, row: int) -> int:
    if row >= (n_rows := job.lookups.n_rows):
        raise HTTPException(404, f"There is no row {row}: the table has {n_rows:,}.")
    return row


def _shown(job: Job, rows: Sequence[int]) -> list[messages.Row]:
    return [messages.Row(**each) for each in job.lookups.rows(rows)]
