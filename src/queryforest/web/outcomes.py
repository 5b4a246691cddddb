"""The routes that show what has been done: the history, the progress and the downloads."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from queryforest.scratch import scratch_folder
from queryforest.table.writing import mark_accents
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


Excel = Annotated[bool, Query(description="Begin a file that has accents with the byte order mark that Excel needs.")]


@router.get("/downloads/labels.csv", response_class=Csv)
def labels_csv(
    job: TheJob, cells: Annotated[bool, Query(description="Add each row's own columns.")] = False, excel: Excel = False
) -> Csv:
    """As `export --audit` writes them."""
    return _download(lambda path: job.lookups.write_labels(path, cells), "labels.csv", excel)


@router.get("/downloads/predictions.csv", response_class=Csv)
def predictions_csv(job: TheJob, excel: Excel = False) -> Csv:
    """As `predict` writes them, from a model of all the labels so far."""
    return _download(job.lookups.write_predictions, "predictions.csv", excel)


def _download(write: Callable[[Path], None], name: str, excel: bool) -> Csv:
    with ExitStack() as making:
        write(file := making.enter_context(scratch_folder()) / name)
        if excel:
            mark_accents(file)
        scratch = making.pop_all()

    def chunks() -> Iterator[bytes]:
        with scratch, file.open("rb") as source:
            while chunk := source.read(_CHUNK):
                yield chunk

    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(file.stat().st_size)}
    return Csv(chunks(), headers=headers)
