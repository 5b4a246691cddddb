"""The columns that have another job than to be learned from: the target, the ids, the groups and the costs."""

from collections.abc import Collection
from typing import NamedTuple

from queryforest.errors import Option, Remedy, TableError

_REMEDIES = {
    "id": Remedy("Give {} a column that differs in every row.", Option("id_column")),
    "group": Remedy("Give {} a column whose cells are the same in rows that belong together.", Option("group_column")),
    "cost": Remedy("Give {} a column with what each row's label costs.", Option("cost_column")),
}


class Roles(NamedTuple):
    group: str | None = None
    cost: str | None = None

    def check(self, target: str | None, id_column: str | None) -> None:
        """Refuse a column with two jobs that exclude each other."""
        columns = {"target": target, "id": id_column, **self._asdict()}
        for first, second in (("target", "id"), ("target", "group"), ("target", "cost"), ("id", "group")):
            if (name := columns[first]) is not None and name == columns[second]:
                raise TableError(f'"{name}" cannot be both the {first} and the {second}.', _REMEDIES[second])

    def no_inputs(self, with_kinds: Collection[str]) -> list[str]:
        """A user who wants to learn from the cost gives that column a kind."""
        return [name for name in (self.group, None if self.cost in with_kinds else self.cost) if name is not None]
