"""The routes that show and change a project's settings, hints and rows, and that start it over."""

import warnings
from collections.abc import Callable
from typing import Generic, TypeVar

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field

from queryforest.errors import QueryForestWarning
from queryforest.labels.classes import class_text
from queryforest.project.starting_over import why_it_stays
from queryforest.web import messages
from queryforest.web.change_line import Changed
from queryforest.web.messages import Key, Text
from queryforest.web.page_voice import strategies_for
from queryforest.web.setting_forms import AimForm, ClassesForm, ColumnsForm, Form, GuidelinesForm, TextForm
from queryforest.web.site import Job, TheJob, TheSite
from queryforest.web.upload import FileName, TokenInQuery

router = APIRouter()

Values = TypeVar("Values", bound=Form)


class Change(messages.Request):
    key: Key | None = Field(None, description="Unique to this change. With one, the answer comes within seconds.")


class Shown(BaseModel, Generic[Values]):
    values: Values
    version: str


class Filled(Change, Generic[Values]):
    values: Values
    version: Key = Field(description="That of the values that the form began with. If they have changed since: 409.")


class KnownColumn(BaseModel):
    name: str
    kind: str


class Settings(BaseModel):
    guidelines: Shown[GuidelinesForm]
    classes: Shown[ClassesForm]
    aim: Shown[AimForm]
    text: Shown[TextForm]
    columns: Shown[ColumnsForm]
    kinds: list[KnownColumn] = Field(description="How each column is read at present. Empty for a sparse matrix.")
    strategies: dict[str, tuple[str, str]] = Field(description="Those that serve the task: a title, and what it does.")
    must_stay: str | None = Field(description="Why the project cannot be started over.")
    changing: bool = Field(description="A change is under way.")


class Guidelines(BaseModel):
    text: str
    descriptions: list[tuple[str, str]] = Field(description="The classes that have one, each with it.")


class NewHint(Change):
    condition: Text = Field(description='Such as "amount > 1000 and country = FR".')
    label: Text = Field(description='A class or, in regression, "high" or "low".')


class OldHint(Change):
    number: int = Field(strict=True)
    condition: str = Field(description="The number of a hint that was dropped may have gone to another.")


class Hint(BaseModel):
    number: int
    condition: str
    label: str
    rows: int = Field(description="That meet it.")
    labelled: int
    agree: int
    counts: bool = Field(description="Whether the model still heeds it.")


class MoreRows(Change, messages.FileForm):
    pass


class StartOver(messages.Request):
    project: Key = Field(description="The project's `key`.")


@router.get("/settings")
def settings(job: TheJob) -> Settings:
    """Each form's values, with their version."""
    state, classes = job.desk.workspace.state_and_classes()

    def shown(kind: type[Values]) -> Shown[Values]:
        values = kind.of(state, classes)
        return Shown[kind](values=values, version=values.version(job.lookups.key))  # type: ignore[valid-type]

    columns = () if state.settings.sparse_columns else state.schema.columns
    return Settings(
        guidelines=shown(GuidelinesForm),
        classes=shown(ClassesForm),
        aim=shown(AimForm),
        text=shown(TextForm),
        columns=shown(ColumnsForm),
        kinds=[KnownColumn(name=column.name, kind=column.kind) for column in columns],
        strategies=strategies_for(state.settings.regression, classes),
        must_stay=why_it_stays(job.desk.workspace),
        changing=job.changes.busy,
    )


@router.put("/settings/guidelines")
def set_guidelines(job: TheJob, given: Filled[GuidelinesForm]) -> Changed:
    """Set what labellers are told."""
    return _configure(job, given)


@router.put("/settings/classes")
def set_classes(job: TheJob, given: Filled[ClassesForm]) -> Changed:
    """Add, rename, merge and describe classes. One that is left out is removed, unless a label or hint has it."""
    return _configure(job, given)


@router.put("/settings/aim")
def set_aim(job: TheJob, given: Filled[AimForm]) -> Changed:
    """Set the goal and the strategy."""
    return _configure(job, given)


@router.put("/settings/text")
def set_text(job: TheJob, given: Filled[TextForm]) -> Changed:
    """Use the default text model, which is downloaded if need be, or none."""
    return _configure(job, given)


@router.put("/settings/columns")
def set_columns(job: TheJob, given: Filled[ColumnsForm]) -> Changed:
    """Set the columns' kinds and roles."""
    return _configure(job, given)


@router.get("/guidelines")
def guidelines(job: TheJob) -> Guidelines:
    """What labellers are told. It changes with the project's `layout`."""
    state, classes = job.desk.workspace.state_and_classes()
    lines = ClassesForm.of(state, classes).lines
    described = [(line.name, line.description) for line in lines if line.description]
    return Guidelines(text=state.settings.guidelines, descriptions=described)


@router.get("/hints")
def hints(job: TheJob) -> list[Hint]:
    """The rules of thumb, with what the labels say of each."""
    return [Hint.model_validate(each | {"label": class_text(each["label"])}) for each in job.project.hints()]


@router.post("/hints")
def add_hint(job: TheJob, given: NewHint) -> Changed:
    """Add a rule of thumb. One that is there already keeps its number."""
    return _change(job, given, lambda: job.project.hint(given.condition, given.label))


@router.post("/hints/drop")
def drop_hint(job: TheJob, given: OldHint) -> Changed:
    """Take back a hint."""

    def drop() -> None:
        present = job.desk.workspace.state().settings.present_hints
        if (given.number, given.condition) not in [(each.number, each.condition) for each in present]:
            raise HTTPException(409, "This hint has been removed already. Nothing was changed.")
        job.project.drop_hint(given.number)

    return _change(job, given, drop)


@router.put("/more/file", status_code=204)
async def send_more(site: TheSite, _: TheJob, request: Request, upload: TokenInQuery, name: FileName = "") -> None:
    """The body is a file with more rows. Nothing is added yet."""
    await site.uploads.receive(upload, name, request.stream())


@router.post("/more/rows")
def add_rows(site: TheSite, job: TheJob, given: MoreRows) -> Changed:
    """Add the rows of the file that was sent, as `add` does."""

    def add() -> int:
        with site.uploads.held(given.upload) as file:
            added = job.project.add(file, **given.options())
            site.uploads.discard(given.upload)
        if added.known:
            warnings.warn(QueryForestWarning(f"The project had {added.known:,} of these rows already."), stacklevel=1)
        if added.labels:
            warnings.warn(QueryForestWarning(f"{added.labels:,} of the new rows came with a label."), stacklevel=1)
        return added.rows

    return _change(job, given, add)


@router.post("/start-over", status_code=204)
def start_over(site: TheSite, job: TheJob, given: StartOver) -> None:
    """Delete a project in which no answer was ever given. The page then starts another."""
    if given.project != job.lookups.key:
        raise HTTPException(409, "Another project is served here now. Nothing was changed.")
    site.start_over(job)


def _configure(job: Job, given: Filled[Values]) -> Changed:
    def configure() -> None:
        state, classes = job.desk.workspace.state_and_classes()
        if given.values.of(state, classes).version(job.lookups.key) != given.version:
            raise HTTPException(409, "These settings were changed elsewhere meanwhile. Nothing was saved.")
        job.project.configure(**given.values.changes(state, classes))

    return _change(job, given, configure)


def _change(job: Job, given: Change, work: Callable[[], int | None]) -> Changed:
    def change() -> int | None:
        with job.desk.workspace.turn():  # A command's change that is under way ends first, and is then seen.
            pass
        number = work()
        job.desk.follow()
        return number

    return job.changes.run(given.key, change)
