"""The routes by which History undoes and redoes anybody's change."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field, StrictBool

from queryforest.web import messages
from queryforest.web.site import TheJob

router = APIRouter()

Number = Annotated[int, Path(ge=1, le=messages.LAST_ROW, description="An entry's `change` in the history.")]


class Said(BaseModel):
    label: str | None = Field(description="null for a skip.")
    person: str


class Effect(BaseModel):
    row: int
    id: str
    now: Said | None = Field(description="The answer that counts, if any does.")
    then: Said | None = Field(description="The one that would count once the change is undone, or redone if it is.")


class PastChange(BaseModel):
    number: int
    person: str
    time: str
    file: str | None
    size: int
    undone: bool
    revision: int = Field(description="To send back as `seen`.")
    rows: list[Effect] = Field(description="The first 50, without those that wait for a second opinion.")


class Reversal(messages.Request):
    person: messages.Name
    undone: StrictBool = Field(description="true undoes the change. false gives its answers again, as a new change.")
    seen: messages.Position | None = Field(None, description="A `revision`. If its rows have changed since, 409.")


class Reversed(BaseModel):
    number: int = Field(description="The change that now holds these answers.")


@router.get("/history/{number}")
def past_change(job: TheJob, number: Number, viewer: messages.Viewer = "") -> PastChange:
    """A change, and what undoing or redoing it would do to its rows."""
    return PastChange(**job.lookups.change(number, viewer))


@router.put("/history/{number}")
def reverse(job: TheJob, number: Number, asked: Reversal) -> Reversed:
    """Undo or redo a change, whoever made it. Sending this again changes nothing."""
    return Reversed(number=job.desk.reverse(number, asked.undone, asked.person, asked.seen))
