"""What a member of the blend is. A new one is a subclass in a file of its own, and a line in `blend.MEMBERS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats, Integers
from queryforest.labels.hints import Hint
from queryforest.models.auto.embedding import Embedding, Survey
from queryforest.table.schema import Schema


@dataclass(frozen=True)
class Material:
    """What members are fitted from."""

    training: Training  # With hints or examples, it may have no rows, and some classes may have none.
    survey: Survey
    key: int
    n_jobs: int | None
    slopes: Floats | None = None  # for regression, each feature's coefficient in the linear member
    say: float = 1.0  # A factor on the weights of the members that need labels. It is less where texts or vectors lead.
    hints: tuple[Hint, ...] = ()  # Each has its class's number as the label, or 1 for "high" and -1 for "low".
    examples: Training | None = None  # a row for each class that describes itself

    @property
    def one_class(self) -> bool:
        return bool(self.training.n_classes and len(np.unique(self.training.targets)) == 1)

    @property
    def scarcity(self) -> float:
        """From 1 with no labels toward 0 with many. Members that lead while labels are few are weighed by it."""
        return 24 / (24 + len(self.training))


class Joining(NamedTuple):
    """A fitted member, with what the blend needs to weigh it."""

    member: "Member"
    weight: float  # until there are labels enough to judge it by
    # Each training row's scores by a fit without that row, or NaN. It is called only if the members are weighed.
    held_out: Callable[[], Floats]
    level: float = 0.0  # for regression, the score that stands for the labels' mean
    material: Material | None = None  # for the members after it, if it has learned something that they should know


class Member(ABC):
    """A frozen dataclass of scalars, arrays, forests and boosting. Model files hold its `kind` and its fields."""

    kind: ClassVar[str]
    needs_labels: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def fit(cls, material: Material) -> Joining | None:
        """None if it has nothing to add to such a job."""

    @abstractmethod
    def scores(self, codes: Block, products: Floats) -> Floats:
        """(rows, classes) on the scale of log probabilities, or (rows, 1) for regression.

        `codes` are followed by those of the embedding's components, and `products` are those with its `directions`.
        """

    @abstractmethod
    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        """Raise a ValueError if, as read from a file, it is not safe to predict with."""

    def directions(self, embedding: Embedding) -> Floats:
        """(features + 1, k) to multiply the rows' features with. One pass over the features serves all members."""
        return np.zeros((len(embedding.columns) + 1, 0))

    def leaves(self, codes: Block) -> Integers:
        """(trees, rows), if rows that share a leaf of its trees are alike."""
        return np.zeros((0, codes.shape[1]), np.uint32)
