"""Models as users hold them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.rules import UNLIMITED
from queryforest.errors import TableError
from queryforest.labels.classes import as_array
from queryforest.models.fitted import Fitted, read_fitted
from queryforest.models.lazy import lazy_predictions
from queryforest.models.spread import Interval
from queryforest.models.tree.branches import Reader
from queryforest.models.tree.printing import as_graphviz, as_path, as_rules, as_text
from queryforest.models.tree.single import SingleTree, reader_of
from queryforest.table.coding.coder import code_table
from queryforest.table.frames import Table
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Predicts new rows. `load_model` returns one."""

    _fitted: Fitted
    n_jobs: int | None = None

    def __repr__(self) -> str:
        classes = self._fitted.classes
        task = f"{len(classes)} {'tags' if self._fitted.tags else 'classes'}" if classes else "regression"
        return f"Model({type(self._fitted.predictor).__name__}, {len(self.schema.inputs):,} inputs, {task})"

    def _repr_html_(self) -> str:
        return card_of(self._fitted)

    @property
    def schema(self) -> Schema:
        """The columns that it was fitted to, with their kinds."""
        return self._fitted.schema

    @property
    def target(self) -> str | None:
        """The name of what it predicts."""
        return self._fitted.target

    @property
    def id_column(self) -> str | None:
        """The column that names the rows in a table of predictions."""
        return self._fitted.id_column

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns. Empty for regression."""
        return as_array(self._fitted.classes)

    @property
    def threshold(self) -> dict[Any, float] | None:
        """If it was saved with one, a class and the probability from which `predict` answers that class."""
        cut = self._fitted.cut
        return None if cut is None else {self._fitted.classes[cut.place]: cut.value}

    def predict(self, new: Any) -> NDArray[Any]:
        """For each row of a file, frame or array, its number, tags or likeliest class, unless `threshold` decides."""
        return self._fitted.decide(self._running.of_new(new))

    def predict_proba(self, new: Any) -> NDArray[np.float64]:
        """Each class's probability for each row of a file, frame or array."""
        return self._running.probabilities(new)

    def predict_interval(self, new: Any, coverage: float = 0.9) -> Interval:
        """As `ActiveLearner.predict_interval`, with the errors that were known when the model was saved."""
        return Interval(*self._running.asked_for(checks.share("The coverage", coverage)).of_new(new).T[1:])

    def predict_dask(self, frame: Any) -> Any:
        """As `ActiveLearner.predict_dask`."""
        return lazy_predictions(self._fitted, frame)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `load_model` reads."""
        self._fitted.save(path)

    @property
    def _running(self) -> Fitted:
        return replace(self._fitted, n_jobs=self.n_jobs)


class TreeModel(Model):
    """A model of one tree, which can be read. `max_depth` shows only the top of a large one."""

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented text."""
        return as_text(self._reader, _depth(max_depth))

    def to_rules(self, max_depth: int | None = None) -> str:
        """One if-then rule a leaf, which names each column once."""
        return as_rules(self._reader, _depth(max_depth))

    def to_graphviz(self, max_depth: int | None = None) -> str:
        """The tree as source for Graphviz's `dot`."""
        return as_graphviz(self._reader, _depth(max_depth))

    def plot(self, path: str | PathLike[str] | None = None, max_depth: int | None = None) -> "Figure":
        """A picture, saved if a path is given. Without `max_depth` it shows as many levels as fit a page."""
        from queryforest.models.tree.picture import draw_tree

        return draw_tree(self._reader, path, None if max_depth is None else _depth(max_depth))

    def path(self, row: Any) -> str:
        """The branches that one row takes, and its leaf. Give a dict, a Series, a list or a table of one row."""
        table, lacking = self._one_row(row)
        return as_path(self._reader, code_table(self.schema, table, 1)[:, 0], lacking)

    @property
    def _reader(self) -> Reader:
        return reader_of(self._fitted)

    def _one_row(self, row: Any) -> tuple[Table, set[str]]:
        """With the columns that it lacks."""
        if isinstance(row, Mapping) or (self.schema.named and hasattr(row, "items") and np.ndim(row) == 1):
            cells = {str(name): cell for name, cell in row.items()}
            line = np.fromiter((cells.get(column.name) for column in self.schema.columns), object)
            return as_table(line[None]), set(self.schema.input_columns) - cells.keys()
        flat = isinstance(row, list | tuple) and np.array(row, object).ndim == 1
        table = self._fitted.read([list(row)] if flat or getattr(row, "ndim", None) == 1 else row)
        if len(table) != 1:
            raise TableError(f"A path is that of one row, and the table has {len(table):,}. Give one of them.")
        return table, set()


def _depth(max_depth: int | None) -> int:
    return UNLIMITED if max_depth is None else checks.whole_number("max_depth", max_depth, least=0)


def card_of(fitted: Fitted, title: str | None = None) -> str:
    """What a notebook shows of a model."""
    from queryforest.display.summaries import model_card, tree_card

    predictor, about = fitted.predictor, (fitted.target, fitted.classes, fitted.schema)
    if isinstance(predictor, SingleTree):
        return tree_card(title or "Tree", *about, predictor.n_leaves, predictor.depth, TreeModel(fitted).plot())
    return model_card(title or f"Model ({type(predictor).__name__})", *about, tags=fitted.tags)


def public_model(fitted: Fitted) -> Model:
    return (TreeModel if isinstance(fitted.predictor, SingleTree) else Model)(fitted, fitted.n_jobs)


def load_model(path: str | PathLike[str], *, text_model: str | PathLike[str] | None = None) -> Model:
    """Read a file that `save` or `queryforest train` wrote. It is checked throughout, and runs no code.

    Nothing is downloaded. If the file names a text model that this machine lacks, give that name as `text_model` to
    download it, or a folder with its files. Any other text model is refused.
    """
    return public_model(read_fitted(path, text_model))
