"""Why a row gets its prediction: what each column adds, and which labelled rows are most like it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import Block, SparseCodes, spliced
from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.errors import LabelError, Option, QueryForestError, Remedy
from queryforest.evaluation.influence import forest_of
from queryforest.evaluation.mixtures import ColumnMixtures
from queryforest.evaluation.shapley import shapley
from queryforest.labels.classes import as_array, label_key
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.models.fitted import Fitted
from queryforest.models.foreign import Foreign
from queryforest.models.forest import Forest
from queryforest.models.importance import impurity_importance
from queryforest.models.proximity import nearest_rows
from queryforest.table import comparison
from queryforest.table.coding.coder import code_block, match_columns
from queryforest.table.coding.vectors import cell_text
from queryforest.table.frames import Table

_MOST_MOVED = 60  # columns that get a contribution of their own
_REFERENCES, _FEWEST_REFERENCES = 100, 10
_REFERENCE_CELLS = 200_000  # Wide tables get fewer references.
_SIMILAR = 5
_MOST_WORDS = 10


@dataclass(frozen=True)
class Neighbour:
    """A labelled row that is like the explained one."""

    row: int
    id: Any
    label: Any
    similarity: float  # the share of a forest's trees in which both reach the same leaf


@dataclass(frozen=True)
class Explanation:
    """base + the sum of the contributions + rest = value."""

    row: int  # in the pool, or among the new rows
    id: Any  # None for a new row
    prediction: Any
    of: Any  # the class whose probability is explained, or None for regression
    value: float  # that probability, or the predicted number
    base: float  # its mean over a sample of the pool
    contributions: dict[str, float]  # by column, the largest first
    rest: float  # of all other columns together, in a wide table
    similar: tuple[Neighbour, ...]
    words: dict[str, float] = field(default_factory=dict)  # how much lower the value is without each, the largest first
    cells: dict[str, str] = field(default_factory=dict)  # the row's own, in the columns that have a contribution


def explain(learner: Any, rows: Any = None, *, ids: Any = None, new: Any = None, of: Any = None) -> list[Explanation]:
    """The reasons for some predictions of an `ActiveLearner` or a `Project`.

    Name rows of the pool by a `Batch`, by positions or by `ids=`, or give a table of `new=` rows. `of` is the class
    whose probability is explained, by default each row's likeliest.
    """
    snapshot = snapshot_of(learner)
    model, wanted = snapshot.model(), _class_number(snapshot, of)
    table, codes, positions, names = _asked(snapshot, rows, ids, new)
    if not len(positions):
        return []
    forest, sample = _forest(snapshot), _reference_rows(snapshot)
    if isinstance(model, Foreign):
        mixtures: Any = ColumnMixtures(model, table, snapshot.table.subset(sample))
    else:
        mixtures = _CodeMixtures(model, codes, snapshot.pool.take(sample))
    importance = _importance(snapshot, forest)
    ranked = np.argsort([-importance.get(name, 0.0) for name in mixtures.names], kind="stable")
    similar = _similar(snapshot, forest, codes, positions if new is None else np.full(len(positions), -1))

    explanations = []
    for at, outputs in enumerate(mixtures.outputs()):
        likeliest = int(outputs.argmax())
        output = likeliest if wanted is None else wanted
        named = _named(snapshot, mixtures, ranked, codes[:, [at]])
        base, contributions, rest = _contributions(mixtures, at, output, named, len(sample), snapshot.seed)
        classes = model.classes
        prediction, explained = (classes[likeliest], classes[output]) if classes else (float(outputs[0]), None)
        if snapshot.tags:
            prediction = model.decide(outputs[None])[0]
        words = {} if isinstance(model, Foreign) else _words(model, np.asarray(codes[:, [at]])[:, 0], output)
        about = int(positions[at]), names[at], prediction, explained, float(outputs[output])
        cells = _cells(snapshot, table, at, list(contributions))
        explanations.append(Explanation(*about, base, contributions, rest, similar[at], words, cells))
    return explanations


def important_columns(learner: Any) -> dict[str, float]:
    """Each used column's share of what a forest learns from the labels, largest first. Empty until labels differ."""
    snapshot = snapshot_of(learner)
    return _importance(snapshot, _forest(snapshot))


