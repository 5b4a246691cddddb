"""The loop of query and teach."""

import os
import threading
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest import checks, strategies
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.labels.answers import Answers, Drawn
from queryforest.labels.classes import TASKS, Classes, as_array, class_text
from queryforest.labels.descriptions import checked_descriptions
from queryforest.labels.goal import Goal, Pursuit
from queryforest.labels.odd import warn_of_odd
from queryforest.learner import hinting, holding
from queryforest.learner.auditing import draw_audit, preview_audit
from queryforest.learner.batch import Batch
from queryforest.learner.budgeting import audit_size, most_rows, next_within
from queryforest.learner.first_cases import warn_of_leaks
from queryforest.learner.goals.reporting import goal_report, watching
from queryforest.learner.goals.steering import strategy_for
from queryforest.learner.pairing import labels_in_order
from queryforest.learner.saving import save_model
from queryforest.learner.snapshot import Snapshot
from queryforest.models import choices
from queryforest.models.auto.embedding import Survey
from queryforest.models.lazy import lazy_predictions
from queryforest.models.spread import Interval
from queryforest.reading.cost_column import read_costs
from queryforest.table.coding.inference import learn_schema
from queryforest.table.groups import Groups
from queryforest.table.language.text_model import TextModel
from queryforest.table.roles import Roles
from queryforest.table.schema import Schema

if TYPE_CHECKING:
    import polars as pl

_CHANGING = threading.Lock()  # One for all learners, so that a learner can be pickled.
if hasattr(os, "register_at_fork"):  # Else a child forked while another thread teaches would wait for ever.
    os.register_at_fork(before=_CHANGING.acquire, after_in_parent=_CHANGING.release, after_in_child=_CHANGING.release)


