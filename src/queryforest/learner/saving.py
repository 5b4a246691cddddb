"""A job's model as it is saved: with its intervals, or with a threshold."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any

from queryforest.errors import QueryForestError
from queryforest.learner.snapshot import Snapshot
from queryforest.models.predicting import Cut


def save_model(snapshot: Snapshot, path: str | PathLike[str], threshold: Any) -> None:
    cut = None if threshold is None else _cut_of(snapshot, threshold)
    replace(snapshot.model_with_spread(), cut=cut).save(path)


def checked_cut(snapshot: Snapshot, positive: Any, value: Any) -> Cut:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise QueryForestError(f"A threshold is a probability from 0 to 1, not {value!r}.")
    return Cut(place_to_flag(snapshot, positive), float(value))


def place_to_flag(snapshot: Snapshot, positive: Any) -> int:
    classes = snapshot.answers.classes
    if snapshot.regression:
        raise QueryForestError("Regression has no classes, so it has no threshold.")
    if snapshot.tags:
        raise QueryForestError(
            "A job of tags chooses its own threshold, which is the same for all tags.",
            "For another, compare a tag's predicted probability with it yourself.",
        )
    if len(classes.names) < 2:
        raise QueryForestError("A threshold tells one class from the others, so it takes two. Label more rows first.")
    return classes.names.index(classes.named(positive))


def _cut_of(snapshot: Snapshot, threshold: Any) -> Cut:
    if hasattr(threshold, "positive"):
        return checked_cut(snapshot, threshold.positive, threshold.value)
    if not isinstance(threshold, Mapping) or len(threshold) != 1:
        raise QueryForestError(
            f'Give the threshold as `threshold` found it, or with its class, as in {{"fraud": 0.4}}, not {threshold!r}.'
        )
    return checked_cut(snapshot, *next(iter(threshold.items())))
