"""Writing the predictions of a project or of a saved model, for the project's own rows or for a file's."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from queryforest import atomic
from queryforest.engine.threads import spans, thread_count, thread_map
from queryforest.errors import Option, QueryForestError, QueryForestWarning, Remedy
from queryforest.learner.snapshot import Snapshot
from queryforest.models.fitted import Fitted, read_fitted
from queryforest.models.foreign import Foreign
from queryforest.models.predicting import Predicting
from queryforest.models.prediction_table import Predictions, as_frame, of_file, stream_of, types_of
from queryforest.project import outputs
from queryforest.project.batches.own_guesses import Noted
from queryforest.project.db import files
from queryforest.project.storage import workers
from queryforest.project.workspace import Workspace
from queryforest.reading.folders import check_apart
from queryforest.reading.formats import column_names
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.addresses import Address
from queryforest.table.destinations import DatabaseTable
from queryforest.table.pool import PART_ROWS
from queryforest.table.streaming.stream import Stream, as_types
from queryforest.table.writing import check_destination, write_table

_PARTS_AT_ONCE = 4  # for each thread


class Extras(NamedTuple):
    """The columns that are asked for beside the usual ones."""

    coverage: float | None = None
    confidence: bool = False
    cells: bool = False

    def model_of(self, snapshot: Snapshot) -> Fitted | Foreign:
        model = snapshot.model() if self.coverage is None else snapshot.model_with_spread()
        return model.asked_for(self.coverage, self.confidence)


_PLAIN = Extras()


class PredictionFile:
    """Where predictions are to go. With a scheduler, a name without an ending is a folder that the workers write."""

    def __init__(
        self,
        path: Path | DatabaseTable,
        data: Path | Address | None,
        id_column: str | None,
        force: bool,
        scheduler: str | None,
        extras: Extras = _PLAIN,
    ) -> None:
        self._extras = extras
        self._path, self._data, self._id_column, self._force = path, data, id_column, force
        self._folder = path if isinstance(path, Path) and scheduler is not None and not path.suffix else None
        self._file = path if isinstance(path, Path) and not self._folder else None
        source = data.file if isinstance(data, Address) else data
        if self._file:
            atomic.check_output(self._file, keep=[source] if source else [])
        if self._folder:
            workers.check_folder(self._folder)
        else:
            check_destination(path)
        if source and isinstance(path, Path):
            check_apart(path / "part.parquet" if self._folder else path, source)
        self._cluster = None if scheduler is None else workers.connect(scheduler)

    def of_project(self, workspace: Workspace, options: ReadOptions) -> int:
        """Returns the number of rows."""
        if options.sql is not None and self._data is None:
            raise QueryForestError("A query needs its database. Name that after the project.")
        if self._folder:
            outputs.check_outside(workspace.path, self._folder)
        with nullcontext() if self._folder else outputs.output(workspace, self._path, self._force, files.PREDICTIONS):
            noted = Noted(workspace)
            with (
                self._of_data(self._extras.model_of(noted.snapshot), self._data, options)
                if self._data
                else nullcontext(of_pool(noted, self._id_column, self._extras))
            ) as predictions:
                count = self._write(predictions)
        noted.save()
        return count

    def of_saved_model(self, file: Path, options: ReadOptions, n_jobs: int | None, text_model: str | None) -> int:
        if self._file:
            atomic.check_output(self._file, keep=[file])
        model = replace(read_fitted(file, text_model), n_jobs=n_jobs)
        model = model.asked_for(self._extras.coverage, self._extras.confidence)
        if self._data is None:
            raise QueryForestError(f"A model file holds no rows. Name the table to predict after {file}.")
        with self._of_data(model, self._data, options) as predictions:
            if self._file:
                atomic.check_replaceable(self._file, self._force, partial(self._holds, self._file, model, predictions))
            return self._write(predictions)

    @contextmanager
    def _of_data(self, model: Predicting, data: Path | Address, options: ReadOptions) -> Iterator[Predictions]:
        data = workers.shared_data(data, self._cluster) if self._cluster else data
        with of_file(model, data, self._id_column, options, self._extras.cells) as predictions:
            if not self._id_column and model.id_column and model.id_column != predictions.columns[0]:
                cause = f'{data.name} has no column "{model.id_column}", so its rows are numbered from 0.'
                remedy = Remedy("Name another id with {}.", Option("id_column"))
                warnings.warn(QueryForestWarning(cause, remedy), stacklevel=2)
            yield predictions

    def _holds(self, file: Path, model: Predicting, predictions: Predictions) -> bool:
        """Only probabilities or intervals tell predictions from a person's labels, so plain numbers never count."""
        telling = bool(model.classes) or model.coverage is not None
        return telling and column_names(file)[1:] == predictions.columns[1:]

    def _write(self, predictions: Predictions) -> int:
        if self._cluster and self._folder:
            workers.write_folder(predictions, self._folder, self._cluster)
        elif self._cluster:
            workers.write_file(predictions, self._path, self._cluster)
        else:
            write_table(predictions, self._path)
        return len(predictions)


def of_pool(noted: Noted, id_column: str | None = None, extras: Extras = _PLAIN) -> Predictions:
    """For each of a project's own rows. They are named by the project's ids, unless another column is given."""
    snapshot, state = noted.snapshot, noted.state
    model = extras.model_of(snapshot)
    predict = snapshot.predictor(model)
    table, parts, name = state.table, state.pool.parts, id_column or state.settings.id_column
    ids = table.frame([name], []).to_series() if name else state.ids.series(state.settings.id_name, [])
    ids = ids.cast(table.stream.types[name]) if name else ids
    every = table.frame(None, []).schema if extras.cells else {}
    shown = {own: table.stream.types.get(own, kind) for own, kind in every.items() if own != name}

    def of_part(number: int) -> pl.DataFrame:
        part = parts[number]
        own = table.of_part(number, [name]).to_series().cast(ids.dtype) if name else pl.Series(ids.name, part.rows)
        outputs = predict(part.block(), part.rows)
        if note:
            note(part, outputs)
        return as_frame(model, own, outputs, as_types(table.of_part(number, [*shown]), shown) if shown else ())

    types, note = types_of(model, ids, shown), None if state.scheduler else noted.note_outputs  # Workers cannot note.
    of_parts = partial(by_parts, of_part, types, table.starts)
    sections = [range(*span) for span in spans(len(parts), max(limits.block_rows(len(types)) // PART_ROWS, 1))]
    whole = of_parts(range(len(parts)), state.n_jobs)
    return Predictions.of_sections(whole, lambda: [of_parts(section, 1) for section in sections])


def by_parts(
    of_part: Callable[[int], pl.DataFrame], types: pl.Schema, starts: Sequence[int], numbers: range, n_jobs: int | None
) -> Stream:
    """The frames of some parts of a pool, computed a few at a time."""

    def frames() -> Iterator[pl.DataFrame]:
        for a, b in spans(len(numbers), _PARTS_AT_ONCE * thread_count(n_jobs)):
            yield pl.concat(thread_map(of_part, numbers[a:b], n_jobs))

    return stream_of(types, starts[numbers.stop] - starts[numbers.start], frames)
