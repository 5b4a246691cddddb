"""What a project is for and how it learns, as stored in its database."""

from dataclasses import dataclass, field, replace
from typing import Any

from queryforest.labels.hints import Hint
from queryforest.table.roles import Roles
from queryforest.wording import spare_name

FIRST_LABELS = "table"  # the person of the labels that came with the rows
VECTORS = "vectors"  # the folder of what the text model has embedded


@dataclass(frozen=True)
class Settings:
    target: str
    task: str
    seed: int
    columns: list[str]  # those of the stored rows, which lack the target
    named: bool = True  # False for an array
    id_column: str | None = None
    classes: list[Any] | None = None
    renamed: list[list[Any]] = field(default_factory=list)  # [old, new]. The log keeps labels as they were given.
    ignore: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    strategy: str = "sqbf"
    strategy_settings: dict[str, Any] = field(default_factory=dict)
    model: str = "auto"
    reading: dict[str, str] = field(default_factory=dict)  # `decimal` and `date_order`, if the schema has no `Reading`
    sparse_columns: int = 0  # of a sparse matrix. `columns` then names only the text that people see of a row.
    hints: list[dict[str, Any]] = field(default_factory=list)  # the fields of each `Hint`
    descriptions: list[list[Any]] = field(default_factory=list)  # [class, text], under the classes' present names
    goal: dict[str, float] = field(default_factory=dict)
    group_column: str | None = None
    cost_column: str | None = None
    guidelines: str = ""  # what labellers are told

    @property
    def present_hints(self) -> tuple[Hint, ...]:
        """Under their classes' present names."""
        return tuple(replace(hint, label=self.present_name(hint.label)) for hint in map(Hint.from_plain, self.hints))

    @property
    def described(self) -> dict[Any, str]:
        return dict(map(tuple, self.descriptions))

    @property
    def regression(self) -> bool:
        return self.task == "regression"

    @property
    def tags(self) -> bool:
        return self.task == "tags"

    @property
    def roles(self) -> Roles:
        return Roles(self.group_column, self.cost_column)

    @property
    def id_name(self) -> str:
        """The header of the ids in the files that the project writes."""
        name = self.id_column or "row"
        while not self.id_column and name.casefold() in map(str.casefold, (self.target, *self.columns)):
            name += "_"
        return name

    def spare_name(self, name: str) -> str:
        """A header for a column that a batch adds. The user's columns keep theirs."""
        return spare_name(name, (self.id_name, self.target, *self.columns))

    def present_name(self, label: Any) -> Any:
        """A label as JSON gives it back, under its classes' present names. A list is a set of classes."""
        if isinstance(label, list):
            return frozenset(map(self.present_name, label))
        return next((new for old, new in self.renamed if old == label), label)
