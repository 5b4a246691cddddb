"""The loop of query and teach."""

import copy
import os
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from queryforest import checks, strategies
from queryforest.batch import Batch
from queryforest.engine.grower import Training
from queryforest.engine.randomness import make_key
from queryforest.engine.trees import Codes, Floats
from queryforest.errors import QueryForestError
from queryforest.labels import TASKS, Answers, Classes, Drawn, as_array, as_list, checked_labels, class_text
from queryforest.models import choices
from queryforest.models.auto.embedding import Survey
from queryforest.models.foreign import Foreign, fit_foreign
from queryforest.models.model import Model
from queryforest.rows import holding
from queryforest.rows.finder import RowFinder, Rows
from queryforest.strategies import audit as audits
from queryforest.strategies.round import Job, Picks, Round
from queryforest.table.coding.inference import learn_schema
from queryforest.table.frames import Table
from queryforest.table.pool import Pool
from queryforest.table.schema import Schema

_NO_PICKS = Picks(np.zeros(0, np.int64), np.zeros(0))

_CHANGING = threading.Lock()  # One for all learners, so that a learner can be pickled.
if hasattr(os, "register_at_fork"):  # Else a child forked while another thread teaches would wait for ever.
    os.register_at_fork(before=_CHANGING.acquire, after_in_parent=_CHANGING.release, after_in_child=_CHANGING.release)


