"""Rules for choosing the rows to label next. Give one to `ActiveLearner` by name, or as an object with settings."""

from typing import Any

from queryforest import checks
from queryforest.errors import QueryForestError
from queryforest.strategies.auto import Auto
from queryforest.strategies.baselines import QBC, Entropy, Margin, Power, Uncertainty
from queryforest.strategies.custom import Candidates, Custom
from queryforest.strategies.density import Density
from queryforest.strategies.random import Random
from queryforest.strategies.rare import Rare
from queryforest.strategies.round import Strategy
from queryforest.strategies.sqbf import SQBF

__all__ = [
    "QBC",
    "SQBF",
    "Auto",
    "Candidates",
    "Density",
    "Entropy",
    "Margin",
    "Power",
    "Random",
    "Rare",
    "Uncertainty",
]

_KINDS: tuple[type[Strategy], ...] = (Auto, SQBF, Density, Random, Uncertainty, Margin, Entropy, QBC, Power, Rare)
BY_NAME = {kind.name: kind for kind in _KINDS}


def resolve(strategy: Any) -> Strategy:
    """The strategy that a name or a user's function stands for."""
    if isinstance(strategy, Strategy):
        return strategy
    if isinstance(strategy, type):
        raise QueryForestError(f"The strategy is the class {strategy.__name__}. Give an object, {strategy.__name__}().")
    return Custom(strategy) if callable(strategy) else BY_NAME[checks.one_of("strategy", strategy, BY_NAME)]()
