"""Single decision trees as scikit-learn estimators."""

from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from queryforest.estimators.base import TableClassifier, TableEstimator, TableRegressor
from queryforest.estimators.parameters import splitting_of
from queryforest.models.fitted import Fitted
from queryforest.models.fitting import Labelled
from queryforest.models.model import TreeModel
from queryforest.models.tree.growing import TreeSettings, fit_tree

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Tree(TableEstimator):
    split_point: str
    pruning: str | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, pruning_set: tuple[Any, Any] | None = None) -> Self:
        """Learn from a frame, an array or a file as it is. Reduced-error pruning counts on `pruning_set=(X, y)`."""
        return self._fit_table(X, y, sample_weight, pruning_set=pruning_set)

    def _fit(self, labelled: Labelled, key: int, pruning_set: tuple[Any, Any] | None = None) -> Fitted:
        settings = TreeSettings(self.split_point, self.pruning, **splitting_of(self, labelled.training))
        return fit_tree(labelled, settings, key, pruning_set)

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented text. `max_depth` shows only its top."""
        return self._tree.to_text(max_depth)

    def to_rules(self, max_depth: int | None = None) -> str:
        """One if-then rule a leaf, which names each column once."""
        return self._tree.to_rules(max_depth)

    def to_graphviz(self, max_depth: int | None = None) -> str:
        """The tree as source for Graphviz's `dot`."""
        return self._tree.to_graphviz(max_depth)

    def plot(self, path: str | PathLike[str] | None = None, max_depth: int | None = None) -> "Figure":
        """A picture, saved if a path is given. Without `max_depth` it shows as many levels as fit a page."""
        return self._tree.plot(path, max_depth)

    def path(self, row: Any) -> str:
        """The branches that one row takes, and its leaf. Give a dict, a Series, a list or a table of one row."""
        return self._tree.path(row)

    def get_depth(self) -> int:
        """The number of splits on the longest way from the root to a leaf."""
        return int(self._model.predictor.depth)

    def get_n_leaves(self) -> int:
        """The number of leaves, after pruning."""
        return int(self._model.predictor.n_leaves)

    @property
    def _tree(self) -> TreeModel:
        return TreeModel(self._model)


class DecisionTreeClassifier(TableClassifier, _Tree):
    """One readable tree on a raw table.

    criterion: "gini", "entropy" (information gain) or "gain_ratio".
    nominal_split: "binary" (the best two subsets of levels) or "multiway" (one child a level).
    split_point: a threshold is the "midpoint" of a gap, its "lower" end (x <= t) or its "upper" end (x < t).
    pruning: None, "reduced_error" or "mdl".
    max_bins: None tries every cut. A number tries fewer, and is quicker.
    kinds: overrides of the columns' kinds, such as {"zip": "nominal"}.

    The other parameters mean what they do in scikit-learn. Nothing is drawn, so `random_state` changes nothing.
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        nominal_split: str = "binary",
        split_point: str = "midpoint",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        pruning: str | None = None,
        class_weight: Any = None,
        max_bins: int | None = None,
        kinds: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.nominal_split = nominal_split
        self.split_point = split_point
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.pruning = pruning
        self.class_weight = class_weight
        self.max_bins = max_bins
        self.kinds = kinds
        self.random_state = random_state


class DecisionTreeRegressor(TableRegressor, _Tree):
    """One readable tree that predicts a number. Its parameters are those of `DecisionTreeClassifier`, except:

    criterion: "squared_error", the fall in variance.
    pruning: None, or "reduced_error", which compares squared errors and needs a `pruning_set` to be of use.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        nominal_split: str = "binary",
        split_point: str = "midpoint",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        pruning: str | None = None,
        max_bins: int | None = None,
        kinds: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion = criterion
        self.nominal_split = nominal_split
        self.split_point = split_point
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.pruning = pruning
        self.max_bins = max_bins
        self.kinds = kinds
        self.random_state = random_state
