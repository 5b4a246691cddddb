"""The routes that change a project's settings, hints and rows."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from queryforest.web.messages import Request, Text
from queryforest.web.page_voice import noting
from queryforest.web.site import TheJob

router = APIRouter(tags=["Settings"])


class NewHint(Request):
    condition: Text = Field(description='Such as "amount > 1000 and country = FR".')
    label: Text = Field(description='A class or, in regression, "high" or "low".')


class Hinted(BaseModel):
    number: int
    notes: list[str] = Field(description="What the user should know of.")


@router.post("/hints")
def add_hint(job: TheJob, given: NewHint) -> Hinted:
    """Add a rule of thumb. One that is there already keeps its number."""
    with noting() as notes:
        number = job.project.hint(given.condition, given.label)
    return Hinted(number=number, notes=notes)
