"""What the offered routes take and give. Labels, ids and cells travel as text, so that JavaScript rounds none of them.

A field in `SkipJsonSchema` is the page's own. The page's own routes have their messages beside them.
"""

from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from queryforest.labels.classes import MOST_CLASSES
from queryforest.project.serving.profiles import Cell, Profile
from queryforest.project.settings import FIRST_LABELS
from queryforest.web.upload import Token

MOST_HELD = 200
MOST_ANSWERS = 1_000
LAST_ROW = 2**53


def _of_a_person(name: str) -> str:
    if name == FIRST_LABELS:
        raise ValueError(f'"{name}" is kept for the labels that came with the table. Give another name')
    return name


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(_of_a_person)
]
Key = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(max_length=10_000)]
Position = Annotated[int, Field(ge=0, le=LAST_ROW, strict=True, description="A row's position in the table, from 0.")]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Task = Literal["classification", "regression", "tags"]
Viewer = Annotated[
    str, Query(max_length=200, description="Who is looking. Others' labels that await a second opinion are left out.")
]


class Request(BaseModel):
    """A misspelt field is an error, since passing over it would lose what it holds."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Problem(BaseModel):
    detail: str = Field(description="The cause and, where there is one, the remedy.")


class Team(Request):
    audit_share: Share = Field(description="Of the rows handed out, the share that are drawn at random for the audit.")
    double_share: Share = Field(description="The share of rows that go to a second person.")
    lease_minutes: float = Field(gt=0, strict=True, description="After this long unheard of, a person's rows return.")


class NewTeam(Team):
    seen: SkipJsonSchema[Team | None] = None  # The settings that were shown. If they have changed since, 409.


class ClassCount(BaseModel):
    name: str
    count: int


class Cost(BaseModel):
    column: str
    spent: float
    pending: float = Field(description="What the rows that are out for labelling will cost.")


class NoProject(BaseModel):
    ready: Literal[False]


class Project(BaseModel):
    ready: Literal[True]
    key: str = Field(description="Tells this project from another one that is served at the same address.")
    name: str
    target: str
    task: Task
    classes: list[ClassCount]
    fixed_classes: bool
    decimal: SkipJsonSchema[Literal[".", ","] | None]  # The table's decimal mark, or null if it has both.
    group_column: str | None
    cost: Cost | None
    id_name: str
    rows: int
    labelled: int
    audited: int
    skipped: int
    pending: int
    edition: int = Field(description="Rises with each change of the labels, the rows or the settings.")
    layout: int = Field(description="Rises when the rows or the settings change. Fetch the columns again then.")
    team: Team
    people: list[str]


class NewProject(Project):
    notes: list[str] = Field(description="What was decided about the table that the user should know of.")


class Columns(BaseModel):
    columns: list[Profile]
    order: list[int] = Field(description="Places in `columns`, the most telling first.")


class Row(BaseModel):
    row: int
    id: str
    audit: bool
    cost: float | None
    cells: list[Cell] = Field(description="In the order of `columns`.")


class Rows(BaseModel):
    rows: list[Row]


class HandRequest(Request):
    person: Name
    n: int = Field(ge=0, le=MOST_HELD, strict=True, description="Top up to so many rows. 0 only renews the leases.")
    drafted: SkipJsonSchema[list[Position]] = Field([], max_length=MOST_HELD)  # to get back, if their lease has ended


class Hand(Rows):
    preparing: bool = Field(description="More rows are on their way. Ask again soon.")
    exhausted: bool = Field(description="No more rows are left for this person.")


class Release(Request):
    person: Name
    rows: list[Position] | None = Field(None, max_length=MOST_ANSWERS, description="By default, all that they hold.")


class Released(BaseModel):
    released: int


class Chance(BaseModel):
    name: str
    chance: float


class Reason(BaseModel):
    column: str
    change: float = Field(description="What this cell adds to the guess's chance, or to the predicted number.")


class Guess(BaseModel):
    label: str
    chances: list[Chance] = Field(description="The likeliest first. Empty for regression.")
    reasons: list[Reason] = Field(description="The few cells that count most, the largest first.")


class Answer(Request):
    row: Position
    label: Text | None = Field(description='null skips the row. Tags are sent as "a;b", and no tag as "none".')
    note: Text | None = None
    # The `change` of the row's answer that was shown, or 0 for none. If it has another since, 409.
    seen: SkipJsonSchema[Position | None] = None


class Labels(Request):
    key: Key = Field(description="Unique to this change. Sending it again records nothing.")
    project: Key = Field(description="The project's `key`.")
    person: Name
    answers: list[Answer] = Field(min_length=1, max_length=MOST_ANSWERS)
    review: bool = Field(False, description="The person saw the earlier label, so this is no second opinion.")
    explored: SkipJsonSchema[bool] = False  # A search found the rows. Refused if one is no longer free.


class Receipt(BaseModel):
    number: int | None = Field(description="As `history` and `undo` count changes. null if it changed nothing.")
    repeated: bool


class Undo(Request):
    person: Name
    key: Key = Field(description="That of the change to take back.")


class Excerpt(BaseModel):
    column: str
    text: str


class Entry(BaseModel):
    row: int
    id: str
    label: str | None = Field(description="null for a skip.")
    note: str | None
    person: str
    time: str
    audit: bool
    change: SkipJsonSchema[int]  # The number of the change that gave this answer.
    state: SkipJsonSchema[Literal["counts", "replaced", "undone"]]
    cells: SkipJsonSchema[list[Excerpt]] = []


class Overtaken(Problem):
    newer: list[Entry] = Field(description="The answers that the person has not seen.")


class History(BaseModel):
    total: int = Field(description="The entries that match, on all pages.")
    withheld: int = Field(description="Rows that are left out because they wait for a second opinion.")
    entries: list[Entry]


class Doubt(BaseModel):
    row: int
    id: str
    label: str
    suggested: str
    score: float
    person: str | None
    text: SkipJsonSchema[str | None]  # The start of the row's.


class Opinion(BaseModel):
    person: str
    label: str


class Conflict(BaseModel):
    row: int
    id: str
    answers: list[Opinion]
    text: SkipJsonSchema[str | None]


class Progress(BaseModel):
    html: str | None = Field(description="The report's sections, for `static/report.css`. null until the first are in.")
    time: str | None
    refreshing: bool = Field(description="Newer figures are on their way.")
    problem: str | None = Field(description="Why the last refresh failed, if it did.")
    estimate: dict[str, Any] | None = Field(description="As in `status --json`.")
    advice: dict[str, Any] | None = Field(description="As in `status --json`.")
    doubts: list[Doubt]
    conflicts: list[Conflict]
    to_review: SkipJsonSchema[int]  # The rows in doubt or in dispute, of which the first are listed.
    withheld: SkipJsonSchema[int]  # Rows that are left out because they wait for a second opinion.
    doubts_need: SkipJsonSchema[int | None]  # If none can be doubted yet: the labels, not all alike, that it takes.


class FileForm(Request):
    """How to read the uploaded file. What is left out is found from the file."""

    upload: Token = ""
    separator: Key | None = None
    encoding: Key | None = None
    sheet: Key | None = None
    header: StrictBool | int | tuple[int, int] | Key | None = Field(default=None, description='3, "1-3" or false.')
    quoting: Literal["double", "backslash", "none"] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    last_year: int | None = None

    def options(self) -> dict[str, Any]:
        """As `ReadOptions` takes them."""
        return {name: getattr(self, name) for name in FileForm.model_fields if name != "upload"}


class Reading(FileForm):
    kinds: dict[Text, Text] = {}
    target: Text | None = None
    task: Task = "classification"
    id_column: Text | None = None


class Plan(Reading):
    """The project to make of the uploaded file."""

    target: Text
    classes: list[Text] | None = Field(None, max_length=MOST_CLASSES, description="By default any, as they are given.")
    ignore: list[Text] = []
    group_column: Text | None = None
    cost_column: Text | None = None


class Sheets(BaseModel):
    names: list[str] = Field(description="Empty unless the file is a workbook.")


class DescribedTarget(BaseModel):
    is_new: bool = Field(description="The table has no such column.")
    labels: int = 0
    problem: str | None = Field(default=None, description="Why its cells cannot be labels as they are.")
    near: str | None = Field(default=None, description="The column that a new name may be a misspelling of.")


class DescribedColumn(BaseModel):
    name: str
    kind: str
    reason: str
    missing: int
    distinct: int
    examples: list[str]


class Description(BaseModel):
    name: str
    rows: int
    found: dict[str, str | int] = Field(description="The file's format, and its encoding, separator or sheet.")
    notes: list[str]
    columns: list[DescribedColumn]
    kinds: list[str] = Field(description="Those that can be chosen.")
    classes: list[str] = Field(description="The target's values, the commonest first, unless there are too many.")
    target: SkipJsonSchema[DescribedTarget | None]  # null if none was named
