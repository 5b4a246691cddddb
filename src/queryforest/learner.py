"""The loop of query and teach, in memory."""

import copy
import os
import threading
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest import checks, strategies
from queryforest.batch import Batch
from queryforest.engine.grower import Training
from queryforest.engine.randomness import make_key
from queryforest.errors import QueryForestError
from queryforest.labels import TASKS, Answers, Classes, as_array, as_list, checked_labels
from queryforest.models import choices
from queryforest.models.embedding import Survey
from queryforest.models.foreign import Foreign, fit_foreign
from queryforest.models.model import Model
from queryforest.rows import RowFinder, Rows
from queryforest.strategies.round import Job, Picks, Round
from queryforest.table.coding import build_pool
from queryforest.table.frames import Table, as_table
from queryforest.table.inference import learn_schema
from queryforest.table.pool import Pool
from queryforest.table.schema import Schema

_NO_PICKS = Picks(np.zeros(0, np.int64), np.zeros(0))

_CHANGING = threading.Lock()  # One for all learners, so that a learner can be pickled.
if hasattr(os, "register_at_fork"):  # Else a child forked while another thread teaches would wait for ever.
    os.register_at_fork(before=_CHANGING.acquire, after_in_parent=_CHANGING.release, after_in_child=_CHANGING.release)


