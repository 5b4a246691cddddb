"""Rules for choosing the rows to label next. Give one to `ActiveLearner` by name, or as an object with settings."""

from queryforest import checks
from queryforest.strategies.random import Random
from queryforest.strategies.round import Strategy
from queryforest.strategies.sqbf import SQBF

__all__ = ["SQBF", "Random"]

BY_NAME: dict[str, type[Strategy]] = {kind.name: kind for kind in (SQBF, Random)}


def resolve(strategy: str | Strategy) -> Strategy:
    """The strategy that a name stands for, with its default settings."""
    if isinstance(strategy, Strategy):
        return strategy
    return BY_NAME[checks.one_of("strategy", strategy, BY_NAME)]()
