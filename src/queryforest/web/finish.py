"""The routes that tell how good the result is, find a threshold, and draw the audit that both need."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from queryforest.evaluation.audit_sample import AuditNeeded
from queryforest.evaluation.thresholds import threshold
from queryforest.labels.classes import class_text
from queryforest.project.serving import finishing
from queryforest.web.messages import Name, Request, Share, Text
from queryforest.web.site import TheJob

MOST_AUDITED = 20_000

router = APIRouter(prefix="/finish")


class Goal(BaseModel):
    measure: Literal["accuracy", "recall"]
    level: float
    stage: Literal["learning", "checking", "proved"]
    progress: float = Field(description="Of the proof, from 0 to 1.")
    labels_left: int | None
    headline: str
    reasons: list[str]


class Outlook(BaseModel):
    goal: Goal | None
    waiting: int = Field(description="The page's audit rows that have no answer yet.")


class Quality(BaseModel):
    headline: str | None = Field(description="null while the audit shows nothing of the model.")
    notes: list[str]


class Aim(Request):
    positive: Text = Field(description="The class to flag.")
    precision: Share | None = None
    recall: Share | None = None


class Figure(BaseModel):
    value: float
    low: float
    high: float


class Threshold(BaseModel):
    positive: str
    value: float
    precision: Figure
    recall: Figure
    flagged: int
    rows: int
    notes: list[str]
    edition: int = Field(description="The project's, when the search began.")


class Audit(Request):
    rows: Annotated[int, Field(ge=1, le=MOST_AUDITED, strict=True, description="So many are to wait in all.")]
    stratify: Text | None = Field(None, description="Draw more of the rows that the model suspects of this class.")


class Draw(Audit):
    person: Name


class Shortfall(BaseModel):
    cause: str
    audit: Audit = Field(description="What to draw and label before asking again.")


@router.get("")
def outlook(job: TheJob) -> Outlook:
    """Where the goal stands. It never waits for a fit."""
    return Outlook(**finishing.outlook(job.desk.workspace))


@router.get("/quality")
def quality(job: TheJob) -> Quality:
    """What the audit says of the model of all the labels so far. It waits for that model."""
    return Quality(**finishing.quality(job.desk.workspace))


@router.post("/threshold")
def find_threshold(job: TheJob, aim: Aim) -> Threshold | Shortfall:
    """As the command `threshold`, for either a precision or a recall. Nothing is stored."""
    with job.desk.workspace.reading() as (db, state):
        edition = finishing.edition_of(db, state)
    snapshot = job.desk.workspace.snapshot()
    try:
        found = threshold(snapshot, aim.positive, precision=aim.precision, recall=aim.recall)
    except AuditNeeded as error:
        # A precision is of the rows that the model suspects, and a uniform audit holds few of those.
        stratify = aim.positive if snapshot.has_model and (error.stratified or aim.precision is not None) else None
        return Shortfall(cause=error.cause, audit=Audit(rows=min(error.rows, MOST_AUDITED), stratify=stratify))
    figures = {"precision": found.precision._asdict(), "recall": found.recall._asdict()}
    return Threshold.model_validate(
        vars(found) | figures | {"positive": class_text(found.positive), "edition": edition}
    )


@router.post("/audit")
def draw_audit(job: TheJob, draw: Draw) -> Outlook:
    """Draw random rows that measure the model. Whoever asks for rows next gets these first."""
    finishing.lay_out_audit(job.desk.workspace, draw.rows, draw.person, draw.stratify)
    return outlook(job)
