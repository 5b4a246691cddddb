"""`Project`: the learner's loop, with every step kept on disk."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.checks import as_list
from queryforest.errors import LabelError
from queryforest.labels.classes import TASKS, Classes, as_array, label_key
from queryforest.project.db import handouts, leases, log
from queryforest.project.db.database import Database
from queryforest.project.db.log import Lesson, Outcome
from queryforest.project.settings import Settings
from queryforest.project.standing import status_of
from queryforest.project.state import State, edition
from queryforest.reading.read_options import ReadOptions
from queryforest.table.batch import Batch

if TYPE_CHECKING:
    import polars as pl

    from queryforest.learner.snapshot import Snapshot
    from queryforest.project.changes import Added
    from queryforest.table.schema import Schema

Result = TypeVar("Result")
Location = str | os.PathLike[str]


class Project:
    """A labelling job in a folder. Make one with `create`, and come back to it with `open`.

    It has `ActiveLearner`'s methods, and each change is on disk when the call returns. Any number of threads and
    processes can work on one project. Rows come back as polars frames.
    """

    def __init__(self, path: Location, *, n_jobs: int | None = None, scheduler: str | None = None) -> None:
        self.path = Path(path).expanduser().absolute()
        self._database, self._n_jobs = Database.open(self.path), checks.jobs(n_jobs)
        self._scheduler = scheduler
        with self._database.read() as db:
            self._last_state = State.load(db, self.path, self._n_jobs, self._scheduler)
        self._last_learner: tuple[State, object, Snapshot] | None = None

    @classmethod
    def open(cls, path: Location, *, n_jobs: int | None = None, scheduler: str | None = None) -> "Project":
        """Open an existing project. Given the address of a Dask `scheduler`, its workers go through the rows."""
        return cls(path, n_jobs=n_jobs, scheduler=scheduler)

    @classmethod
    def create(
        cls,
        path: Location,
        table: Any,
        target: str = "label",
        *,
        task: str = "classification",
        classes: Any = None,
        strategy: Any = "sqbf",
        model: str = "auto",
        id_column: str | None = None,
        ignore: Collection[str] = (),
        kinds: Mapping[str, str] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        **reading: Any,
    ) -> "Project":
        """Start a project in a new folder, with a copy of the table's rows.

        Args:
            path: The folder. It must not exist, or be empty.
            table: A path or a frame.
            target: The name of what is to be predicted. If the table has such a column, its filled cells are the
                first labels. It is never an input.
            scheduler: The address of a Dask scheduler, whose workers read the table, which must be Parquet.
            reading: For a file, `read_table`'s `separator`, `encoding`, `sheet`, `decimal` and `date_order`.

        The other arguments are `ActiveLearner`'s. A strategy or model of your own cannot be stored.
        """
        from queryforest.project import changes
        from queryforest.project.storage import creation

        target, options = checks.name("target", target), ReadOptions(kinds=kinds or {}, **reading)
        settings = Settings(
            target,
            checks.one_of("task", task, TASKS),
            checks.seed(random_state),
            [],
            id_column=None if id_column is None else str(id_column),
            classes=None if classes is None else list(Classes.given(classes).names),
            ignore=[name for name in checks.names(ignore) if name != target],
            kinds={name: kind for name, kind in options.kinds.items() if name != target},
            reading={name: reading[name] for name in ("decimal", "date_order") if reading.get(name)},
        )
        folder = Path(path).expanduser().resolve()
        settings = changes.with_learning(settings, strategy, model)
        creation.create(folder, table, settings, options, checks.jobs(n_jobs), scheduler)
        return cls(path, n_jobs=n_jobs, scheduler=scheduler)

    def __repr__(self) -> str:
        status = self.status()
        counts = ", ".join(f"{status[name]:,} {name}" for name in ("rows", "labelled", "pending"))
        return f"Project({self.path.name!r}, {counts})"

    def _repr_html_(self) -> str:
        from queryforest.display.summaries import job_card

        return job_card(f"Project {self.path.name}", self.status(), self.schema)

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns."""
        with self._reading() as (db, state):
            return as_array(log.classes(db, state.settings).names)

    @property
    def schema(self) -> "Schema":
        """How the columns are read."""
        return self._state().schema

    def status(self, *, refresh: bool = False) -> dict[str, Any]:
        """The counts of rows, labels and classes, the settings, and what to do next, as plain values.

        "advice" and "estimate" are those that were last computed, or None. `refresh` computes and stores them.
        """
        fresh = {}
        if refresh:
            from queryforest.project.refresh import refresh_figures

            fresh = refresh_figures(self)
        with self._reading() as (db, state):
            return status_of(db, state) | fresh

    def query(self, n: int, *, exclude: Any = (), person: str | None = None, random_state: int | None = None) -> Batch:
        """Hand out at most n rows. They are pending, and are not handed out again, until taught or released."""
        return self._hand_out(n, exclude, person, random_state)[1]

    def audit(self, n: int, *, stratify: Any = None, exclude: Any = (), person: str | None = None) -> Batch:
        """As `ActiveLearner.audit`. The rows are pending until they are taught."""
        return self._hand_out(n, exclude, person, None, audit=True, stratify=stratify)[1]

    def preview_audit(self, n: int, *, stratify: Any = None) -> dict[Any, float]:
        """How many rows of each class the model expects such an audit to hold. It changes no state."""
        from queryforest.learner.auditing import preview_audit

        return preview_audit(self._learner(), n, stratify)

    def pending(self, batch: int | None = None) -> Batch:
        """The rows that were handed out and have not come back: all, or those of the batch with this number."""
        with self._reading() as (db, state):
            scores = {each.row: each.score for each in handouts.pending(db, batch)}
        rows = np.fromiter(scores, np.int64, len(scores))
        return Batch(rows, state.ids.ids(rows), state.table.take(rows), np.array(list(scores.values()), np.float64))

    def release(self, which: Any = None, /, *, rows: Any = None, ids: Any = None, batch: int | None = None) -> int:
        """Let pending rows be handed out again: those named, those of a numbered batch, or all. Returns how many."""
        named = any(each is not None for each in (which, rows, ids))
        positions = self._state().ids.find(which, rows, ids).tolist() if named else None
        with self._database.write() as db:
            return handouts.release(db, positions, batch)

    def teach(
        self,
        which: Any = None,
        /,
        labels: Any = None,
        *,
        rows: Any = None,
        ids: Any = None,
        person: str | None = None,
        notes: Any = None,
    ) -> Outcome:
        """As `ActiveLearner.teach`. `person` defaults to the login name, and `notes` has a text or None a row."""
        positions = self._state().ids.find(which, rows, ids).tolist()
        texts = [None] * len(positions) if notes is None else as_list(notes, "the notes")
        if len(texts) != len(positions):
            raise LabelError(f"There are {len(positions):,} rows and {len(texts):,} notes. Nothing was saved.")
        noted = {row: str(text) for row, text in zip(positions, texts, strict=True) if label_key(text) is not None}
        given = [] if labels is None else as_list(labels, "the labels")
        return self._record(Lesson(positions, given, notes=noted, person=person))

    def skip(self, which: Any = None, /, *, rows: Any = None, ids: Any = None, person: str | None = None) -> Outcome:
        """Never ask for these rows again, and do not train on them."""
        return self._record(Lesson(skips=self._state().ids.find(which, rows, ids).tolist(), person=person))

    def undo(self, number: int | None = None, *, person: str | None = None) -> int:
        """Take back the last `teach` or `skip`, or the one with this number, and return its number."""
        with self._writing() as (db, state):
            return log.undo(db, state.settings, number, _person(person)).number

    def history(self) -> "pl.DataFrame":
        """Every label and skip that was ever given, oldest first, with who gave it, when, and in which batch."""
        from queryforest.project.exports import history

        with self._reading() as (db, state):
            entries = log.entries(db, state.settings)
        return history(state, entries)

    def labelled(self) -> tuple[Any, NDArray[Any]]:
        """The training set, in the table's order: its rows and their labels."""
        with self._reading() as (db, state):
            answers = log.answers(db, state.settings)
        return state.table.take(answers.rows), as_array(answers.values)

    def predict(self, new: Any = None) -> NDArray[Any]:
        """The likeliest class, or the predicted number, for each row of the pool or of `new`."""
        return self._learner().predict(new)

    def predict_proba(self, new: Any = None) -> NDArray[np.float64]:
        """Each class's probability for each row of the pool or of `new`."""
        return self._learner().predict_proba(new)

    def predict_dask(self, frame: Any) -> Any:
        """As `ActiveLearner.predict_dask`."""
        from queryforest.models.lazy import lazy_predictions

        return lazy_predictions(self._learner().model(), frame)

    def save_model(self, path: Location) -> None:
        """Write the current predictor to a file that `load_model` reads."""
        from queryforest.project.outputs import check_outside

        check_outside(self.path, file := Path(path).expanduser())
        self._learner().model().save(file)

    def add(self, table: Any, *, relearn: bool = False, **reading: Any) -> "Added":
        """Put more rows at the end of the pool, except those whose id it has. `relearn` learns the schema afresh."""
        from queryforest.project import changes

        return self._change(lambda state: changes.add(self._database, state, table, ReadOptions(**reading), relearn))

    def configure(
        self,
        *,
        strategy: Any = None,
        model: str | None = None,
        classes: Any = None,
        rename: Mapping[Any, Any] | None = None,
        id_column: str | None = None,
        ignore: Collection[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        random_state: int | None = None,
        relearn: bool = False,
    ) -> None:
        """Replace the settings that are given. The labels stay. `rename` gives classes new names, or merges them."""
        from queryforest.project import changes

        target = self._state().settings.target
        given: dict[str, Any] = {
            "classes": None if classes is None else list(Classes.given(classes).names),
            "id_column": None if id_column is None else str(id_column),
            "ignore": None if ignore is None else [name for name in checks.names(ignore) if name != target],
            "kinds": None if kinds is None else {name: kind for name, kind in kinds.items() if name != target},
            "seed": None if random_state is None else checks.seed(random_state),
        }

        def change(state: State) -> None:
            settings = replace(state.settings, **{name: value for name, value in given.items() if value is not None})
            settings = changes.with_learning(settings, strategy, model) if strategy or model is not None else settings
            changes.configure(self._database, state, settings, rename or {}, relearn)

        self._change(change)

    def _change(self, work: Callable[[State], Result]) -> Result:
        from queryforest.project.changes import Overtaken

        self._database.require_writable()
        while True:
            with suppress(Overtaken), self._turn():
                return work(self._state())

    def _hand_out(
        self,
        n: int,
        exclude: Any,
        person: str | None,
        seed: int | None,
        *,
        audit: bool = False,
        stratify: Any = None,
        allowed: NDArray[np.bool_] | None = None,
    ) -> tuple[int | None, Batch]:
        """A batch and its number. The round runs outside any transaction, so that it holds up no `teach`."""
        self._database.require_writable()
        from queryforest.learner.auditing import draw_audit

        person, n, spare = _person(person), checks.whole_number("n", n), 0
        leases.expire(self._database)
        while True:
            with self._turn():
                with self._reading() as (db, state):
                    out = np.array([each.row for each in handouts.pending(db)], np.int64)
                    learner = self._learner_of(db, state)
                if seed is not None:
                    learner = replace(learner, seed=checks.seed(seed))
                barred = np.concatenate([out, state.ids.find(rows=() if exclude is None else exclude)])
                ask = n + spare
                batch = learner.batch(
                    draw_audit(learner, n, stratify, barred) if audit else learner.pick(ask, barred, allowed)
                )
                if not len(batch):
                    return None, batch
                rows, scores = batch.rows.tolist(), np.nan_to_num(batch.scores)
                with self._database.write() as db:
                    kept = np.flatnonzero(np.isin(rows, handouts.free(db, rows)))[:n]
                    if len(kept) < min(n, len(rows)) and (audit or len(rows) == ask or not len(kept)):
                        spare = 2 * spare + 4 * (len(rows) - len(kept))  # A busy page would overtake every round.
                        continue
                    rows, own = batch.rows[kept].tolist(), scores[kept].tolist()
                    if audit:
                        return handouts.hand_out_audit(db, rows, own, state.n_rows, person), batch
                    number = handouts.hand_out(db, rows, own, "training", state.settings.strategy, person)
                if len(kept) < len(batch):
                    batch = Batch(batch.rows[kept], batch.ids[kept], batch.table[kept], batch.scores[kept])
                return number, batch

    def _record(self, lesson: Lesson, *, dry_run: bool = False) -> Outcome:
        lesson = replace(lesson, person=_person(lesson.person))
        with self._reading() if dry_run else self._writing() as (db, state):
            return log.record(db, state.settings, lesson, dry_run=dry_run)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Rounds that ran at once would pick the same rows, and all but one in vain. Safety does not rest on this."""
        from filelock import FileLock

        with ExitStack() as held:
            with suppress(OSError):
                held.enter_context(FileLock(self.path / "cache" / "turn.lock"))
            yield

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, State]]:
        with self._database.read() as db:
            yield db, self._state_of(db)

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, State]]:
        with self._database.write() as db:
            yield db, self._state_of(db)

    def _state(self) -> State:
        with self._reading() as (_, state):
            return state

    def _state_of(self, db: Connection) -> State:
        state = self._last_state
        if edition(db) != state.edition:
            state = self._last_state = State.load(db, self.path, self._n_jobs, self._scheduler)
        return state

    def __snapshot__(self) -> Any:
        return self._learner()

    def _learner(self) -> "Snapshot":
        with self._reading() as (db, state):
            return self._learner_of(db, state)

    def _learner_of(self, db: Connection, state: State) -> "Snapshot":
        """The learner of these labels. It is kept, with its fitted model, until they change."""
        last, revision = self._last_learner, (log.revision(db), handouts.audit_count(db))
        if last is None or last[:2] != (state, revision):
            learner = replace(state.blank, answers=log.answers(db, state.settings))
            last = self._last_learner = state, revision, learner
        return last[2]


def _person(person: str | None) -> str | None:
    return None if person is None else checks.name("person", person)
