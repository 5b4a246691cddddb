"""The columns that say which rows belong together, and what a row's label costs."""

from collections.abc import Collection
from typing import NamedTuple


class Roles(NamedTuple):
    group: str | None = None
    cost: str | None = None

    def no_inputs(self, with_kinds: Collection[str]) -> list[str]:
        """A user who wants to learn from the cost gives that column a kind."""
        return [name for name in (self.group, None if self.cost in with_kinds else self.cost) if name is not None]
