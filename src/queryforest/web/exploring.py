"""The routes that search the pool."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, StrictBool

from queryforest.project.serving.explorer import Explorer, Order, Search
from queryforest.web.messages import MOST_ANSWERS, MOST_HELD, Name, Position, Request, Row, Text
from queryforest.web.site import TheJob

router = APIRouter(prefix="/explore")

_MOST_COMPARISONS = 20


class Choices(BaseModel):
    sparse: bool = Field(description="The table is a sparse matrix, which has no words or conditions.")
    levels: dict[str, list[str]] = Field(description="The commonest values of each column of categories.")


class Comparison(Request):
    column: Text
    sign: Literal["=", "!=", "<", "<=", ">", ">=", "contains"]
    value: Text = Field(description='With "=" and "!=", an empty one stands for a missing cell.')


class Filter(Request):
    person: Name
    words: str = Field("", max_length=1_000, description="A row must have them all. Those in quotes stay together.")
    comparisons: list[Comparison] = Field([], max_length=_MOST_COMPARISONS)
    either: StrictBool = Field(False, description="One of the comparisons is enough.")

    def search(self) -> Search:
        given = {name: value for name, value in self if name in Search.__dataclass_fields__}
        given["comparisons"] = [(each.column, each.sign, each.value) for each in self.comparisons]
        return Search(**given)


class Wanted(Filter):
    guessed: Text | None = Field(None, description="The class that the model must guess, or one of the tags.")
    low: float | None = Field(None, description="The least number that it may guess.")
    high: float | None = None
    order: Order = "table"
    sought: Text | None = Field(None, description='The class, for the order "likeliest".')
    like: Position | None = Field(None, description='The row, for the order "alike".')
    answered: StrictBool = Field(False, description="Find rows that have a label or a skip too.")
    start: Position = Field(0, description="The `next` of the last answer.")
    n: int = Field(50, ge=1, le=MOST_HELD, strict=True)
    floor: float | None = Field(None, description="The score that a row must beat.")


class Find(Row):
    score: float = Field(description="The higher comes first. For the order `likeliest` it is the chance.")
    guess: str | None = Field(description="null unless the search is by the model.")
    answered: bool
    label: str | None


class Stretch(BaseModel):
    rows: list[Find]
    next: int | None = Field(description="Where the search goes on. null once it has reached the table's end.")


class Found(Filter):
    rows: list[Position] = Field(max_length=MOST_ANSWERS, description="They show which columns hold the words.")


class Condition(BaseModel):
    condition: str


@router.get("/choices")
def choices(job: TheJob) -> Choices:
    """What a comparison can be built from."""
    return Choices(**Explorer(job.desk).choices())


@router.post("/rows")
def explore(job: TheJob, wanted: Wanted) -> Stretch:
    """Search for a moment, from `start` on. Gives the first n rows, or in any other order the n best of that stretch.

    Rows of an audit, of a goal's checks or of a second opinion, and those that others hold, are never found.
    """
    finds, stop = Explorer(job.desk).search(wanted.search(), wanted.start, wanted.n, wanted.floor)
    shown = job.lookups.rows([each.row for each in finds])
    return Stretch(rows=[Find(**row | each._asdict()) for row, each in zip(shown, finds, strict=True)], next=stop)


@router.post("/condition")
def condition(job: TheJob, found: Found) -> Condition:
    """The words and comparisons as one condition, which a hint can take."""
    return Condition(condition=Explorer(job.desk).condition(found.search(), found.rows))
