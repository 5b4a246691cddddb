"""Handing out rows in a file: a batch, an audit, or labelled rows for a second opinion."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from queryforest.errors import Action, Option, ProjectError, Remedy, TableError
from queryforest.project import outputs
from queryforest.project.batches.allowed import allowed_rows
from queryforest.project.batches.file_columns import find_column
from queryforest.project.batches.form import write_form
from queryforest.project.batches.label_studio.tasks import config_path, write_tasks
from queryforest.project.db import files, handouts, ledger
from queryforest.project.dispatch import hand_out, hand_out_again, hand_out_audit
from queryforest.project.standing import goal_of
from queryforest.project.state import State
from queryforest.project.workspace import Workspace
from queryforest.reading.read_options import ReadOptions
from queryforest.table.writing import check_table_ending
from queryforest.wording import suggestion


@dataclass(frozen=True)
class Written:
    """A batch that is in a file."""

    batch: int  # its number
    rows: int
    config: Path | None  # the labelling config beside Label Studio's tasks
    advice: dict[str, Any] | None = None  # as in `status`, if the labels had outgrown the last
    cost: float | None = None  # of its rows, if the project has a cost column


class BatchFile:
    """Where a batch is to go. It is checked when it is made, before any round, and again when it is written."""

    def __init__(self, workspace: Workspace, path: Path, show: Sequence[str], force: bool) -> None:
        self._workspace, self._path, self._force = workspace, path, force
        self._config = config_path(path) if path.suffix.lower() == ".json" else None
        if not self._config:
            check_table_ending(path)
        for file in filter(None, (self._config, path)):
            outputs.check_output(workspace, file, force)
        self._shown = [_column(workspace.state(), name) for name in show]

    def query(
        self,
        n: int | None,
        budget: float | None,
        where: Sequence[str],
        only: Path | None,
        options: ReadOptions,
        person: str | None,
        seed: int | None,
    ) -> Written:
        if only and only.resolve() == self._path.resolve():
            raise ProjectError(
                f"{self._path} cannot be written: it lists the rows to choose from. Choose another path."
            )
        with self._workspace.reading() as (db, state):
            allowed = allowed_rows(db, state, where, only, options)
        number, batch = hand_out(self._workspace, n, person, budget=budget, seed=seed, allowed=allowed)
        if number is None:
            raise self._none_left(limited=allowed is not None)
        return self._deliver(number, batch.rows.tolist())

    def audit(self, n: int, budget: float | None, stratify: object, person: str | None, seed: int | None) -> Written:
        number, batch = hand_out_audit(self._workspace, n, person, budget=budget, seed=seed, stratify=stratify)
        if number is None:
            cause = "No rows are left to draw: every row is labelled, skipped, pending or in an audit."
            raise ProjectError(cause, "No audit was written.")
        return self._deliver(number, batch.rows.tolist())

    def second_opinion(self, n: int, person: str, seed: int | None) -> Written:
        return self._deliver(*hand_out_again(self._workspace, n, person, seed))

    def again(self, batch: int) -> Written:
        with self._workspace.reading() as (db, _):
            rows = [each.row for each in handouts.pending(db, batch)]
        if not rows:
            remedy = Remedy("Leave out {} to get a new batch.", Option("again"))
            raise ProjectError(f"Batch {batch} has no pending rows.", remedy)
        return self._deliver(batch, rows, new=False)

    def _deliver(self, batch: int, rows: list[int], *, new: bool = True) -> Written:
        """If writing fails, a `new` batch is withdrawn, lest its rows be pending with nobody."""
        workspace, path = self._workspace, self._path
        with ExitStack() as written:
            try:
                written.enter_context(outputs.output(workspace, path, self._force, files.BATCH, files.of_batch(batch)))
                if self._config:
                    written.enter_context(outputs.output(workspace, self._config, self._force))
                (write_tasks if self._config else write_form)(workspace, path, rows, show=self._shown)
            except BaseException:
                if new:
                    with workspace.database.write() as db:
                        handouts.withdraw(db, batch)
                raise
        if workspace.database.writable:
            with workspace.database.write() as db:
                handouts.name_file(db, batch, path.name)
        with workspace.reading() as (db, state):
            cost = None if state.settings.cost_column is None else ledger.total(db, rows)
        return Written(batch, len(rows), self._config, cost=cost)

    def _none_left(self, limited: bool) -> ProjectError:
        with self._workspace.reading() as (db, state):
            pending, goal = handouts.pending_rows(db), goal_of(db, state)
        if goal and goal["stage"] == "proved":
            remedy = Remedy("{} writes the labelled table.", Action("export", Option("all", True)))
            return ProjectError(goal["headline"], remedy, "No batch was written.")
        remedy = Remedy("{} gives the results.", Action("predict"))
        if limited:
            remedy = Remedy("Widen {} or {}.", Option("where"), Option("only"))
        elif pending:
            remedy = Remedy("Teach the pending rows, or free them with {}.", Action("release"))
        cause = f"No rows are left: every row{' that is allowed' * limited} is labelled, skipped or pending."
        return ProjectError(cause, remedy, "No batch was written.")


def _column(state: State, name: str) -> str:
    columns = list(dict.fromkeys([*state.settings.columns, *state.table.names]))  # They differ if the table is sparse.
    if (found := find_column(name, columns)) is None:
        raise TableError(f'The table has no column "{name}" to show.', suggestion(name, columns))
    return found
