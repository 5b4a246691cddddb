"""Checks of trees that come from a file. Kernels follow indexes with no bounds check, so each is checked here first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.lines import Lines
from queryforest.engine.trees import NO_SIDE, NODE, SURROGATE, Floats, Integers, Records, Trees
from queryforest.models.boosting import Boosting
from queryforest.models.forest import VOTINGS, Forest
from queryforest.table.schema import Schema

_LARGEST = 1e200  # Any number of these add up to a finite sum.


def require(holds: Any, fault: str) -> None:
    if not np.all(holds):
        raise ValueError(fault)


def check_array(array: NDArray[Any], what: str, dtype: Any, *shape: int | None) -> None:
    """A length of None may be any. Floats must be finite."""
    require(array.dtype == dtype and array.ndim == len(shape), f"the {what} have the wrong type")
    fits = [length in (None, found) for length, found in zip(shape, array.shape, strict=True)]
    require(fits, f"the {what} have the wrong shape")
    require(array.dtype.kind != "f" or np.abs(array) < np.float64(_LARGEST), f"the {what} are not finite")


def check_trees(trees: Trees, schema: Schema, n_classes: int, *, leaves_only: bool = False) -> None:
    """Nodes hold the shares of `n_classes` classes or, if that is 0, one number. A forest needs only its leaves'."""
    check_array(trees.roots, "roots", np.int64, None)
    check_array(trees.nodes, "nodes", NODE, None)
    check_array(trees.routes, "routes", np.uint8, None)
    check_array(trees.surrogates, "surrogates", SURROGATE, None)
    same_codes = trees.n_codes.dtype.kind == "i" and np.array_equal(trees.n_codes, schema.n_codes)
    require(same_codes, "the trees do not fit the schema")
    for name in ("weight", "gain"):
        check_array(trees.nodes[name], f"{name}s", np.float64, None)
    require((trees.nodes["weight"] >= 0) & (trees.nodes["rows"] >= 0), "a node's size is negative")
    if leaves_only and isinstance(trees.entries, Lines):
        _check_listed_shares(trees, trees.entries, n_classes)
    else:
        _check_values(trees, n_classes)
    _check_shape(trees)
    splits = trees.nodes[~trees.is_leaf]
    _check_splits(splits, schema)
    _check_surrogates(trees, schema)
    _check_routes(trees, splits, splits["children"])
    _check_routes(trees, trees.surrogates, np.full(len(trees.surrogates), NO_SIDE + 1))


def check_forest(forest: Forest, schema: Schema, n_classes: int) -> None:
    check_trees(forest.trees, schema, n_classes, leaves_only=True)
    require(forest.voting in (VOTINGS if n_classes else ["soft"]), "its way of voting is unknown")


def check_boosting(boosting: Boosting, schema: Schema, n_classes: int) -> None:
    n_scores = n_classes if n_classes > 2 else 1
    require(boosting.n_classes == n_classes and len(boosting.trees) == n_scores, "the scores do not fit the classes")
    check_array(boosting.start, "starting scores", np.float64, n_scores)
    for trees in boosting.trees:
        check_trees(trees, schema, 0)


def _check_values(trees: Trees, n_classes: int) -> None:
    check_array(trees.values, "values", np.float64, len(trees.nodes), max(n_classes, 1))
    require(trees.entries is trees.values, "the values are there twice")
    if n_classes:
        _check_shares(trees.values, trees.values.sum(axis=1))


def _check_listed_shares(trees: Trees, lines: Lines, n_classes: int) -> None:
    check_array(trees.values, "values", np.float64, 0, n_classes)
    check_array(lines.starts, "starts of the shares", np.int64, len(trees.nodes) + 1)
    check_array(lines.numbers, "shares", np.float64, None)
    check_array(lines.places, "classes of the shares", np.int32, len(lines.numbers))
    starts, is_leaf = lines.starts, trees.is_leaf
    require(starts[0] == 0 and starts[-1] == len(lines.numbers), "the leaves do not span the shares")
    require(np.where(is_leaf, starts[1:] > starts[:-1], starts[1:] == starts[:-1]), "the shares do not fit the leaves")
    require(_within(lines.places, 0, n_classes), "a share is of a class that is not there")
    falls = np.flatnonzero(lines.places[1:] <= lines.places[:-1]) + 1
    require(np.isin(falls, starts), "a leaf's classes are out of order")
    _check_shares(lines.numbers, np.add.reduceat(lines.numbers, starts[:-1][is_leaf]))


