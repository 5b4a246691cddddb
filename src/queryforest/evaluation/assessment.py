"""A model of all the labelled rows, with predictions for rows that were not learned from, to judge it by."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import generator, make_key
from queryforest.engine.trees import Floats, Integers
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.models.boosting import BoostingSettings, fit_boosting
from queryforest.models.fitted import Fitted
from queryforest.models.fitting import Labelled
from queryforest.models.folds import Grouped, assign_folds, grouped
from queryforest.models.forest import ForestSettings, grow_forest
from queryforest.models.losses import merit
from queryforest.models.out_of_bag import judged_rows, out_of_bag_outputs
from queryforest.models.spread import LEAST_ERRORS, fit_spread
from queryforest.models.tree.growing import TreeSettings, fit_tree
from queryforest.table.groups import Groups

_HELD_OUT = 1 / 4
_PRUNING = 1 / 3
_MOST_ERRORS = 2_000  # More would enlarge the file, and hardly change an interval.


@dataclass(frozen=True)
class Assessment:
    model: Fitted
    method: str  # "out-of-bag" or "held-out"
    labelled: Labelled
    rows: Integers  # Those that are judged. A tiny table may have none.
    outputs: Floats

    @property
    def by_group(self) -> bool:
        return isinstance(self.labelled.training, Grouped)

    def scores(self) -> dict[str, float]:
        """Those scores that the judged rows define."""
        judged = self.labelled.training.take(self.rows)
        if judged.n_classes:
            scores = {"Accuracy": float(np.mean(self.outputs.argmax(axis=1) == judged.targets))}
            name = "AUC" if judged.n_classes == 2 else "Macro AUC"
            return scores | ({name: merit(judged, self.outputs)} if np.ptp(judged.targets) else {})
        errors = self.outputs[:, 0] - judged.targets
        scores = {"RMSE": float(np.sqrt(np.mean(errors**2))), "MAE": float(np.mean(np.abs(errors)))}
        return scores | ({"R2": 1 - scores["RMSE"] ** 2 / judged.targets.var()} if np.ptp(judged.targets) else {})

    def model_with_spread(self, key: int) -> Fitted:
        """With what rough intervals need, if it is a model of numbers and enough rows were judged."""
        if self.labelled.classes or len(self.rows) < LEAST_ERRORS:
            return self.model
        some = np.sort(generator(key).permutation(len(self.rows))[:_MOST_ERRORS])
        judged = self.labelled.training.take(self.rows[some])
        same_codes = self.model.schema is self.labelled.schema  # A single tree keeps only the cuts that it uses.
        spread = fit_spread(judged, self.outputs[some, 0], key, self.labelled.n_jobs, by_cells=same_codes)
        return replace(self.model, spread=spread)

    def confusion(self) -> NDArray[np.int64]:
        """Counts, as (true class, predicted class)."""
        training = self.labelled.training
        counts = np.zeros((training.n_classes, training.n_classes), np.int64)
        np.add.at(counts, (training.targets[self.rows].astype(np.int64), self.outputs.argmax(axis=1)), 1)
        return counts


def in_groups(labelled: Labelled, column: str) -> Labelled:
    """So that no row is judged by a fit on its own group."""
    groups = cast("Groups", Groups.named(labelled.table, column)).of(np.arange(len(labelled.table)))
    if not groups.any():
        remedy = Remedy("Leave out {}, or give a column with more.", Option("group_column"))
        raise QueryForestError(f'"{column}" has only one group, so none can be held out for a score.', remedy)
    return replace(labelled, training=grouped(labelled.training, groups))


def assess(labelled: Labelled, settings: TreeSettings | ForestSettings | BoostingSettings, key: int) -> Assessment:
    """A forest is judged out of bag. Other models are fitted a second time, without a quarter of the rows."""
    training, n_jobs = labelled.training, labelled.n_jobs
    if isinstance(settings, ForestSettings):
        forest = grow_forest(training, settings, key, n_jobs)
        outputs = out_of_bag_outputs(forest, training, settings, key, n_jobs)
        rows = judged_rows(training, outputs)
        method = "held-out" if isinstance(training, Grouped) else "out-of-bag"
        return Assessment(labelled.model(forest), method, labelled, rows, outputs[rows])
    if isinstance(settings, TreeSettings):
        return _held_out(labelled, lambda part: _tree(part, settings, key), key)
    return _held_out(labelled, lambda part: part.model(fit_boosting(part.training, settings, key, n_jobs)), key)


def _split(labelled: Labelled, share: float, key: int) -> tuple[Labelled, Integers]:
    held = np.flatnonzero(assign_folds(labelled.training, [1 - share, share], key) == 1)
    rest = np.delete(np.arange(len(labelled.table)), held)
    return replace(labelled, table=labelled.table.subset(rest), training=labelled.training.take(rest)), held


def _held_out(labelled: Labelled, fit: Callable[[Labelled], Fitted], key: int) -> Assessment:
    rest, held = _split(labelled, _HELD_OUT, make_key(key, "held out"))
    outputs = fit(rest).outputs(labelled.table.subset(held)) if len(held) else np.empty((0, 1))
    return Assessment(fit(labelled), "held-out", labelled, held, outputs)


def _tree(labelled: Labelled, settings: TreeSettings, key: int) -> Fitted:
    """Reduced-error pruning needs rows that the tree was not grown on."""
    if settings.pruning == "reduced_error":
        rest, held = _split(labelled, _PRUNING, make_key(key, "pruning"))
        if len(held):
            targets = labelled.training.targets[held]
            labels = [labelled.classes[int(number)] for number in targets] if labelled.classes else targets
            return fit_tree(rest, settings, key, (labelled.table.subset(held), labels))
    return fit_tree(labelled, settings, key)