class ActiveLearner:
    """Chooses the rows of a table that are worth labelling, and predicts the others.

    Args:
        table: A path, a pandas, polars or Arrow frame, or a 2-D array. It needs no preparation, and is not changed.
        task: "classification" or "regression".
        classes: The classes, in the order of `classes_`. Any other label is then an error. Without it, a class
            appears when it is first taught, and `classes_` is sorted.
        strategy: A name, such as "sqbf", an object from `queryforest.strategies`, or a function of `Candidates`.
        model: The predictor: "auto", "forest", "boosting", "cv" or a scikit-learn estimator. It is fitted only when a
            prediction is asked for.
        id_column: A column that names each row. It is never an input.
        ignore: Columns that people still see, but that are never inputs and are not needed to predict.
        kinds: Overrides of the columns' kinds, such as {"zip": "nominal"}.
        random_state: A seed. The same seed and labels give the same batch with any number of threads.
        n_jobs: Threads. None uses every core that the process may use.
    """

    def __init__(
        self,
        table: Any,
        *,
        task: str = "classification",
        classes: Any = None,
        strategy: Any = "sqbf",
        model: Any = "auto",
        id_column: str | None = None,
        ignore: Collection[str] = (),
        kinds: Mapping[str, str] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._regression = checks.one_of("task", task, TASKS) == "regression"
        if self._regression and classes is not None:
            raise QueryForestError('Regression has no classes. Leave out either classes or task="regression".')
        self._answers = Answers(Classes() if classes is None else Classes.given(classes))
        self._choose(strategy, model)
        self._seed, self._n_jobs = checks.seed(random_state), checks.jobs(n_jobs)
        id_columns = [] if id_column is None else [str(id_column)]
        self._id_column = id_columns[0] if id_columns else None
        self._table = as_table(table, kinds=kinds, as_text=id_columns)
        self._finder = RowFinder(self._table, self._id_column)
        ignored = [*checks.names(ignore), *id_columns]
        self.schema = learn_schema(self._table, ignore=ignored, kinds=kinds, n_jobs=self._n_jobs)
        self._pool = build_pool(self.schema, self._table, self._n_jobs)
        self._survey = Survey(self._pool, self.schema)
        self._target: str | None = None

    @classmethod
    def _around(
        cls,
        table: Table,
        schema: Schema,
        pool: Pool,
        finder: RowFinder,
        *,
        regression: bool,
        strategy: Any,
        model: Any,
        seed: int,
        target: str,
    ) -> "ActiveLearner":
        """A learner of rows that are coded already."""
        self = cls.__new__(cls)
        self._regression, self._answers, self._seed, self._n_jobs = regression, Answers(Classes()), seed, pool.n_jobs
        self._table, self._finder, self._id_column, self._target = table, finder, finder._id_column, target
        self.schema, self._pool, self._survey = schema, pool, Survey(pool, schema)
        self._choose(strategy, model)
        return self

    def __repr__(self) -> str:
        rows, inputs, labels = len(self._pool), len(self.schema.inputs), len(self._answers.labels)
        return f"ActiveLearner({rows:,} rows, {inputs:,} inputs, {labels:,} labels, strategy={self._strategy.name!r})"

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns."""
        return as_array(self._answers.classes.names)

    def query(self, n: int, *, exclude: Any = ()) -> Batch:
        """The next batch: at most n rows that are neither labelled nor skipped. It changes no state.

        `exclude` is a `Batch` or positions, such as rows that someone else is labelling.
        """
        n = checks.whole_number("n", n)
        round = self._round(self._finder.find(rows=() if exclude is None else exclude))
        picks = self._strategy._pick(round, min(n, round.n_open)) if round.n_open else _NO_PICKS
        return Batch(picks.rows, self._finder.ids(picks.rows), self._table.take(picks.rows), picks.scores)

    def teach(self, which: Any = None, /, labels: Any = None, *, rows: Any = None, ids: Any = None) -> None:
        """Take labels for a `Batch`, for positions or for `ids=`: all of them, or none if one is wrong.

        A row that is taught again takes the new label. With an id column, name positions as `rows=`.
        """
        positions = self._finder.find(which, rows, ids).tolist()
        given = [] if labels is None else as_list(labels, "the labels")
        with _CHANGING:
            answers = self._answers
            new = checked_labels(positions, given, None if self._regression else answers.classes)
            merged = answers.labels | new
            classes = answers.classes if self._regression or answers.classes.fixed else Classes.of(merged.values())
            self._answers = Answers(classes, merged, answers.skipped.difference(new), answers.first or tuple(new))

    def skip(self, which: Any = None, /, *, rows: Any = None, ids: Any = None) -> None:
        """Never ask for these rows again, and do not train on them. Teaching such a row later takes it back."""
        positions = set(self._finder.find(which, rows, ids).tolist())
        with _CHANGING:
            answers = self._answers
            kept = {row: label for row, label in answers.labels.items() if row not in positions}
            classes = answers.classes if self._regression or answers.classes.fixed else Classes.of(kept.values())
            first = tuple(row for row in answers.first if row in kept) or tuple(kept)
            self._answers = Answers(classes, kept, answers.skipped | positions, first)

    def labelled(self) -> tuple[Any, NDArray[Any]]:
        """The training set, in the table's order: its rows as they were given, and their labels."""
        answers = self._answers
        return self._table.take(answers.rows), as_array(answers.values)

    def predict(self, new: Any = None) -> NDArray[Any]:
        """The likeliest class, or the predicted number, for each row of the pool or of `new`."""
        answers = self._answers
        outputs = self._outputs(answers, new)
        return outputs[:, 0] if self._regression else as_array(answers.classes.names)[outputs.argmax(axis=1)]

    def predict_proba(self, new: Any = None) -> NDArray[np.float64]:
        """Each class's probability for each row of the pool or of `new`. The columns follow `classes_`."""
        if self._regression:
            raise QueryForestError("Regression has no class probabilities. Use predict.")
        return self._outputs(self._answers, new)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Write the current predictor to a file that `load_model` reads. The file holds no rows and no labels."""
        self._fitted(self._answers).save(path)

    def _restart(self, **settings: Any) -> "ActiveLearner":
        """A learner without labels that shares the coded pool, with another `strategy`, `model` or `random_state`."""
        other, classes = copy.copy(self), self._answers.classes
        other._answers = Answers(classes if classes.fixed else Classes())
        other._choose(settings.get("strategy", self._strategy), settings.get("model", self._model))
        other._seed = checks.seed(settings.get("random_state", self._seed))
        return other

    def _with(self, answers: Answers | None = None, seed: int | None = None) -> "ActiveLearner":
        """A learner that shares the coded pool, with other labels or another seed."""
        other = copy.copy(self)
        other._answers = replace(answers or self._answers, fitted=[])
        other._seed = self._seed if seed is None else seed
        return other

    def _choose(self, strategy: Any, model: Any) -> None:
        self._strategy, self._model = strategies.resolve(strategy), choices.check_model(model, self._regression)
        self._strategy._check(self._regression, self._answers.classes)

    def _round(self, excluded: Rows) -> Round:
        answers = self._answers
        closed = np.unique(np.concatenate([answers.rows, np.fromiter(answers.skipped, np.int64), excluded]))
        job = Job(
            self._table,
            self.schema,
            tuple(answers.classes.names[number] for number in self._taught(answers)),
            answers.rows,
            np.array(answers.first, np.int64),
            lambda: partial(self._fitted(answers)._of_pool, self._table),
        )
        return Round(self._pool, self._training(answers), closed, self._seed, job)

    def _taught(self, answers: Answers) -> tuple[int, ...]:
        """The places of the classes that have a label."""
        return () if self._regression else tuple(np.unique(answers.classes.numbers(answers.values)).tolist())

    def _training(self, answers: Answers) -> Training:
        """The labelled rows. Classes without a label are left out of the numbering."""
        if self._regression:
            targets, n_classes = np.array(answers.values, np.float64), 0
        else:
            taught, numbers = np.unique(answers.classes.numbers(answers.values), return_inverse=True)
            targets, n_classes = numbers.astype(np.float64), len(taught)
        return Training(self._pool.take(answers.rows), self.schema.nominal, self.schema.n_codes, targets, n_classes)

    def _fitted(self, answers: Answers) -> Model | Foreign:
        if not answers.labels:
            raise QueryForestError("There are no labels to predict from yet. Query some rows and teach them first.")
        if not answers.fitted:
            answers.fitted.append(self._fit(answers))
        model: Model | Foreign = answers.fitted[0]
        return model

    def _fit(self, answers: Answers) -> Model | Foreign:
        key, classes = make_key(self._seed, "model", len(answers.labels)), answers.classes.names
        if not isinstance(self._model, str):
            return fit_foreign(self._model, self.schema, self._table.subset(answers.rows), answers.values, classes, key)
        predictor, outputs = choices.fit_by_name(
            self._model, self._training(answers), self._taught(answers), len(classes), self._survey, key, self._n_jobs
        )
        return Model(self.schema, predictor, classes, outputs, self._target, self._id_column, self._n_jobs)

    def _outputs(self, answers: Answers, new: Any) -> NDArray[np.float64]:
        model = self._fitted(answers)
        if new is None:
            return np.concatenate(self._pool.map(lambda part: model._of_pool(self._table, part.block(), part.rows)))
        return model._outputs(as_table(new, kinds=self.schema.input_kinds))
