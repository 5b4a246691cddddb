"""The columns x0, x1, ... of a sparse matrix. A hashed one has millions, so nothing is held for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class Positions(Mapping[str, int]):
    """Each name's place."""

    width: int

    def __getitem__(self, name: str) -> int:
        digits = str(name)[1:12]
        if not (digits.isdecimal() and name == column_name(int(digits)) and int(digits) < self.width):
            raise KeyError(name)
        return int(digits)

    def __iter__(self) -> Iterator[str]:
        return map(column_name, range(self.width))

    def __len__(self) -> int:
        return self.width


def column_name(place: int) -> str:
    return f"x{place}"


class Numbered(Sequence[Item]):
    """Item i is `listed[i]` or, if there is none, `usual(i)`."""

    def __init__(self, width: int, usual: Callable[[int], Item], listed: Mapping[int, Item]) -> None:
        self._places, self._usual, self.listed = range(width), usual, listed

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self._item, self._places[index]))
        return self._item(self._places[index])

    def __iter__(self) -> Iterator[Item]:
        return map(self._item, self._places)

    def _item(self, place: int) -> Item:
        return self.listed[place] if place in self.listed else self._usual(place)


class Names(Numbered[str]):
    def __init__(self, width: int) -> None:
        super().__init__(width, column_name, {})

    def __contains__(self, name: Any) -> bool:
        return name in Positions(len(self))
