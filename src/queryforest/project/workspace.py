"""An open project from the inside: its transactions, and its state and snapshot as they stand."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from queryforest.errors import ProjectError
from queryforest.labels.classes import Classes
from queryforest.project.db import handouts, ledger, log, pursuits, stored
from queryforest.project.db.database import Database
from queryforest.project.state import State

if TYPE_CHECKING:
    from queryforest.engine.trees import Floats
    from queryforest.learner.snapshot import Snapshot


class Workspace:
    """Any number of threads can share one. It notices what other processes change."""

    def __init__(
        self, path: Path, n_jobs: int | None = None, scheduler: str | None = None, run_model: Any = None
    ) -> None:
        self.path = path.expanduser().absolute()
        self.database = Database.open(self.path)
        with self.database.read() as db:
            self._state = State.load(db, self.path, n_jobs, scheduler, run_model)
        if run_model is not None:
            from queryforest.models.choices import check_model

            check_model(run_model, self._state.settings.regression, self._state.settings.tags)
        self._snapshot: tuple[object, Snapshot] | None = None  # with what it was made from
        self._costs: tuple[State, Floats] | None = None  # likewise

    @contextmanager
    def reading(self) -> Iterator[tuple[Connection, State]]:
        with self.database.read() as db:
            yield db, self._state_in(db)

    @contextmanager
    def writing(self, *, rehearsal: bool = False) -> Iterator[tuple[Connection, State]]:
        with self.database.write(rehearsal=rehearsal) as db:
            yield db, self._state_in(db)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Rounds that ran at once would pick the same rows, and all but one in vain. Safety does not rest on this."""
        from filelock import FileLock

        with ExitStack() as held:
            with suppress(OSError):
                held.enter_context(FileLock(self.path / "cache" / "turn.lock"))
            yield

    def state(self) -> State:
        with self.reading() as (_, state):
            return state

    def state_and_classes(self) -> tuple[State, Classes]:
        with self.reading() as (db, state):
            return state, log.classes(db, state.settings)

    def snapshot(self) -> "Snapshot":
        with self.reading() as (db, state):
            return self.snapshot_in(db, state)

    def snapshot_in(self, db: Connection, state: State) -> "Snapshot":
        """As this transaction sees it."""
        last, source = self._snapshot, (state, log.revision(db), handouts.audit_count(db), pursuits.version(db))
        if last is None or last[0] != source:
            from queryforest.project.storage.kept_model import KeptModel

            answers, pursuit = log.answers(db, state.settings), pursuits.load(db, state.settings)
            costs, keeper = self.costs_in(db, state), KeptModel(state, answers)
            snapshot = replace(state.blank, answers=answers, pursuit=pursuit, costs=costs, keeper=keeper)
            last = self._snapshot = source, snapshot
        return last[1]

    def costs_in(self, db: Connection, state: State) -> "Floats | None":
        """Each row's, if the project has a cost column. They are read once for each state."""
        if state.settings.cost_column is None:
            return None
        if (last := self._costs) is None or last[0] is not state:
            last = self._costs = state, ledger.load(db)
        return last[1]

    def _state_in(self, db: Connection) -> State:
        state = self._state
        if state.parts and stored.first_part(db) != state.parts[0][0]:
            raise ProjectError(f"{self.path} holds another project now. Open it again. Nothing was changed.")
        if stored.edition(db) != state.edition:
            state = self._state = State.load(db, self.path, state.n_jobs, state.scheduler, state.run_model)
        return state
