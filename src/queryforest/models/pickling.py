"""Small pickles of predictors."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True)
class PickledByFields:
    """A pickle leaves out the forms that it has cached for scoring, which are larger than its trees."""

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}
