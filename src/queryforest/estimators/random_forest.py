"""Random forests as scikit-learn estimators."""

import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, r2_score

from queryforest import checks
from queryforest.engine.grower import Training
from queryforest.engine.trees import Floats
from queryforest.errors import QueryForestError, QueryForestWarning
from queryforest.estimators.base import TableClassifier, TableEstimator, TableRegressor
from queryforest.estimators.parameters import count, splitting_of
from queryforest.labels.classes import as_array
from queryforest.models import proximity
from queryforest.models.fitted import Fitted
from queryforest.models.fitting import Labelled
from queryforest.models.forest import VOTINGS, Forest, ForestSettings, grow_forest
from queryforest.models.importance import permutation_importance
from queryforest.models.out_of_bag import judged_rows, out_of_bag_error, out_of_bag_outputs

_MOST_TREES = 100_000
_MOST_NEIGHBOURS = 100_000_000  # rows times neighbours
_OUT_OF_BAG = ("oob_score_", "oob_error_", "oob_decision_function_", "oob_prediction_")


class _Forest(TableEstimator):
    def _fit(self, labelled: Labelled, key: int) -> Fitted:
        training, settings = labelled.training, self._check_settings(labelled.training)
        if callable(self.oob_score) or _flag("oob_score", self.oob_score):
            _need_left_out_rows("oob_score", settings, training)
        forest = grow_forest(training, settings, key, labelled.n_jobs)
        self._training, self._kept, self._settings, self._key = training, labelled.kept, settings, key
        for name in vars(self).keys() & _OUT_OF_BAG:
            delattr(self, name)
        model = labelled.model(forest)
        if self.oob_score:
            self._score_out_of_bag(model, out_of_bag_outputs(forest, training, settings, key, labelled.n_jobs))
        return model

    def _check_settings(self, training: Training) -> ForestSettings:
        return ForestSettings(
            n_trees=checks.whole_number("n_estimators", self.n_estimators, most=_MOST_TREES),
            **splitting_of(self, training),
            columns=_columns(self.max_features, len(training.codes)),
            columns_per=checks.one_of("feature_sampling", self.feature_sampling, ("node", "tree")),
            bag_rows=_bag_rows(self.max_samples, len(training)),
            bootstrap=_flag("bootstrap", self.bootstrap),
            voting=checks.one_of("voting", getattr(self, "voting", "soft"), VOTINGS),
        )

    def _score_out_of_bag(self, model: Fitted, outputs: Floats) -> None:
        training = self._training
        rows = judged_rows(training, outputs)
        if len(rows) < len(training):
            warnings.warn(
                f"{len(training) - len(rows):,} of {len(training):,} rows were in every tree's sample. Their "
                "out-of-bag predictions are NaN, and the score leaves them out. Raise n_estimators.",
                QueryForestWarning,
                stacklevel=5,
            )
        truth: NDArray[Any] = training.targets[rows]
        said: NDArray[Any] = outputs[rows, 0]
        if training.n_classes:
            truth, said = truth.astype(np.int64), outputs[rows].argmax(axis=1)
            self.oob_decision_function_ = self._by_row(outputs)
        else:
            self.oob_prediction_ = self._by_row(outputs[:, 0])
        measure = accuracy_score if training.n_classes else r2_score
        if callable(self.oob_score):
            measure = self.oob_score
            truth, said = as_array(model.classes)[np.array([truth, said])] if training.n_classes else (truth, said)
        self.oob_score_ = measure(truth, said) if len(rows) else np.nan
        self.oob_error_ = out_of_bag_error(training, outputs)

    def permutation_importances(self) -> Floats:
        """For each column, the rise in a tree's out-of-bag error when it is shuffled, as a mean over the trees."""
        forest = self._forest
        _need_left_out_rows("permutation_importances", self._settings, self._training)
        return self._by_column(permutation_importance(forest, self._training, self._settings, self._key, self._n_jobs))

    def nearest_rows(self, X: Any, n: int = 5) -> tuple[Floats, NDArray[np.int64]]:
        """Proximities and positions of the n training rows that share most leaves with each row, nearest first.

        Both have the shape (rows, n). Where fewer than n rows share any leaf, the rest are 0 and -1.
        """
        codes = self._codes(X)
        n = checks.whole_number("n", n, most=len(self._training))
        if n * codes.shape[1] > _MOST_NEIGHBOURS:
            raise QueryForestError(f"The limit is {_MOST_NEIGHBOURS:,} neighbours in all. Lower n, or give fewer rows.")
        shares, rows = proximity.nearest_rows(self._forest, self._training.codes, codes, n, self._n_jobs)
        return shares, np.where(rows < 0, -1, np.flatnonzero(self._kept)[rows])

    def outlier_scores(self) -> Floats:
        """How far each training row lies from the rest of its class, in mean deviations above the class's median."""
        return self._by_row(proximity.outlier_scores(self._forest, self._training, self._n_jobs))

    def density(self, X: Any) -> Floats:
        """Each row's mean proximity to the training rows, from 0 to 1."""
        return proximity.density(self._forest, self._training.codes, self._codes(X), self._n_jobs)

    @property
    def _forest(self) -> Forest:
        forest: Forest = self._model.predictor
        return forest

    def _by_row(self, values: Floats) -> Floats:
        """One line for each row that `fit` was given, with NaN for those of weight 0."""
        spread = np.full((len(self._kept), *values.shape[1:]), np.nan)
        spread[self._kept] = values
        return spread


