"""The routes that show what has been done: the history, the progress and the downloads."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from queryforest.web import messages
from queryforest.web.site import TheJob

router = APIRouter(tags=["Results"])

_CHUNK = 2**20

Viewer = Annotated[
    str, Query(max_length=200, description="Who is looking. Others' labels that await a second opinion are left out.")
]


class Csv(StreamingResponse):
    media_type = "text/csv"


@router.get("/history")
def history(
    job: TheJob,
    search: Annotated[str, Query(max_length=1_000, description="A part of an id, label, note or name.")] = "",
    person: Annotated[str, Query(max_length=200, description="Gives this person's last answer to each row.")] = "",
    label: Annotated[str, Query(max_length=10_000)] = "",
    skipped: Annotated[bool, Query(description="Only the skips.")] = False,
    viewer: Viewer = "",
    offset: Annotated[int, Query(ge=0, le=messages.LAST_ROW)] = 0,
    limit: Annotated[int, Query(ge=0, le=messages.MOST_ANSWERS)] = 50,
) -> messages.History:
    """The answer that counts for each row, newest first."""
    page = job.lookups.history(viewer, offset, limit, search=search, person=person, label=label, skipped=skipped)
    entries = [messages.Entry(**line._asdict()) for line in page.lines]
    return messages.History(total=page.total, withheld=page.withheld, entries=entries)


@router.get("/progress")
def progress(job: TheJob, viewer: Viewer = "") -> messages.Progress:
    """The report as it was last computed. It never waits: ask again while `refreshing` is true."""
    return messages.Progress(**job.reporter.latest(job.lookups.withheld_from(viewer)))


@router.get("/downloads/labels.csv", response_class=Csv)
def labels_csv(job: TheJob, cells: Annotated[bool, Query(description="Add each row's own columns.")] = False) -> Csv:
    """As `export --audit` writes them."""
    return _download(lambda path: job.lookups.write_labels(path, cells), "labels.csv")


@router.get("/downloads/predictions.csv", response_class=Csv)
def predictions_csv(job: TheJob) -> Csv:
    """As `predict` writes them, from a model of all the labels so far."""
    return _download(job.lookups.write_predictions, "predictions.csv")


def _download(write: Callable[[Path], None], name: str) -> Csv:
    scratch = TemporaryDirectory(prefix="queryforest-")
    write(file := Path(scratch.name) / name)

    def chunks() -> Iterator[bytes]:
        with scratch, file.open("rb") as source:
            while chunk := source.read(_CHUNK):
                yield chunk

    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(file.stat().st_size)}
    return Csv(chunks(), headers=headers)
