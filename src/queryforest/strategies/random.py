"""The baseline that every other strategy has to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from queryforest.strategies.round import Picks, Round, Strategy


@dataclass(frozen=True)
class Random(Strategy):
    """Draws rows uniformly, identical ones included."""

    name: ClassVar[str] = "random"
    serves_tags: ClassVar[bool] = True
    uniform: ClassVar[bool] = True

    def pick(self, round: Round, n: int) -> Picks:
        return Picks(round.sample_open(n, "draw"), np.zeros(n))