class ActiveLearner:
    """Chooses the rows of a table that are worth labelling, and predicts the others.

    Args:
        table: The path of a file or of a folder of Parquet files, a pandas, polars, Arrow or Dask frame, a 2-D array
            or a SciPy sparse matrix. It is not changed. A large file waits on disk, a sparse matrix stays sparse, and
            a Dask frame stays on the workers of the current `Client`.
        task: "classification" or "regression".
        classes: The classes, in the order of `classes_`. Any other label is then an error. Without it, a class
            appears when it is first taught, and `classes_` is sorted.
        strategy: A name, such as "sqbf", an object from `queryforest.strategies`, or a function of `Candidates`.
        model: The predictor: "auto", "forest", "boosting", "cv" or a scikit-learn estimator. It is fitted only when a
            prediction is asked for.
        id_column: A column that names each row. It is never an input.
        ignore: Columns that people still see, but that are never inputs and are not needed to predict.
        kinds: Overrides of the columns' kinds, such as {"zip": "nominal"}.
        random_state: A seed. The same seed and labels give the same batch with any number of threads, partitions
            or workers.
        n_jobs: Threads. None uses every core that the process may use. A Dask worker uses its own.
    """

    _allowed: NDArray[np.bool_] | None = None  # marks the only rows that a round may pick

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
        self._table = holding.table_of(table, kinds, id_columns)
        self._finder = holding.finder_of(self._table, self._id_column)
        ignored = [*checks.names(ignore), *id_columns]
        if kinds is None or isinstance(kinds, Mapping):  # Judging the ids would read them all once more.
            kinds = dict.fromkeys(id_columns, "identifier") | dict(kinds or {})
        self.schema = learn_schema(self._table, ignore=ignored, kinds=kinds, n_jobs=self._n_jobs)
        self._pool = holding.pool_of(self.schema, self._table, self._n_jobs)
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

    def _repr_html_(self) -> str:
        from queryforest.notebook.summaries import job_card

        answers, tally = self._answers, Counter(self._answers.labels.values())
        status = {
            "task": "regression" if self._regression else "classification",
            "strategy": self._strategy.name,
            "model": self._model if isinstance(self._model, str) else type(self._model).__name__,
            "rows": len(self._pool),
            "labelled": len(answers.labels),
            "skipped": len(answers.skipped),
            "audited": sum(label is not None for label in answers.audited.values()),
            "classes": {class_text(name): tally[name] for name in answers.classes.names},
        }
        return job_card("ActiveLearner", status, self.schema)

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
            self._answers = answers.updated(new, self._regression)

    def skip(self, which: Any = None, /, *, rows: Any = None, ids: Any = None) -> None:
        """Never ask for these rows again, and do not train on them. Teaching such a row later takes it back."""
        positions = self._finder.find(which, rows, ids).tolist()
        with _CHANGING:
            self._answers = self._answers.updated(dict.fromkeys(positions), self._regression)

    def audit(self, n: int, *, stratify: Any = None, exclude: Any = ()) -> Batch:
        """Draw at most n rows at random, to measure the model. They are never trained on, and never queried.

        Their labels come back through `teach`, and `queryforest.estimate` gives the figures. For a rare class,
        `stratify=` that class draws more of the rows that the model suspects, and `stratify=True` does so for the
        class that it takes for the rarest. The batch's `scores` are the number of rows that each row stands for.
        """
        while True:
            answers = self._answers
            batch, number = self._draw_audit(n, stratify, exclude), len(answers.drawn)
            pairs = zip(batch.rows.tolist(), batch.scores.tolist(), strict=True)
            drawn = {row: Drawn(number, weight, len(self._pool)) for row, weight in pairs}
            with _CHANGING:
                if self._answers is answers:
                    self._answers = replace(answers, drawn=answers.drawn | drawn)
                    return batch

    def preview_audit(self, n: int, *, stratify: Any = None) -> dict[Any, float]:
        """How many rows of each class the model expects such an audit to hold. It changes no state."""
        round = self._round(np.zeros(0, np.int64))
        n, names = min(checks.whole_number("n", n), round.n_open), self._answers.classes.names
        expected = self._plan_audit(round, n, stratify).expected.tolist() if n else [0.0] * len(names)
        return dict(zip(names, expected, strict=True))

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

    def predict_dask(self, frame: Any) -> Any:
        """A lazy Dask frame with the id, the prediction and `p_<class>` for each row of a Dask frame.

        It has the partitions and index of `frame`, so the workers can write it, as with `to_parquet`.
        """
        from queryforest.models.lazy import lazy_predictions

        return lazy_predictions(self._fitted(self._answers), frame, self._id_column, self._target)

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

    def _among(self, allowed: NDArray[np.bool_]) -> "ActiveLearner":
        """A learner that picks only the marked rows. As `exclude=`, the other positions would be copied often."""
        other = copy.copy(self)
        other._allowed = allowed
        return other

    def _draw_audit(self, n: int, stratify: Any, exclude: Any) -> Batch:
        round = self._round(self._finder.find(rows=() if exclude is None else exclude))
        n, purpose = min(checks.whole_number("n", n), round.n_open), f"audit {len(self._answers.drawn)}"
        if n and stratify is not None and stratify is not False:
            rows, weights = audits.draw_stratified(round, n, purpose, self._plan_audit(round, n, stratify))
        else:
            rows, weights = audits.draw_uniform(round, n, purpose)
        return Batch(rows, self._finder.ids(rows), self._table.take(rows), weights)

    def _plan_audit(self, round: Round, n: int, stratify: Any) -> audits.AuditPlan:
        classes, wanted = self._answers.classes, None
        if self._regression:
            raise QueryForestError("Regression has no classes, so its audits are uniform.")
        if not self._answers.labels:
            raise QueryForestError(
                "There are no labels yet, so no model can score the rows. Teach some first, or draw a uniform audit."
            )
        if stratify is not None and not isinstance(stratify, bool):
            if len(named := as_list(stratify, "stratify")) != 1:
                raise QueryForestError("stratify takes True or one class.")
            wanted = classes.names.index(classes.named(named[0]))
        return audits.plan_audit(round, n, stratify is not None and stratify is not False, wanted)

    def _predictor(self, answers: Answers) -> Callable[[Codes, Rows], Floats]:
        """A function from some of the pool's codes and positions to the outputs of these labels' model."""
        model = self._fitted(answers)  # Only a user's estimator needs the table, which is costly to send to workers.
        if isinstance(model, Model):
            return lambda codes, _: model._of_codes(codes)
        return partial(model._of_pool, self._table)

    def _choose(self, strategy: Any, model: Any) -> None:
        self._strategy, self._model = strategies.resolve(strategy), choices.check_model(model, self._regression)
        self._strategy._check(self._regression, self._answers.classes)

    def _round(self, excluded: Rows) -> Round:
        answers = self._answers
        closed = np.unique(
            np.concatenate([answers.rows, np.array([*answers.skipped, *answers.drawn], np.int64), excluded])
        )
        if self._allowed is not None:
            barred = np.ones(len(self._pool), np.bool_)
            barred[: len(self._allowed)], barred[closed] = ~self._allowed, True
            closed = np.flatnonzero(barred)
        job = Job(
            self._table,
            self.schema,
            tuple(answers.classes.names[number] for number in self._taught(answers)),
            answers.rows,
            np.array(answers.first, np.int64),
            partial(self._predictor, answers),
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
        codes, schema = self._pool.take(answers.rows), self.schema
        return Training(codes, schema.nominal, schema.n_codes, targets, n_classes, crowd=schema.crowd)

    def _fitted(self, answers: Answers) -> Model | Foreign:
        if not answers.labels:
            raise QueryForestError("There are no labels to predict from yet. Query some rows and teach them first.")
        if not answers.fitted:
            answers.fitted.append(self._fit(answers))
        model: Model | Foreign = answers.fitted[0]
        return model

    def _own_model(self) -> Model:
        """The model of the present labels, for a project's learner. A project keeps no estimator of a user's."""
        return cast(Model, self._fitted(self._answers))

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
            predict = self._predictor(answers)
            return np.concatenate(self._pool.map(lambda part: predict(part.block(), part.rows)))
        from queryforest.table.files.opening import opened

        with opened(new, self.schema) as table:
            return model._outputs(table)


def learner_of(job: Any) -> ActiveLearner:
    """The learner itself, or a project's as it stands."""
    learner = job._learner() if hasattr(job, "_learner") else job
    if not isinstance(learner, ActiveLearner):
        raise QueryForestError(f"Give an ActiveLearner or a Project, not a {type(job).__name__}.")
    return learner
