"""The kinds that a column can be given."""

from collections.abc import Mapping

from queryforest.errors import Option, Remedy, TableError
from queryforest.wording import suggestion

KINDS = ("numeric", "nominal", "date", "text", "vector", "identifier", "constant")


def check_kinds(kinds: Mapping[str, str]) -> None:
    if not isinstance(kinds, Mapping):
        example = Remedy("Give one such as {}.", Option("kinds", {"zip": "nominal"}))
        raise TableError("The kinds must be a mapping from column names to kinds.", example)
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise TableError(f'"{kind}", given for column "{name}", is not a kind.', suggestion(str(kind), KINDS))