class ActiveLearner:
    """Chooses the rows of a table that are worth labelling, and predicts the others.

    Args:
        table: The path of a file or of a folder of Parquet files, a pandas, polars, Arrow or Dask frame, a 2-D array
            or a SciPy sparse matrix. It is not changed. A large file waits on disk, a sparse matrix stays sparse, and
            a Dask frame stays on the workers of the current `Client`.
        task: "classification", "regression", or "tags" if a row's label is a list of any number of classes.
        classes: The classes, in the order of `classes_`. Any other label is then an error. Without it, a class
            appears when it is first taught, and `classes_` is sorted.
        strategy: A name, such as "auto", an object from `queryforest.strategies`, or a function of `Candidates`.
        model: The predictor: "auto", "forest", "boosting", "cv" or a scikit-learn estimator. It is fitted only when a
            prediction is asked for.
        id_column: A column that names each row. It is never an input.
        group_column: A column whose equal cells mark rows that belong together, such as one customer's. It is never
            an input.
        cost_column: A column with what each row's label costs. It is an input only if `kinds` names it.
        ignore: Columns that people still see, but that are never inputs and are not needed to predict.
        kinds: Overrides of the columns' kinds, such as {"zip": "nominal"}.
        text_model: "default", the name of a sentence encoder on the Hugging Face Hub, or a folder with one. Text
            columns then also count by their meaning. It needs the extra `text`, and a name is downloaded once.
        descriptions: What each class means, such as {"billing": "Invoices and refunds"}. With a text model, a class's
            description, or else its name, is its first example.
        goal: {"accuracy": 0.98} to get the whole table labelled that well, or {"recall": 0.9} to find that share of a
            rare class. `query` then works toward it, and gives an empty batch once it is proved with 95% confidence.
        random_state: A seed. The same seed and labels give the same batch with any number of threads, partitions
            or workers.
        n_jobs: Threads. None uses every core that the process may use. A Dask worker uses its own.
    """

    def __init__(
        self,
        table: Any,
        *,
        task: str = "classification",
        classes: Any = None,
        strategy: Any = "auto",
        model: Any = "auto",
        id_column: str | None = None,
        group_column: str | None = None,
        cost_column: str | None = None,
        ignore: Collection[str] = (),
        kinds: Mapping[str, str] | None = None,
        text_model: str | os.PathLike[str] | None = None,
        descriptions: Mapping[Any, str] | None = None,
        goal: Mapping[str, float] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        regression = checks.one_of("task", task, TASKS) == "regression"
        if regression and classes is not None:
            remedy = Remedy("Leave out either {} or {}.", Option("classes"), Option("task", "regression"))
            raise QueryForestError("Regression has no classes.", remedy)
        answers = Answers(Classes.given(classes, task == "tags"))
        if descriptions is not None:
            described = checked_descriptions(descriptions, None if regression else answers.classes)
            answers = replace(answers, descriptions=described).updated({}, regression)
        aim = None if goal is None else Goal.given(goal, regression, answers.classes.tags)
        strategy = strategy_for(aim, strategies.resolve(strategy))
        model = choices.check_model(model, regression, answers.classes.tags)
        strategy.check(regression, answers.classes)
        seed, n_jobs = checks.seed(random_state), checks.jobs(n_jobs)
        ids = [] if id_column is None else [str(id_column)]
        group = None if group_column is None else str(group_column)
        roles = Roles(group, None if cost_column is None else str(cost_column))
        roles.check(None, ids[0] if ids else None)
        spelt = ids if group is None else [*ids, group]
        rows = holding.table_of(table, kinds, spelt)
        groups = Groups.named(rows, group)
        finder = holding.finder_of(rows, ids[0] if ids else None)
        if kinds is None or isinstance(kinds, Mapping):  # Judging the ids would read them all once more.
            kinds = dict.fromkeys(spelt, "identifier") | dict(kinds or {})
        encoder = None if text_model is None else TextModel.named(text_model)
        ignore = [*checks.names(ignore), *ids, *roles.no_inputs(kinds if isinstance(kinds, Mapping) else ())]
        costs = None if roles.cost is None else read_costs(rows, roles.cost, finder.id_column)
        schema = learn_schema(rows, ignore=ignore, kinds=kinds, text_model=encoder, n_jobs=n_jobs)
        pool = holding.pool_of(schema, rows, n_jobs)
        survey = Survey(pool, schema)
        learning = answers, regression, strategy, model, seed
        self._snapshot = Snapshot(
            rows, finder, schema, pool, survey, *learning, pursuit=aim and Pursuit(aim), costs=costs, groups=groups
        )
        self._queried: set[int] = set()  # the rows that a query has handed out
        self._leaks: set[str] = set()  # the columns that were warned of

    def __snapshot__(self) -> Snapshot:
        return self._snapshot

    def __repr__(self) -> str:
        now = self._snapshot
        counts = f"{len(now.pool):,} rows, {len(now.schema.inputs):,} inputs, {len(now.answers.labels):,} labels"
        return f"ActiveLearner({counts}, strategy={now.strategy.name!r})"

    def _repr_html_(self) -> str:
        from queryforest.display.summaries import job_card

        now = self._snapshot
        answers, tally = now.answers, Counter(now.answers.labels.values())
        status = {
            "task": now.task,
            "strategy": now.strategy.name,
            "model": now.model_choice if isinstance(now.model_choice, str) else type(now.model_choice).__name__,
            "rows": len(now.pool),
            "labelled": len(answers.labels),
            "skipped": len(answers.skipped),
            "audited": answers.n_audited,
            "classes": {class_text(name): tally[name] for name in answers.classes.names},
        }
        return job_card("ActiveLearner", status, self.schema)

    @property
    def schema(self) -> Schema:
        """How the columns are read."""
        return self._snapshot.schema

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns."""
        return as_array(self._snapshot.answers.classes.names)

    def query(self, n: int | None = None, *, budget: float | None = None, exclude: Any = ()) -> Batch:
        """The next batch: at most n rows that are neither labelled nor skipped. Asking again gives the same.

        `exclude` is a `Batch` or positions, such as rows that someone else is labelling. With a cost column, the
        rows together cost at most `budget`, and n can be left out.
        """
        while True:
            now = self._snapshot
            (picks, pursuit, _), refusal = next_within(now, most_rows(n, budget), budget, now.finder.excluded(exclude))
            with _CHANGING:
                if self._snapshot.pursuit is not now.pursuit:  # Another thread has drawn checks meanwhile.
                    continue
                self._snapshot = replace(self._snapshot, pursuit=pursuit) if pursuit else self._snapshot
            if refusal:
                raise refusal
            self._queried.update(picks.rows.tolist())
            return now.batch(picks)

    def teach(self, which: Any = None, /, labels: Any = None, *, rows: Any = None, ids: Any = None) -> None:
        """Take labels for a `Batch`, for positions or for `ids=`: all of them, or none if one is wrong.

        A row that is taught again takes the new label. With an id column, name positions as `rows=`. A pandas
        Series whose index has these rows in another order is matched by the index.
        """
        positions = self._snapshot.finder.find(which, rows, ids).tolist()
        given = labels_in_order(next(each for each in (which, rows, ids) if each is not None), labels)
        with watching(self._goal_report), _CHANGING:
            now = self._snapshot = self._snapshot.teach(positions, given, self._queried)
        if now.regression:
            warn_of_odd(now.answers.labels, positions, now.finder.describe)
        warn_of_leaks(now, len(positions), self._leaks)

    def skip(self, which: Any = None, /, *, rows: Any = None, ids: Any = None) -> None:
        """Never ask for these rows again, and do not train on them. Teaching such a row later takes it back."""
        positions = self._snapshot.finder.find(which, rows, ids).tolist()
        with watching(self._goal_report), _CHANGING:
            now = self._snapshot
            answers = now.answers.updated(dict.fromkeys(positions), now.regression, self._queried)
            self._snapshot = replace(now, answers=answers)

    def hint(self, condition: str, label: Any) -> int:
        """Say that rows which meet a condition tend to be of a class, or "high" or "low". Returns the hint's number.

        A condition is like "amount > 1000 and country != DE". The hint shapes the model "auto" and the choice of rows
        at once, and labels overrule it if it is wrong.
        """
        with _CHANGING:
            hints, number = hinting.with_hint(self._snapshot, condition, label)
            self._snapshot = hinting.recoded(self._snapshot, hints)
        return number

    def hints(self) -> list[dict[str, Any]]:
        """Each hint with the "rows" that it covers, how many of them are "labelled" and "agree", and if it "counts"."""
        return hinting.described_hints(self._snapshot)

    def drop_hint(self, number: int) -> None:
        """Take back the hint with this number."""
        with _CHANGING:
            self._snapshot = hinting.recoded(self._snapshot, hinting.without_hint(self._snapshot.answers.hints, number))

    def audit(self, n: int, *, stratify: Any = None, exclude: Any = (), budget: float | None = None) -> Batch:
        """Draw at most n rows at random, to measure the model. They are never trained on, and never queried.

        Their labels come back through `teach`, and `queryforest.estimate` gives the figures. For a rare class,
        `stratify=` that class draws more of the rows that the model suspects, and `stratify=True` does so for the
        class that it takes for the rarest. The batch's `scores` are the number of rows that each row stands for.
        With a `budget` it draws so few rows that even the dearest would fit.
        """
        while True:
            now = self._snapshot
            barred = now.finder.excluded(exclude)
            picks, earlier = draw_audit(now, audit_size(now, n, budget, barred), stratify, barred), now.answers.drawn
            pairs = zip(picks.rows.tolist(), picks.scores.tolist(), strict=True)
            drawn = earlier | {row: Drawn(len(earlier), weight, len(now.pool)) for row, weight in pairs}
            batch = now.batch(picks)
            with _CHANGING:
                if self._snapshot is now:
                    self._snapshot = replace(now, answers=replace(now.answers, drawn=drawn))
                    return batch

    def preview_audit(self, n: int, *, stratify: Any = None) -> dict[Any, float]:
        """How many rows of each class the model expects such an audit to hold. It changes no state."""
        return preview_audit(self._snapshot, n, stratify)

    def labelled(self) -> tuple[Any, NDArray[Any]]:
        """The training set, in the table's order: its rows as they were given, and their labels."""
        now = self._snapshot
        return now.table.take(now.answers.rows), as_array(now.answers.values)

    def all_labels(self) -> "pl.DataFrame":
        """Every row in order: its id, its "label", the "source" of that ("person" or "model") and a "confidence"."""
        from queryforest.learner.goals.whole_table import all_labels

        return all_labels(self._snapshot)

    def predict(self, new: Any = None) -> NDArray[Any]:
        """The likeliest class, the list of tags or the predicted number, for each row of the pool or of `new`."""
        return self._snapshot.predict(new)

    def predict_proba(self, new: Any = None) -> NDArray[np.float64]:
        """Each class's probability for each row of the pool or of `new`. The columns follow `classes_`."""
        return self._snapshot.predict_proba(new)

    def predict_interval(self, new: Any = None, coverage: float = 0.9) -> Interval:
        """For regression, the arrays `low` and `high`, between which this share of the true numbers lie.

        They are wider where the model errs more. With an audit they are conformal, and else it warns that they are
        rough.
        """
        return self._snapshot.predict_interval(new, coverage)

    def predict_dask(self, frame: Any) -> Any:
        """A lazy Dask frame with the id, the prediction and `p_<class>` for each row of a Dask frame.

        It has the partitions and index of `frame`, so the workers can write it, as with `to_parquet`.
        """
        return lazy_predictions(self._snapshot.model(), frame)

    def save_model(self, path: str | os.PathLike[str], *, threshold: Any = None) -> None:
        """Write the current predictor to a file that `load_model` reads.

        `threshold` is what `queryforest.threshold` found, or a class with a probability, such as {"fraud": 0.4}.
        """
        save_model(self._snapshot, path, threshold)

    def _goal_report(self) -> dict[str, Any] | None:
        now = self._snapshot
        return goal_report(now.pursuit, now.answers, len(now.pool)) if now.pursuit else None
