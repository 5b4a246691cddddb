"""`Project`: the learner's loop, with every step kept on disk."""

# Methods import what they need, so that `status` loads no polars and `teach` no kernels.

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.errors import LabelError
from queryforest.labels.classes import TASKS, Classes, as_array, label_key
from queryforest.learner.batch import Batch
from queryforest.project import teaching
from queryforest.project.db import handouts, log
from queryforest.project.file_methods import FileMethods, Location
from queryforest.project.odd_check import check_outcome
from queryforest.project.settings import Settings
from queryforest.project.standing import status_of
from queryforest.project.teaching import Lesson, Outcome, checked_person, known_person
from queryforest.project.workspace import Workspace
from queryforest.reading.read_options import ReadOptions
from queryforest.table.addresses import file_path

if TYPE_CHECKING:
    import polars as pl

    from queryforest.learner.snapshot import Snapshot
    from queryforest.models.spread import Interval
    from queryforest.project.adding import Added
    from queryforest.table.schema import Schema


class Project(FileMethods):
    """A labelling job in a folder. Make one with `create`, and come back to it with `open`.

    It has `ActiveLearner`'s methods, and each change is on disk when the call returns. Any number of threads and
    processes can work on one project. Rows come back as polars frames.

    The methods that write or teach a file do what the commands do. None writes over labels that were not taught, and
    `force` lets it write over a file that the project does not know. `reading` has `read_table`'s options.
    """

    def __init__(
        self, path: Location, *, model: Any = None, n_jobs: int | None = None, scheduler: str | None = None
    ) -> None:
        self._workspace = Workspace(Path(path), checks.jobs(n_jobs), scheduler, model)
        self.path = self._workspace.path

    @classmethod
    def open(
        cls, path: Location, *, model: Any = None, n_jobs: int | None = None, scheduler: str | None = None
    ) -> "Project":
        """Open an existing project. Given the address of a Dask `scheduler`, its workers go through the rows.

        A `model`, such as a scikit-learn estimator, takes the place of the project's in this object alone. Neither it
        nor its advice and estimates are stored.
        """
        return cls(path, model=model, n_jobs=n_jobs, scheduler=scheduler)

    @classmethod
    def create(
        cls,
        path: Location,
        table: Any,
        target: str = "label",
        *,
        task: str = "classification",
        classes: Any = None,
        strategy: Any = "auto",
        model: str = "auto",
        id_column: str | None = None,
        group_column: str | None = None,
        cost_column: str | None = None,
        ignore: Collection[str] = (),
        kinds: Mapping[str, str] | None = None,
        text_model: Location | None = None,
        descriptions: Mapping[Any, str] | None = None,
        goal: Mapping[str, float] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
        scheduler: str | None = None,
        **reading: Any,
    ) -> "Project":
        """Start a project in a new folder, with a copy of the table's rows.

        Args:
            path: The folder. It must not exist, or be empty.
            table: A path, a frame, or a database's URL.
            target: The name of what is to be predicted. If the table has such a column, its filled cells are the
                first labels. It is never an input.
            scheduler: The address of a Dask scheduler, whose workers read the table, which must be Parquet.
            reading: For a file, `read_table`'s `separator`, `encoding`, `sheet`, `header`, `quoting`, `decimal`
                and `date_order`. For a database, its `sql`.

        The other arguments are `ActiveLearner`'s. A strategy or model of your own cannot be stored, but `open` takes
        such a model.
        """
        from queryforest.project import setting_checks
        from queryforest.project.leak_check import warn_of_leaks
        from queryforest.project.storage import creation

        target, options = checks.name("target", target), ReadOptions(kinds=kinds or {}, **reading)
        settings = Settings(
            target,
            checks.one_of("task", task, TASKS),
            checks.seed(random_state),
            [],
            id_column=None if id_column is None else str(id_column),
            group_column=None if group_column is None else str(group_column),
            cost_column=None if cost_column is None else str(cost_column),
            classes=None if classes is None else list(Classes.given(classes, task == "tags").names),
            ignore=[name for name in checks.names(ignore) if name != target],
            kinds={name: kind for name, kind in options.kinds.items() if name != target},
            reading={name: reading[name] for name in ("decimal", "date_order") if reading.get(name)},
            goal=setting_checks.stored_goal(goal, task == "regression"),
        )
        if descriptions is not None:
            settings = setting_checks.with_descriptions(settings, descriptions, setting_checks.listed_classes(settings))
        settings = setting_checks.with_learning(settings, strategy, model)
        creation.create(file_path(path).resolve(), table, settings, options, checks.jobs(n_jobs), scheduler, text_model)
        warn_of_leaks(Workspace(file_path(path)))
        return cls(path, n_jobs=n_jobs, scheduler=scheduler)

    def __snapshot__(self) -> "Snapshot":
        return self._workspace.snapshot()

    def __match_ids__(self, ids: list[str]) -> tuple[dict[int, int], dict[int, str]]:
        import polars as pl

        from queryforest.project.batches.id_matching import match_ids

        with self._workspace.reading() as (db, state):
            found = match_ids(db, state, ids, pl.DataFrame())
        return found.rows, found.ambiguous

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
        with self._workspace.reading() as (db, state):
            return as_array(log.classes(db, state.settings).names)

    @property
    def schema(self) -> "Schema":
        """How the columns are read."""
        return self._workspace.state().schema

    def settings(self) -> dict[str, Any]:
        """What `create` and `configure` were given, as plain values. The strategy's own are "strategy_settings"."""
        state = self._workspace.state()
        stored, text_model = asdict(state.settings), state.schema.text_model
        names = "target", "task", "classes", "id_column", "ignore", "kinds", "strategy", "strategy_settings", "model"
        known: dict[str, Any] = {"text_model": text_model and text_model.name, "descriptions": state.settings.described}
        known |= {name: stored[name] or None for name in ("goal", "group_column", "cost_column", "guidelines")}
        return {name: stored[name] for name in names} | known | {"random_state": stored["seed"]}

    def status(self, *, refresh: bool = False) -> dict[str, Any]:
        """The counts of rows, labels and classes, the settings, and what to do next, as plain values.

        "advice" and "estimate" are those that were last computed, or None. `refresh` computes and stores them.
        """
        fresh = {}
        if refresh:
            from queryforest.project.refresh import refresh_figures

            fresh = refresh_figures(self._workspace)
        with self._workspace.reading() as (db, state):
            return status_of(db, state, **fresh)

    def refresh_estimate(self, positive: Any = None) -> dict[str, Any]:
        """`queryforest.estimate` as plain values, which are kept for `status`."""
        from queryforest.project.refresh import refresh_estimate

        return refresh_estimate(self._workspace, positive)

    def query(
        self,
        n: int | None = None,
        *,
        budget: float | None = None,
        exclude: Any = (),
        person: str | None = None,
        random_state: int | None = None,
    ) -> Batch:
        """As `ActiveLearner.query`. The rows are pending, and are not handed out again, until taught or released."""
        from queryforest.project.dispatch import hand_out

        return hand_out(self._workspace, n, person, budget=budget, exclude=exclude, seed=random_state)[1]

    def audit(
        self, n: int, *, stratify: Any = None, exclude: Any = (), person: str | None = None, budget: float | None = None
    ) -> Batch:
        """As `ActiveLearner.audit`. The rows are pending until they are taught."""
        from queryforest.project.dispatch import hand_out_audit

        return hand_out_audit(self._workspace, n, person, budget=budget, exclude=exclude, stratify=stratify)[1]

    def preview_audit(self, n: int, *, stratify: Any = None) -> dict[Any, float]:
        """How many rows of each class the model expects such an audit to hold. It changes no state."""
        from queryforest.learner.auditing import preview_audit

        return preview_audit(self._workspace.snapshot(), n, stratify)

    def pending(self, batch: int | None = None) -> Batch:
        """The rows that were handed out and have not come back: all, or those of the batch with this number."""
        with self._workspace.reading() as (db, state):
            scores = {each.row: each.score for each in handouts.pending(db, batch)}
        rows = np.fromiter(scores, np.int64, len(scores))
        return Batch(rows, state.ids.ids(rows), state.table.take(rows), np.array(list(scores.values()), np.float64))

    def release(self, which: Any = None, /, *, rows: Any = None, ids: Any = None, batch: int | None = None) -> int:
        """Let pending rows be handed out again: those named, those of a numbered batch, or all. Returns how many."""
        named = any(each is not None for each in (which, rows, ids))
        positions = self._workspace.state().ids.find(which, rows, ids).tolist() if named else None
        with self._workspace.database.write() as db:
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
        from queryforest.learner.pairing import labels_in_order, notes_in_order

        positions = self._workspace.state().ids.find(which, rows, ids).tolist()
        named = next(each for each in (which, rows, ids) if each is not None)
        texts = [None] * len(positions) if notes is None else notes_in_order(named, notes)
        if len(texts) != len(positions):
            raise LabelError(f"There are {len(positions):,} rows and {len(texts):,} notes. Nothing was saved.")
        noted = {row: str(text) for row, text in zip(positions, texts, strict=True) if label_key(text) is not None}
        return self._record(Lesson(positions, labels_in_order(named, labels), notes=noted), person)

    def skip(self, which: Any = None, /, *, rows: Any = None, ids: Any = None, person: str | None = None) -> Outcome:
        """Never ask for these rows again, and do not train on them."""
        return self._record(Lesson(skips=self._workspace.state().ids.find(which, rows, ids).tolist()), person)

    def hint(self, condition: str, label: Any) -> int:
        """As `ActiveLearner.hint`."""
        from queryforest.learner.hinting import with_hint
        from queryforest.project.changes import change_hints

        return change_hints(self._workspace, lambda now: with_hint(now, condition, label))

    def hints(self) -> list[dict[str, Any]]:
        """As `ActiveLearner.hints`."""
        from queryforest.learner.hinting import described_hints

        return described_hints(self._workspace.snapshot())

    def drop_hint(self, number: int) -> None:
        """Take back the hint with this number."""
        from queryforest.learner.hinting import without_hint
        from queryforest.project.changes import change_hints

        change_hints(self._workspace, lambda now: (without_hint(now.answers.hints, number), None))

    def undo(self, number: int | None = None, *, person: str | None = None) -> int:
        """Take back the last `teach` or `skip`, or the one with this number, and return its number."""
        with self._watching(), self._workspace.writing() as (db, state):
            return teaching.undo(db, state.settings, number, checked_person(person))

    def history(self) -> "pl.DataFrame":
        """Every label and skip that was ever given, oldest first, with who gave it, when, and in which batch."""
        from queryforest.project.exports import labels_table

        return labels_table(self._workspace, cells=False, audit=True, everything=True)

    def teachings(self) -> list[dict[str, Any]]:
        """Each `teach`, `skip` and `undo` with its number, person, time, file and size, and what was undone."""
        with self._workspace.reading() as (db, _):
            found = [each._asdict() | {"undone": bool(each.undone)} for each in log.teachings(db)]
        return [{name: value for name, value in each.items() if name != "digest"} for each in found]

    def labelled(self) -> tuple[Any, NDArray[Any]]:
        """The training set, in the table's order: its rows and their labels."""
        with self._workspace.reading() as (db, state):
            answers = log.answers(db, state.settings)
        return state.table.take(answers.rows), as_array(answers.values)

    def all_labels(self) -> "pl.DataFrame":
        """As `ActiveLearner.all_labels`, with the target's name."""
        import polars as pl

        from queryforest.project.batches.own_guesses import Noted
        from queryforest.project.exports import whole_table

        rows = whole_table(Noted(self._workspace), cells=False)
        return pl.concat(rows.blocks(list(rows.types)))

    def predict(self, new: Any = None) -> NDArray[Any]:
        """The likeliest class, or the predicted number, for each row of the pool or of `new`."""
        return self._workspace.snapshot().predict(new)

    def predict_proba(self, new: Any = None) -> NDArray[np.float64]:
        """Each class's probability for each row of the pool or of `new`."""
        return self._workspace.snapshot().predict_proba(new)

    def predict_interval(self, new: Any = None, coverage: float = 0.9) -> "Interval":
        """As `ActiveLearner.predict_interval`."""
        return self._workspace.snapshot().predict_interval(new, coverage)

    def predict_dask(self, frame: Any) -> Any:
        """As `ActiveLearner.predict_dask`."""
        from queryforest.models.lazy import lazy_predictions

        return lazy_predictions(self._workspace.snapshot().model(), frame)

    def save_model(self, path: Location, *, threshold: Any = None, force: bool = True) -> None:
        """As `ActiveLearner.save_model`."""
        from queryforest.learner.saving import save_model
        from queryforest.project.batches.own_guesses import Noted
        from queryforest.project.outputs import output

        with output(self._workspace, file_path(path), force):
            save_model((noted := Noted(self._workspace)).snapshot, file_path(path), threshold)
        noted.save()

    def add(self, table: Any, *, relearn: bool = False, **reading: Any) -> "Added":
        """Put more rows at the end of the pool, except those whose id it has. `relearn` learns the schema afresh."""
        from queryforest.project import adding
        from queryforest.project.leak_check import warn_of_leaks

        with self._watching():
            added = adding.add(self._workspace, table, ReadOptions(**reading), relearn)
        warn_of_leaks(self._workspace)
        return added

    def configure(
        self,
        *,
        strategy: Any = None,
        model: str | None = None,
        classes: Any = None,
        rename: Mapping[Any, Any] | None = None,
        id_column: str | None = None,
        group_column: str | None = None,
        cost_column: str | None = None,
        ignore: Collection[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        text_model: Location | None = None,
        descriptions: Mapping[Any, str] | None = None,
        guidelines: str | None = None,
        goal: Mapping[str, float] | None = None,
        random_state: int | None = None,
        relearn: bool = False,
    ) -> None:
        """Replace the settings that are given. The labels stay. `rename` gives classes new names, or merges them.

        Another `text_model` embeds every text afresh, and "none" takes it away. The project's own, by its name or in a
        folder, only tells where its files are. `guidelines` are shown to labellers, on the page and in workbooks.
        Empty ones, or an empty `goal`, `id_column`, `group_column` or `cost_column`, take that away.
        """
        from queryforest.project import changes, setting_checks

        old = self._workspace.state().settings
        target = old.target
        given: dict[str, Any] = {
            "classes": None if classes is None else list(Classes.given(classes).names),
            "guidelines": None if guidelines is None else setting_checks.checked_guidelines(guidelines),
            "ignore": None if ignore is None else [name for name in checks.names(ignore) if name != target],
            "kinds": None if kinds is None else {name: kind for name, kind in kinds.items() if name != target},
            "goal": None if goal is None else setting_checks.stored_goal(goal, old.regression),
            "seed": None if random_state is None else checks.seed(random_state),
        }
        changed = {name: value for name, value in given.items() if value is not None}
        roles = {"id_column": id_column, "group_column": group_column, "cost_column": cost_column}
        changed |= {name: str(column) or None for name, column in roles.items() if column is not None}
        change = changes.Change(changed, strategy, model, text_model, descriptions, rename or {}, relearn)
        with self._watching():
            changes.configure(self._workspace, change)

    def _record(self, lesson: Lesson, person: str | None) -> Outcome:
        from queryforest.project.leak_check import warn_of_leaks

        with self._watching(), self._workspace.writing() as (db, state):
            lesson = replace(lesson, person=known_person(db, checked_person(person)))
            before = log.tallies(db, state.settings).total()
            outcome, after = teaching.record(db, state.settings, lesson), log.tallies(db, state.settings).total()
        check_outcome(self._workspace, outcome)
        if after.bit_length() > before.bit_length():  # as the training rows double, so that a loop is quick
            warn_of_leaks(self._workspace)
        return outcome
