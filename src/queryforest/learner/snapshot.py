"""A job at one moment: its rows, their codes, its settings and its answers. Nothing in it changes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.grower import Training
from queryforest.engine.randomness import make_key
from queryforest.engine.trees import Codes, Floats
from queryforest.errors import Action, QueryForestError, Remedy
from queryforest.labels.answers import Answers
from queryforest.labels.classes import checked_labels
from queryforest.labels.goal import Pursuit
from queryforest.labels.hints import SIDES
from queryforest.learner.batch import Batch
from queryforest.learner.examples import class_examples
from queryforest.learner.pairing import pairable
from queryforest.models import choices
from queryforest.models.auto.embedding import Survey
from queryforest.models.auto.member import Material
from queryforest.models.fitted import Fitted
from queryforest.models.folds import ALWAYS_TRAINED, assign_folds, grouped
from queryforest.models.foreign import Foreign, fit_foreign
from queryforest.models.spread import EVEN_SPREAD, LEAST_ERRORS, Interval, Spread, fit_spread
from queryforest.models.tagged import Tagged
from queryforest.strategies.round import Picks, Round, Strategy
from queryforest.strategies.spending import bought, ranked
from queryforest.table.frames import Table
from queryforest.table.groups import Groups
from queryforest.table.ids.finder import RowFinder, Rows
from queryforest.table.pool import Pool
from queryforest.table.schema import Schema

if TYPE_CHECKING:
    from queryforest.models.auto.blend import Blend
    from queryforest.models.auto.hint_member import HintMember

_NO_ROWS = np.zeros(0, np.int64)
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # rows, after which no further fold is fitted


class _LastFit:
    """A model with all that it was fitted from. Snapshots of the same rows share it, so that a skip costs no fit."""

    def __init__(self) -> None:
        self._last: tuple[object, Fitted | Foreign] | None = None

    def of(self, source: object, fit: Callable[[], Fitted | Foreign]) -> Fitted | Foreign:
        last = self._last
        if last is None or last[0] != source:
            last = self._last = source, fit()
        return last[1]


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """`dataclasses.replace` gives one with other answers or settings, which shares the coded rows."""

    table: Table
    finder: RowFinder
    schema: Schema
    pool: Pool
    survey: Survey
    answers: Answers
    regression: bool
    strategy: Strategy
    model_choice: Any  # a name, or a user's estimator
    seed: int
    target: str | None = None
    pursuit: Pursuit | None = None  # of its goal
    costs: Floats | None = None  # of each row's label
    groups: Groups | None = None
    # Given the snapshot and the function that fits its model, it may find that model elsewhere.
    keeper: Callable[["Snapshot", Callable[[], Fitted | Foreign]], Fitted | Foreign] | None = None
    _last_fit: _LastFit = field(default_factory=_LastFit)
    _last_auto_fit: _LastFit = field(default_factory=_LastFit)  # apart, since a strategy may use it beside the other
    _last_spread_fit: _LastFit = field(default_factory=_LastFit)

    @property
    def n_jobs(self) -> int | None:
        return self.pool.n_jobs

    @property
    def tags(self) -> bool:
        return self.answers.classes.tags

    @property
    def task(self) -> str:
        return "regression" if self.regression else "tags" if self.tags else "classification"

    @cached_property
    def taught(self) -> tuple[int, ...]:
        """The places of the classes that have a label."""
        if self.regression:
            return ()
        return tuple(np.flatnonzero(self.answers.classes.marks([*set(self.answers.values)]).any(axis=0)).tolist())

    @cached_property
    def training(self) -> Training:
        """The labelled rows. Classes without a label are left out of the numbering. Those of tags are `Tagged`."""
        rows = Tagged.of(self._rows, self.answers.classes.marks(self.answers.values)) if self.tags else self._rows
        return grouped(rows, self.groups.of(self.answers.rows)) if self.groups else rows

    @cached_property
    def _rows(self) -> Training:
        answers, schema = self.answers, self.schema
        targets: Any = answers.values
        if self.tags:  # `Tagged` holds their labels.
            targets = np.zeros(len(targets))
        elif not self.regression:
            targets = np.searchsorted(self.taught, answers.classes.numbers(targets))
        codes, numbers = self.pool.take(answers.rows), np.array(targets, np.float64)
        return Training(codes, schema.nominal, schema.n_codes, numbers, len(self.taught), crowd=schema.crowd)

    @cached_property
    def examples(self) -> Training | None:
        """A row for each class that describes itself, with the class's place as its target."""
        return class_examples(self.schema, self.answers, self.n_jobs)

    @property
    def has_prior(self) -> bool:
        """Whether our own predictor tells classes apart without a label."""
        enough = len(self.answers.classes.names) >= (1 if self.tags else 2)
        return enough and (bool(self.answers.hints) or self.examples is not None)

    @property
    def has_model(self) -> bool:
        if self.tags and not self.answers.classes.names:  # Every label so far is "none".
            return False
        return bool(self.answers.labels) or (self.model_choice == "auto" and self.has_prior)

    @cached_property
    def hinted(self) -> "HintMember | None":
        """The hints, as far as the labels bear them out."""
        from queryforest.models.auto.hint_member import HintMember

        return HintMember.judged(self._material(0)[0]) if self.answers.hints else None

    def teach(self, rows: Sequence[int], labels: Sequence[Any], queried: Collection[int] = ()) -> "Snapshot":
        """The next snapshot, if every label is sound. `queried` has the rows that a query handed out."""
        checked = checked_labels(rows, labels, None if self.regression else self.answers.classes)
        return replace(self, answers=self.answers.updated(checked, self.regression, queried))

    def trained_on(self, rows: Rows) -> "Snapshot":
        """With the labels of these rows alone. Its fits are its own, and do not displace those of all labels."""
        answers = replace(self.answers, labels={row: self.answers.labels[row] for row in rows.tolist()})
        return replace(self, answers=answers, _last_fit=_LastFit(), _last_auto_fit=_LastFit())

    def closed(self, excluded: Rows = _NO_ROWS, allowed: NDArray[np.bool_] | None = None) -> Rows:
        """The sorted rows that cannot be handed out. `allowed` marks the only ones that may."""
        answers = self.answers
        answered = np.array([*answers.labels, *answers.skipped, *answers.drawn], np.int64)
        closed = np.unique(np.concatenate([answered, excluded]))
        if allowed is None:
            return closed
        barred = np.ones(len(self.pool), np.bool_)
        barred[: len(allowed)], barred[closed] = ~allowed, True
        return np.flatnonzero(barred)

    def round(self, excluded: Rows = _NO_ROWS, allowed: NDArray[np.bool_] | None = None) -> Round:
        """What a strategy is given."""
        closed = self.closed(excluded, allowed)
        return Round(self.pool, self.training, closed, self.seed, self, costs=self.costs, pending=excluded)

    def pick(self, n: int, round: Round | None = None, budget: float | None = None) -> Picks:
        """At most n rows by the strategy, the best first, that together cost at most the `budget`."""
        round = round or self.round()
        if not round.n_open:
            return Picks.none()
        if budget is None or self.costs is None:
            return ranked(self.strategy, round, min(n, round.n_open))
        return bought(self.strategy, round, n, self.costs, budget)

    def batch(self, picks: Picks) -> Batch:
        return pairable(Batch(picks.rows, self.finder.ids(picks.rows), self.table.take(picks.rows), picks.scores))

    def model(self) -> Fitted | Foreign:
        """The model of these labels. It is fitted when it is first asked for."""
        return self._model

    def model_with_spread(self) -> Fitted | Foreign:
        """With what intervals need, if the job is one of numbers and has labels enough. That takes several fits."""
        model = self.model()
        if not self.regression:
            return model
        return self._last_spread_fit.of((model, self.answers.audited), lambda: replace(model, spread=self._spread()))

    def blend(self) -> "Blend":
        """The predictor of the model "auto", whichever was chosen. If that is the one, the two share a fit."""
        return cast("Blend", cast("Fitted", replace(self, model_choice="auto").model()).predictor)

    def predictor(self, model: Fitted | Foreign | None = None) -> Callable[[Codes, Rows], Floats]:
        """A function from some of the pool's codes and positions to the outputs of the model, or of a variant of it."""
        model = model or self.model()
        if isinstance(model, Foreign):  # Only a user's estimator needs the table, which is costly to send to workers.
            return partial(model.of_pool, self.table)
        return lambda codes, _: model.of_codes(codes)

    def outputs(self, new: Any = None, model: Fitted | Foreign | None = None) -> Floats:
        """For each row of the pool or of `new`, each class's probability, or one number."""
        if new is not None:
            return (model or self.model()).of_new(new)
        predict = self.predictor(model)
        return np.concatenate(self.pool.map(lambda part: predict(part.block(), part.rows)))

    def outputs_at(self, rows: Rows, model: Fitted | Foreign | None = None) -> Floats:
        """For some rows of the pool."""
        return self.predictor(model)(self.pool.take(rows), rows)

    def predict(self, new: Any = None) -> NDArray[Any]:
        return self.model().decide(self.outputs(new))

    def predict_proba(self, new: Any = None) -> Floats:
        if self.regression:
            raise QueryForestError("Regression has no class probabilities.", Remedy("Use {}.", Action("predict")))
        return self.outputs(new)

    def predict_interval(self, new: Any, coverage: float) -> Interval:
        coverage = checks.share("The coverage", coverage)
        return Interval(*self.outputs(new, self.model_with_spread().asked_for(coverage)).T[1:])

    def _spread(self) -> Spread | None:
        spread, key = None, make_key(self.seed, "spread", len(self.answers.labels))
        if len(self.training) >= LEAST_ERRORS:
            held_out = self._held_out(key)
            judged = np.flatnonzero(~np.isnan(held_out))
            spread = fit_spread(self.training.take(judged), held_out[judged], key, self.n_jobs)
        audited = {row: label for row, label in sorted(self.answers.audited.items()) if label is not None}
        if len(audited) < LEAST_ERRORS:
            return spread
        rows, labels = np.array([*audited], np.int64), np.array([*audited.values()], np.float64)
        codes = self.pool.take(rows)
        apart = ~self.groups.shared(rows, self.answers.rows) if self.groups else None
        return (spread or EVEN_SPREAD).measured(codes, self.predictor()(codes, rows)[:, 0], labels, apart)

    def _held_out(self, key: int) -> Floats:
        """Each training row's number by a model without its fold, or NaN once enough rows have one."""
        rows, folds = self.answers.rows, assign_folds(self.training, [1 / _FOLDS] * _FOLDS, key)
        predicted = np.full(len(folds), np.nan)
        for fold in np.unique(folds[folds != ALWAYS_TRAINED]):
            held = folds == fold
            predicted[held] = self.trained_on(rows[~held]).outputs_at(rows[held])[:, 0]
            if np.count_nonzero(folds <= fold) >= _ENOUGH_HELD_OUT:
                break
        return predicted

    @cached_property
    def _model(self) -> Fitted | Foreign:
        answers = self.answers
        if not self.has_model:
            lacking = "tags" if answers.labels else "labels"
            raise QueryForestError(f"There are no {lacking} to predict from yet. Label some rows first.")
        last = self._last_auto_fit if self.model_choice == "auto" else self._last_fit
        source = (self.seed, self.model_choice, answers.classes, answers.hints, answers.descriptions, answers.labels)
        return last.of(source, partial(self.keeper, self, self._fit) if self.keeper else self._fit)

    def _fit(self) -> Fitted | Foreign:
        answers, choice, names = self.answers, self.model_choice, (self.target, self.finder.id_column)
        key, classes = make_key(self.seed, "model", len(answers.labels)), answers.classes.names
        if not isinstance(choice, str):
            labelled = self.table.subset(answers.rows)
            return fit_foreign(choice, self.schema, labelled, answers.values, classes, key, *names)
        material, outputs = self._material(key) if choice == "auto" else (self._plain_material(key), self.taught)
        return Fitted(self.schema, choices.fit_by_name(choice, material), classes, outputs, *names, self.n_jobs)

    def _plain_material(self, key: int) -> Material:
        return Material(self.training, self.survey, key, self.n_jobs)

    def _material(self, key: int) -> tuple[Material, tuple[int, ...]]:
        """What our own predictor is fitted from, and the places of the classes that it speaks for."""
        material, classes, hints = self._plain_material(key), self.answers.classes, self.answers.hints
        said = [SIDES[hint.label] if self.regression else classes.names.index(hint.label) for hint in hints]
        hints = tuple(replace(hint, label=number) for hint, number in zip(hints, said, strict=True))
        material = replace(material, hints=hints, examples=self.examples)
        if self.tags:
            return material, (*range(len(classes.names)),)
        if self.regression or not (len(self.taught) == 1 or hints or material.examples is not None):
            return material, self.taught
        # It ranks rows from one class alone, or from none, so it speaks for the others too.
        targets = classes.numbers(self.answers.values).astype(np.float64)
        training = replace(self.training, targets=targets, n_classes=len(classes.names))
        return replace(material, training=training), (*range(training.n_classes),)


def snapshot_of(job: Any) -> Snapshot:
    """A snapshot itself, or a learner's or a project's as it stands."""
    if isinstance(job, Snapshot):
        return job
    if not hasattr(job, "__snapshot__"):
        raise QueryForestError(f"Give an ActiveLearner or a Project, not a {type(job).__name__}.")
    snapshot: Snapshot = job.__snapshot__()
    return snapshot