class RandomForestClassifier(TableClassifier, _Forest):
    """A random forest for classes, on a table as it is.

    Parameters mean what they do in scikit-learn. `max_samples` with `bootstrap=False` draws without replacement.
    `feature_sampling="tree"` draws `max_features` columns once a tree, and `voting="hard"` gives each tree one vote.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        nominal_split: str = "binary",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = "sqrt",
        feature_sampling: str = "node",
        bootstrap: bool = True,
        max_samples: float | None = None,
        voting: str = "soft",
        oob_score: bool | Callable[..., float] = False,
        class_weight: Mapping[Any, float] | str | None = None,
        max_bins: int | None = 255,
        kinds: Mapping[str, str] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.nominal_split = nominal_split
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.feature_sampling = feature_sampling
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.voting = voting
        self.oob_score = oob_score
        self.class_weight = class_weight
        self.max_bins = max_bins
        self.kinds = kinds
        self.n_jobs = n_jobs
        self.random_state = random_state


class RandomForestRegressor(TableRegressor, _Forest):
    """A random forest for numbers, on a table as it is.

    Parameters mean what they do in scikit-learn. `max_samples` with `bootstrap=False` draws without replacement.
    `feature_sampling="tree"` draws the `max_features` columns once a tree.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        nominal_split: str = "binary",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = 1.0,
        feature_sampling: str = "node",
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool | Callable[..., float] = False,
        max_bins: int | None = 255,
        kinds: Mapping[str, str] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.nominal_split = nominal_split
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.max_features = max_features
        self.feature_sampling = feature_sampling
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.max_bins = max_bins
        self.kinds = kinds
        self.n_jobs = n_jobs
        self.random_state = random_state


def _flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise QueryForestError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _columns(max_features: Any, n_columns: int) -> int:
    if max_features is None or isinstance(max_features, str):
        counts = {"sqrt": math.isqrt(n_columns), "log2": max(n_columns.bit_length() - 1, 1), None: n_columns}
        return counts[checks.one_of("max_features", max_features, counts)]
    return count("max_features", max_features, n_columns, math.floor)


def _bag_rows(max_samples: Any, n_rows: int) -> int:
    drawn = n_rows if max_samples is None else count("max_samples", max_samples, n_rows, round)
    if drawn > n_rows:
        raise QueryForestError(f"max_samples is {drawn:,}, and there are {n_rows:,} rows. Lower it, or give a share.")
    return drawn


def _need_left_out_rows(name: str, settings: ForestSettings, training: Training) -> None:
    if not settings.bootstrap and settings.bag_rows == len(training):
        raise QueryForestError(f"{name} needs rows that a tree leaves out. Use bootstrap=True, or lower max_samples.")
