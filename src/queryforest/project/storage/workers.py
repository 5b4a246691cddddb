"""A project on a Dask cluster whose workers see its folder. They read and write the files, so no rows are sent."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from queryforest import atomic
from queryforest.errors import QueryForestError
from queryforest.project.storage import store
from queryforest.reading.folders import is_parquet, parquet_files
from queryforest.reading.matrix_files import is_sparse
from queryforest.table.addresses import Address, is_place, located
from queryforest.table.destinations import DatabaseTable
from queryforest.table.remote.sections import on_workers
from queryforest.table.streaming.stream import Stream, only
from queryforest.table.writing import write_table

if TYPE_CHECKING:
    from queryforest.models.prediction_table import Predictions
    from queryforest.table.pool import Pool
    from queryforest.table.remote.cluster import Cluster


def connect(scheduler: str) -> "Cluster":
    from queryforest.table.remote.cluster import Cluster

    return Cluster.at(scheduler)


def shared_pool(pool: "Pool", table: store.StoredTable, scheduler: str) -> "Pool":
    cluster = connect(scheduler)
    cluster.require_files([table.folder / store.FOLDER / table.parts[-1].file])
    from queryforest.table.remote.dask_pool import share_out

    return share_out(pool, cluster)


def shared_data(data: Any, cluster: "Cluster") -> Path:
    """The path by which every worker finds a table."""
    place = located(data) if is_place(data) else None
    if isinstance(place, Address):
        raise QueryForestError("A database is read on this machine, so leave out the scheduler for this step.")
    path = place and place.absolute()
    if path is not None and not path.exists():
        raise QueryForestError(f"There is no file {data}.")
    if is_sparse(data):
        raise QueryForestError(
            "A sparse matrix is read on this machine, so leave out the scheduler for this step. A project that is "
            "made from one can be queried with a scheduler."
        )
    if path is None or not (path.is_dir() or is_parquet(path)):
        raise QueryForestError(
            f"Workers read only a Parquet file or a folder of them, and {path.name if path else 'a frame'} is "
            "neither. Give the table as Parquet, or leave out the scheduler for this step."
        )
    cluster.require_files(parquet_files(path)[0] if path.is_dir() else [path])
    return path


def check_folder(folder: Path) -> None:
    """Refuse a path where the workers' files would replace or join others."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise QueryForestError(f"{folder} exists and is not an empty folder. Delete it, or choose another path.")
    atomic.check_output(folder.resolve().with_name(uuid4().hex))


def write_file(predictions: "Predictions", path: Path | DatabaseTable, cluster: "Cluster") -> None:
    """The workers compute them, and they are written here."""

    def blocks(names: list[str]) -> Any:
        sections = predictions.sections()
        return cluster.each(lambda number: only(sections[number].collect(), names), range(len(sections)), large=True)

    write_table(Stream(predictions.types, len(predictions), blocks), path)


def write_folder(predictions: "Predictions", folder: Path, cluster: "Cluster") -> None:
    """The workers write a Parquet file for each section. The folder is there whole or not at all."""
    folder, sections = folder.resolve(), predictions.sections()
    staging = folder.with_name(f".{folder.name}.unfinished-{uuid4().hex[:8]}")
    digits = len(str(len(sections) - 1))  # so that any reader lists them in order

    def write(number: int, section: Stream) -> None:
        write_table(section.collect(), staging / f"part-{number:0{digits}}.parquet")

    staging.mkdir()
    try:
        cluster.require_files([staging])
        list(on_workers(cluster, sections, write))
        for left in staging.glob(".*"):  # by a worker that was killed
            left.unlink()
        staging.rename(folder)
        atomic.sync_folder(folder.parent)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