def quick_reasons(model: Fitted, snapshot: Snapshot, row: int, order: Sequence[str]) -> tuple[Floats, dict[str, float]]:
    """A fitted model's outputs for a row of the pool, and `explain`'s contributions to the largest. It fits nothing.

    `order` names every column, the most important first.
    """
    sample = _reference_rows(snapshot)
    mixtures = _CodeMixtures(model, snapshot.pool.take(np.array([row])), snapshot.pool.take(sample))
    rank = {name: place for place, name in enumerate(order)}
    outputs, ranked = mixtures.outputs()[0], np.argsort([rank[name] for name in mixtures.names])
    named = _named(snapshot, mixtures, ranked, mixtures.codes)
    return outputs, _contributions(mixtures, 0, int(outputs.argmax()), named, len(sample), snapshot.seed)[1]


def _named(snapshot: Snapshot, mixtures: Any, ranked: Integers, row: Block) -> Integers:
    """The columns that may get a contribution of their own. In a sparse table they are those that the row fills."""
    if not (snapshot.table.sparse and isinstance(row, SparseCodes)):
        return ranked
    inputs, filled = snapshot.schema.inputs, row.inputs[row.codes != row.defaults[row.inputs]]
    own = {inputs[index].column for index in (*filled, *row.dense_inputs)}
    return np.asarray(ranked[np.array([name in own for name in mixtures.names])[ranked]])