def _check_shares(shares: Floats, totals: Floats) -> None:
    require(shares >= -1e-6, "a class's share is negative")
    require(np.abs(totals - 1) < 1e-3, "the classes' shares do not add up to 1")


def _within(values: Integers, low: Any, stop: Any) -> NDArray[np.bool_]:
    return np.asarray((values >= low) & (values < stop))


def _disjoint(starts: Integers, stops: Integers) -> NDArray[np.bool_]:
    return np.asarray(np.sort(starts)[1:] >= np.sort(stops)[:-1])


def _check_shape(trees: Trees) -> None:
    """Every node but a root has one parent, which comes before it in the same tree."""
    roots, nodes, is_leaf = trees.roots, trees.nodes, trees.is_leaf
    require(len(roots) > 1 and roots[0] == 0 and roots[-1] == len(nodes), "the roots do not span the nodes")
    require(roots[1:] > roots[:-1], "the roots do not rise")
    for name, value in (("column", -1), ("route", -1), ("children", 0), ("larger", 0)):
        require(nodes[name][is_leaf] == value, "a leaf has parts of a split")
    parents = np.flatnonzero(~is_leaf)
    first, count = nodes["child"][parents].astype(np.int64), nodes["children"][parents]
    ends = roots[np.searchsorted(roots, parents, "right")]
    require((count >= 2) & (first > parents) & (first + count <= ends), "a node's children lie outside its tree")
    require(_disjoint(first, first + count), "a node has two parents")
    require(count.sum() == len(nodes) - len(trees), "a node has no parent")


def _ordered(splits: Records, schema: Schema) -> Records:
    """The splits or surrogates that are on ordered columns, once all their columns are known to be right."""
    require(_within(splits["column"], 0, len(schema.inputs)), "a split is on a column that is not there")
    nominal = schema.nominal[splits["column"]]
    require(np.where(nominal, splits["route"] >= 0, splits["route"] == -1), "a split does not fit its column's kind")
    return np.asarray(splits[~nominal])


def _check_splits(splits: Records, schema: Schema) -> None:
    ordered = _ordered(splits, schema)
    require(_within(splits["larger"], 0, splits["children"]), "a split sends gaps to a child that is not there")
    require(ordered["children"] == 2, "a cut has more than two sides")
    in_range = _within(ordered["low"], 1, ordered["high"]) & (ordered["high"] < schema.n_codes[ordered["column"]])
    require(in_range, "a cut lies outside its column's codes")


def _check_surrogates(trees: Trees, schema: Schema) -> None:
    owners, ordered = trees.surrogates["node"], _ordered(trees.surrogates, schema)
    require(_within(owners, 0, len(trees.nodes)), "a surrogate belongs to no node")
    require(owners[1:] >= owners[:-1], "the surrogates are out of order")
    require(trees.nodes["children"][owners] == 2, "a surrogate belongs to no split in two")
    in_range = _within(ordered["cut"], 0, schema.n_codes[ordered["column"]]) & _within(ordered["reversed"], 0, 2)
    require(in_range, "a surrogate's cut lies outside its column's codes")


def _check_routes(trees: Trees, splits: Records, sides: Integers) -> None:
    """Each nominal split has a stretch of `routes` to itself, since a sweep's plan has room for each byte once."""
    nominal = np.flatnonzero(splits["route"] >= 0)
    nominal = nominal[np.argsort(splits["route"][nominal])]
    starts = splits["route"][nominal].astype(np.int64)
    stops = starts + trees.n_codes[splits["column"][nominal]]
    require(stops <= len(trees.routes), "a route runs past the end")
    require(_disjoint(starts, stops), "two routes overlap")
    highest = np.maximum.reduceat(np.append(trees.routes, np.uint8(0)), np.column_stack([starts, stops]).ravel())[::2]
    require(highest < sides[nominal], "a route leads to a child that is not there")
