"""Gradient boosting as scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from typing import Any

from queryforest import checks
from queryforest.engine.rules import UNLIMITED
from queryforest.engine.surrogates import MOST_SURROGATES
from queryforest.errors import QueryForestError, QueryForestWarning
from queryforest.estimators.base import TableClassifier, TableEstimator, TableRegressor
from queryforest.models.boosting import BoostingSettings, fit_boosting
from queryforest.models.fitted import Fitted
from queryforest.models.fitting import Labelled

_DEFAULT = BoostingSettings()


class _GradientBoosting(TableEstimator):
    def __init__(
        self,
        *,
        n_estimators: int = _DEFAULT.rounds,
        learning_rate: float = _DEFAULT.shrinkage,
        max_depth: int | None = _DEFAULT.max_depth,
        min_samples_leaf: int = _DEFAULT.min_leaf,
        l2_regularization: float | None = _DEFAULT.l2,
        subsample: float = _DEFAULT.subsample,
        max_surrogates: int = _DEFAULT.surrogates,
        feature_selection: bool | None = _DEFAULT.feature_selection,
        n_iter_no_change: int | None = None,
        validation_fraction: float = _DEFAULT.held_out,
        tol: float = _DEFAULT.tolerance,
        max_bins: int = 255,
        kinds: Mapping[str, str] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.subsample = subsample
        self.max_surrogates = max_surrogates
        self.feature_selection = feature_selection
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.tol = tol
        self.max_bins = max_bins
        self.kinds = kinds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _settings(self) -> BoostingSettings:
        checks.whole_number("max_bins", self.max_bins, 2, 255)
        if checks.share("validation_fraction", self.validation_fraction) == 1:
            raise QueryForestError("validation_fraction must be below 1, so that rows are left to train on.")
        if self.feature_selection not in (True, False, None):
            raise QueryForestError(f"feature_selection must be True, False or None, not {self.feature_selection!r}.")
        depth, l2, patience = self.max_depth, self.l2_regularization, self.n_iter_no_change
        return BoostingSettings(
            rounds=checks.whole_number("n_estimators", self.n_estimators),
            shrinkage=checks.share("learning_rate", self.learning_rate),
            max_depth=UNLIMITED if depth is None else min(checks.whole_number("max_depth", depth), UNLIMITED),
            min_leaf=min(checks.whole_number("min_samples_leaf", self.min_samples_leaf), UNLIMITED),
            l2=None if l2 is None else checks.not_negative("l2_regularization", l2),
            subsample=checks.share("subsample", self.subsample),
            surrogates=checks.whole_number("max_surrogates", self.max_surrogates, 0, MOST_SURROGATES),
            feature_selection=None if self.feature_selection is None else bool(self.feature_selection),
            patience=None if patience is None else checks.whole_number("n_iter_no_change", patience),
            held_out=float(self.validation_fraction),
            tolerance=checks.not_negative("tol", self.tol),
        )

    def _fit(self, labelled: Labelled, key: int) -> Fitted:
        settings = self._settings()
        boosting = fit_boosting(labelled.training, settings, key, labelled.n_jobs)
        if (rows := int(boosting.trees[0].nodes["rows"][0])) < 2 * settings.min_leaf:
            warnings.warn(
                f"A round has {rows:,} rows, too few for two leaves of min_samples_leaf={settings.min_leaf:,}. "
                "The model predicts the same for every row. Lower min_samples_leaf.",
                QueryForestWarning,
                stacklevel=4,
            )
        self.n_estimators_ = len(boosting.trees[0])
        return labelled.model(boosting)


class GradientBoostingRegressor(TableRegressor, _GradientBoosting):
    """Gradient boosted trees that lower the squared error, on a raw table.

    Args:
        n_estimators: Rounds. All are run unless `n_iter_no_change` is given. `n_estimators_` says how many were kept.
        learning_rate: The share of each tree's step that is taken, above 0 and at most 1.
        max_depth: Of each tree. None sets no limit.
        min_samples_leaf: The fewest rows in a leaf.
        l2_regularization: Added to a leaf's curvature, which shrinks the steps of small leaves. None adds that of 10
            average rows.
        subsample: The share of the rows that each round draws.
        max_surrogates: Stand-in splits that a node keeps for rows with a gap, 0 to 5.
        feature_selection: With True a node looks at a few columns, and favours those that have gained most. With False
            it looks at all, and with None at about two fifths, drawn evenly.
        n_iter_no_change: Stop after this many rounds without a lower held-out loss, and keep the best round.
        validation_fraction: The share of the rows that is held out for that.
        tol: The share by which the held-out loss must fall to count as lower.
        max_bins: The most bins that a column of numbers or dates is cut into, 2 to 255.
        kinds: Overrides of the columns' kinds, such as {"zip": "nominal"}.
        random_state: A seed. The same seed gives the same model with any number of threads.
        n_jobs: Threads. None uses every core that the process may use.
    """


class GradientBoostingClassifier(TableClassifier, _GradientBoosting):
    """Gradient boosted trees that lower the log loss of two or more classes, on a raw table.

    The parameters are those of `GradientBoostingRegressor`, and `class_weight`: "balanced", or a dict of each class's
    weight. With more than two classes, a round grows one tree for each.
    """

    def __init__(
        self,
        *,
        n_estimators: int = _DEFAULT.rounds,
        learning_rate: float = _DEFAULT.shrinkage,
        max_depth: int | None = _DEFAULT.max_depth,
        min_samples_leaf: int = _DEFAULT.min_leaf,
        l2_regularization: float | None = _DEFAULT.l2,
        subsample: float = _DEFAULT.subsample,
        max_surrogates: int = _DEFAULT.surrogates,
        feature_selection: bool | None = _DEFAULT.feature_selection,
        n_iter_no_change: int | None = None,
        validation_fraction: float = _DEFAULT.held_out,
        tol: float = _DEFAULT.tolerance,
        max_bins: int = 255,
        class_weight: Mapping[Any, float] | str | None = None,
        kinds: Mapping[str, str] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_estimators=n_estimators,
            learning_rate=learning_rate,
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            l2_regularization=l2_regularization,
            subsample=subsample,
            max_surrogates=max_surrogates,
            feature_selection=feature_selection,
            n_iter_no_change=n_iter_no_change,
            validation_fraction=validation_fraction,
            tol=tol,
            max_bins=max_bins,
            kinds=kinds,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.class_weight = class_weight