def _reference_rows(snapshot: Snapshot) -> Integers:
    n = min(max(_REFERENCE_CELLS // len(snapshot.schema.inputs), _FEWEST_REFERENCES), _REFERENCES, len(snapshot.pool))
    return np.sort(generator(make_key(snapshot.seed, "references")).choice(len(snapshot.pool), n, replace=False))


@dataclass(frozen=True)
class _CodeMixtures:
    """Rows that take some codes from an explained row, and the others from a reference row."""

    model: Fitted
    codes: Block
    references: Block

    @property
    def names(self) -> Sequence[str]:
        return self.model.schema.input_columns

    @cached_property
    def _owners(self) -> Integers:
        """Each input's column, as a place in `names`. A text or a vector is taken from one row whole."""
        places = {name: place for place, name in enumerate(self.names)}
        return np.array([places[each.column] for each in self.model.schema.inputs])

    def outputs(self) -> Floats:
        return self.model.of_codes(self.codes)

    def differing(self, row: int) -> NDArray[np.bool_]:
        unlike = (np.asarray(self.references) != np.asarray(self.codes[:, [row]])).any(axis=1)
        return np.bincount(self._owners, unlike) > 0

    def mixed(self, row: int, own: NDArray[np.bool_], references: Integers) -> Floats:
        others = self.references.take(references, axis=1)
        if not (isinstance(others, SparseCodes) and _alike(self.codes, others)):
            mine = np.asarray(self.codes[:, [row]])
            return self.model.of_codes(np.where(own[self._owners], mine, np.asarray(others)))
        copies = self.codes.take(np.full(len(references), row))
        mixed: Block = spliced(others, copies, lambda inputs, rows: own[self._owners[inputs], rows])
        return self.model.of_codes(mixed)


def _alike(codes: Block, others: SparseCodes) -> bool:
    return isinstance(codes, SparseCodes) and np.array_equal(codes.dense_inputs, others.dense_inputs)


def _words(model: Fitted, codes: Codes, output: int) -> dict[str, float]:
    """What each word of one row adds to an output, while its other inputs stay as they are."""
    inputs = model.schema.inputs
    present = [at for at in np.flatnonzero(codes == 2).tolist() if inputs[at].is_word]
    if not present:
        return {}
    without = np.repeat(codes[:, None], len(present) + 1, axis=1)
    without[present, np.arange(len(present))] = 1
    outputs = model.of_codes(without)[:, output]
    changes = outputs[-1] - outputs[:-1]
    largest = np.argsort(-np.abs(changes), kind="stable")[:_MOST_WORDS]
    return {inputs[present[at]].name: float(changes[at]) for at in largest if changes[at]}


def _contributions(
    mixtures: Any, row: int, output: int, ranked: Integers, n_references: int, seed: int
) -> tuple[float, dict[str, float], float]:
    differing = mixtures.differing(row)
    moved = ranked[differing[ranked]][:_MOST_MOVED]
    grouped = differing.sum() > len(moved)
    # An input that never differs can go with any player.
    players = np.full(len(differing), len(moved) if grouped else 0)
    players[moved] = np.arange(len(moved))
    base, shares = shapley(
        lambda own, references: mixtures.mixed(row, own, references)[:, output],
        players,
        n_references,
        generator(make_key(seed, "orders")),
    )
    names, order = mixtures.names, np.argsort(-np.abs(shares[: len(moved)]), kind="stable")
    contributions = {names[moved[at]]: float(shares[at]) for at in order if shares[at]}
    return base, contributions, float(shares[-1]) if grouped else 0.0


def _class_number(snapshot: Snapshot, of: Any) -> int | None:
    if of is None:
        return None
    if snapshot.regression:
        raise QueryForestError("Regression has no classes, so there is none to choose. Its number is explained.")
    classes = snapshot.answers.classes
    if not classes.knows(of):
        raise LabelError(f"{of!r} is not a class.", f"Choose one of {', '.join(map(repr, classes.names))}.")
    return classes.names.index(classes.named(of))


def _cells(snapshot: Snapshot, table: Table, row: int, columns: list[str]) -> dict[str, str]:
    cells = (table.cells(name, np.array([row]))[0] for name in match_columns(snapshot.schema, table, columns))
    return {name: cell_text(cell) if label_key(cell) else "" for name, cell in zip(columns, cells, strict=True)}


def _asked(snapshot: Snapshot, rows: Any, ids: Any, new: Any) -> tuple[Table, Block, Integers, list[Any]]:
    """The rows to explain, with their codes, positions and ids."""
    if sum(each is not None for each in (rows, ids, new)) != 1:
        raise QueryForestError(
            "Name the rows in exactly one way.",
            Remedy("Give a Batch, {} (positions), {} or {} (a table).", *map(Option, ("rows", "ids", "new"))),
        )
    if new is None:
        positions = snapshot.finder.find(rows=rows, ids=ids)
        names = snapshot.finder.ids(positions).tolist()
        return snapshot.table.subset(positions), snapshot.pool.take(positions), positions, names
    table = snapshot.model().read(new)
    codes = code_block(snapshot.schema, table, snapshot.n_jobs)
    return table, codes, np.arange(len(table)), [None] * len(table)


def _forest(snapshot: Snapshot) -> Forest | None:
    key = make_key(snapshot.seed, "reasons")
    return forest_of(snapshot, key) if snapshot.answers.labels else None


def _importance(snapshot: Snapshot, forest: Forest | None) -> dict[str, float]:
    if forest is None:  # Only hints and descriptions speak.
        told = [each.column for each in snapshot.schema.inputs if each.role in (comparison.ROLE, "meaning")]
        return dict.fromkeys(told, 1 / len(set(told))) if snapshot.has_model else {}
    shares = snapshot.schema.column_sums(impurity_importance(forest, snapshot.schema))
    return {name: share for name, share in sorted(shares.items(), key=lambda pair: -pair[1]) if share > 0}


def _similar(
    snapshot: Snapshot, forest: Forest | None, codes: Block, positions: Integers
) -> list[tuple[Neighbour, ...]]:
    """Each row's nearest labelled rows, other than itself."""
    if forest is None:
        return [()] * len(positions)
    rows, labels = snapshot.answers.rows, snapshot.answers.values
    labels = as_array(labels).tolist() if snapshot.tags else labels
    shares, places = nearest_rows(forest, snapshot.pool.take(rows), codes, _SIMILAR + 1, snapshot.n_jobs)
    ids = snapshot.finder.ids(rows).tolist()
    return [
        tuple(
            Neighbour(int(rows[at]), ids[at], labels[at], float(share))
            for share, at in zip(own_shares, own_places, strict=True)
            if at >= 0 and rows[at] != position
        )[:_SIMILAR]
        for position, own_shares, own_places in zip(positions, shares, places, strict=True)
    ]
