"""The half of `Project` that writes files for people and takes theirs back."""

# Methods import what they need, so that `status` loads no polars and `teach` no kernels.

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from queryforest import checks
from queryforest.errors import ProjectError
from queryforest.learner.goals.reporting import watching
from queryforest.project.next_step import USUAL_ROWS
from queryforest.project.odd_check import check_outcome
from queryforest.project.standing import goal_of
from queryforest.project.teaching import Taught, checked_person
from queryforest.project.workspace import Workspace
from queryforest.reading.read_options import ReadOptions
from queryforest.table.addresses import Address, file_path, located
from queryforest.table.destinations import destination

if TYPE_CHECKING:
    from queryforest.project.batches.outgoing import BatchFile, Written
    from queryforest.project.batches.second_look import Review

Location = str | os.PathLike[str]


class FileMethods:
    _workspace: Workspace

    def write_batch(
        self,
        path: Location,
        n: int | None = None,
        *,
        budget: float | None = None,
        where: Sequence[str] = (),
        only: Location | None = None,
        again: int | None = None,
        show: Sequence[str] = (),
        person: str | None = None,
        random_state: int | None = None,
        force: bool = False,
        **reading: Any,
    ) -> "Written":
        """Hand out at most n rows in a file, to be filled in. A .json file holds tasks for Label Studio.

        With a cost column, the rows together cost at most `budget`. Without either limit, n is 20.
        Only rows that meet each condition of `where`, and whose ids are in the file `only`, are chosen. `show` limits
        the columns. `again` chooses none, and writes the pending rows of the batch with that number.
        """
        from queryforest.project.refresh import renew_advice

        file = self._batch_file(path, show, force)
        if again is not None:
            return file.again(again)
        listed = None if only is None else file_path(only)
        n = USUAL_ROWS if n is None and budget is None else n
        written = file.query(n, budget, checks.names(where), listed, ReadOptions(**reading), person, random_state)
        return replace(written, advice=renew_advice(self._workspace))

    def write_audit(
        self,
        path: Location,
        n: int = 200,
        *,
        budget: float | None = None,
        stratify: Any = None,
        show: Sequence[str] = (),
        person: str | None = None,
        random_state: int | None = None,
        force: bool = False,
    ) -> "Written":
        """As `write_batch`, for the rows of an `audit`."""
        return self._batch_file(path, show, force).audit(n, budget, stratify, person, random_state)

    def write_second_opinion(
        self, path: Location, n: int = 20, *, person: str, random_state: int | None = None, force: bool = False
    ) -> "Written":
        """As `write_batch`, for random rows that only other people have labelled. Their labels are not shown."""
        return self._batch_file(path, (), force).second_opinion(n, person, random_state)

    def review(self, n: int = 20, path: Location | None = None, *, force: bool = False) -> "Review":
        """The labels on which people differ and the n most doubted. With a `path`, also as a file to correct."""
        from queryforest.project.batches.second_look import review

        return review(self._workspace, n, None if path is None else file_path(path), force)

    def teach_file(
        self,
        path: Location,
        *,
        person: str | None = None,
        id_column: str | None = None,
        label_column: str | None = None,
        where: str | Sequence[str] = (),
        skip_unknown: bool = False,
        average: bool = False,
        new_class: bool = False,
        ignore_cells: bool = False,
        from_model: bool = False,
        checked: bool = False,
        again: bool = False,
        dry_run: bool = False,
        **reading: Any,
    ) -> Taught:
        """Save the labels in a batch, any table of ids and labels, or Label Studio's export: all, or none.

        Args:
            path: The file. An answer that it gave before is left out, unless it is taught `again`.
            person: Who labelled. By default the batch's holder, or the login name.
            id_column: The file's column of ids, if it is not named as the project's. Likewise `label_column`.
            where: Take only the lines that meet these conditions on the file's columns, such as "Analyte=Lead".
            skip_unknown: Leave out the lines with unknown ids.
            average: Take the mean of an id's repeated numbers.
            new_class: Accept new classes that look like slips, or like no label.
            ignore_cells: Do not compare the file's other cells with the project's rows.
            from_model: The labels are a model's guesses. They are logged, and count for nothing.
            checked: A person has checked every label, though they look like a model's, or like another unit.
            dry_run: Save nothing.
        """
        from queryforest.project.batches.incoming import teach_file
        from queryforest.project.batches.returned import Allowances
        from queryforest.project.leak_check import warn_of_leaks

        options = ReadOptions(**reading)
        allowed = Allowances(
            id_column=id_column,
            label_column=label_column,
            skip_unknown=skip_unknown,
            average=average,
            new_class=new_class,
            ignore_cells=ignore_cells,
            decimal=options.decimal,
            from_model=from_model,
            checked=checked,
            where=tuple(checks.names(where)),
        )
        with self._watching():
            taught = teach_file(
                self._workspace, file_path(path), options, allowed, checked_person(person), again, dry_run
            )
        if not dry_run:
            for _, outcome in taught.outcomes:
                check_outcome(self._workspace, outcome)
            warn_of_leaks(self._workspace)
        return taught

    def export(
        self,
        path: Location | Address,
        *,
        table: str | None = None,
        cells: bool = False,
        audit: bool = False,
        history: bool = False,
        all: bool = False,
        force: bool = False,
    ) -> int:
        """Write the training labels, with who gave each and when. Returns the number of rows.

        `cells` adds each row's own columns, `audit` the audit rows, and `history` every answer ever given.
        `all` writes `all_labels` instead, a block of rows at a time. With the name of a `table`, `path` is a database,
        and only `force` replaces a table that it has.
        """
        from queryforest.project.exports import write_labels, write_whole
        from queryforest.project.outputs import output

        with output(self._workspace, place := destination(path, table, force), force):
            if all and (audit or history):
                raise ProjectError(
                    "The whole table has the audit's labels already, and no history. Ask for one of them."
                )
            if all:
                return write_whole(self._workspace, place, cells)
            return write_labels(self._workspace, place, cells=cells, audit=audit, everything=history)

    def write_predictions(
        self,
        path: Location | Address,
        new: Location | Address | None = None,
        *,
        table: str | None = None,
        id_column: str | None = None,
        interval: float | None = None,
        confidence: bool = False,
        cells: bool = False,
        force: bool = False,
        **reading: Any,
    ) -> int:
        """Write the id, the prediction and each probability for the pool or a file of `new` rows. Returns how many.

        `interval` adds `low` and `high` with that coverage, `confidence` the predicted class's probability, and `cells`
        each row's own columns. With `sql`, `new` is a database. With the name of a `table`, `path` is one.
        """
        from queryforest.project.predictions import Extras, PredictionFile

        scheduler, extras = self._workspace.state().scheduler, Extras(interval, confidence, cells)
        place, data = destination(path, table, force), None if new is None else located(new)
        file = PredictionFile(place, data, id_column, force, scheduler, extras)
        return file.of_project(self._workspace, ReadOptions(**reading))

    def write_report(self, path: Location, *, force: bool = False) -> None:
        """Write the state of the job as one web page."""
        from queryforest.project.overview import write_report

        write_report(self._workspace, file_path(path), force)

    def _watching(self) -> AbstractContextManager[None]:
        def report() -> dict[str, Any] | None:
            with self._workspace.reading() as (db, state):
                return goal_of(db, state)

        return watching(report)

    def _batch_file(self, path: Location, show: Sequence[str], force: bool) -> "BatchFile":
        from queryforest.project.batches.outgoing import BatchFile

        return BatchFile(self._workspace, file_path(path), checks.names(show), force)
