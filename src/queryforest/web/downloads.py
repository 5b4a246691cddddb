"""The routes that give the job's results as files."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import StreamingResponse

from queryforest.project.exports import write_labels, write_whole
from queryforest.project.serving.finishing import write_model, write_predictions
from queryforest.scratch import scratch_folder
from queryforest.table.writing import mark_accents
from queryforest.web.site import TheJob
from queryforest.wording import counted

router = APIRouter(prefix="/downloads", tags=["Results"])

_CHUNK = 2**20

Kind = TypeVar("Kind", bound=StreamingResponse)
Cells = Annotated[bool, Query(description="Add each row's own columns.")]
Excel = Annotated[bool, Query(description="Begin a file that has accents with the byte order mark that Excel needs.")]


class Csv(StreamingResponse):
    media_type = "text/csv"


class Binary(StreamingResponse):
    media_type = "application/octet-stream"


def _keep_blind(job: TheJob, viewer: Annotated[str, Query(max_length=200, include_in_schema=False)] = "") -> None:
    """The page names who is looking, and asks again without the name if they insist."""
    if viewer and (rows := job.lookups.withheld_from(viewer)):
        raise HTTPException(
            409,
            f"This file gives away what others answered for {counted(len(rows), 'row')} that you may get for a second "
            "opinion. If you read it first, your opinion is no longer independent.",
        )


_BLIND = [Depends(_keep_blind)]


@router.get("/labelled.csv", response_class=Csv, dependencies=_BLIND, include_in_schema=False)
def labelled_csv(job: TheJob, cells: Cells = False) -> Csv:
    """Every row, with the model's label where no person gave one, as `export --all` writes them."""
    return _download(Csv, partial(write_whole, job.desk.workspace, cells=cells), "labelled.csv")


@router.get("/labels.csv", response_class=Csv, dependencies=_BLIND)
def labels_csv(job: TheJob, cells: Cells = False, excel: Excel = False) -> Csv:
    """As `export --audit` writes them."""
    write = partial(write_labels, job.desk.workspace, cells=cells, audit=True, everything=False)
    return _download(Csv, write, "labels.csv", excel)


@router.get("/predictions.csv", response_class=Csv, dependencies=_BLIND)
def predictions_csv(job: TheJob, excel: Excel = False) -> Csv:
    """As `predict` writes them, from a model of all the labels so far."""
    return _download(Csv, partial(write_predictions, job.desk.workspace), "predictions.csv", excel)


@router.get("/model.qf", response_class=Binary, include_in_schema=False)
def model_file(
    job: TheJob,
    positive: Annotated[str | None, Query(max_length=10_000, description="The class that `threshold` is for.")] = None,
    threshold: Annotated[float | None, Query(description="Answer that class from this probability on.")] = None,
    edition: Annotated[int | None, Query(description="The threshold's. Gives 409 if the project has moved on.")] = None,
) -> Binary:
    """As `save-model` writes it."""
    if (positive is None) != (threshold is None):
        raise HTTPException(400, "A threshold and its class go together. Give both, or neither.")
    cut = None if positive is None or threshold is None else {positive: threshold}
    return _download(Binary, partial(write_model, job.desk.workspace, threshold=cut, edition=edition), "model.qf")


def _download(kind: type[Kind], write: Callable[[Path], object], name: str, excel: bool = False) -> Kind:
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
    return kind(chunks(), headers=headers)
