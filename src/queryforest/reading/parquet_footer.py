"""The types that a Parquet file's footer names, in Thrift's compact form, and that polars does not pass on."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

_SCHEMA = 2  # The numbers of parquet.thrift: this field of the footer, and then those of the schema's elements.
_PHYSICAL, _NAME, _CHILDREN, _CONVERTED, _PRECISION, _LOGICAL = 1, 4, 5, 6, 8, 10
_INT96, _INTERVAL, _UUID = 3, 21, 14


def odd_types(path: Path) -> dict[str, str]:
    """By dotted name, each field that is "int96", "interval", "uuid" or "wide" (a decimal)."""
    with suppress(OSError, ValueError, LookupError, TypeError, StopIteration, RuntimeError), path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
        elements = iter(next(value for number, value in _fields(file) if number == _SCHEMA))
        return {name: odd for name, each in _leaves(next(elements), elements, "") if (odd := _odd_type(each))}
    return {}  # polars will say what is wrong with the file.


def _odd_type(element: dict[int, Any]) -> str | None:
    signs = {
        "int96": element.get(_PHYSICAL) == _INT96,
        "interval": element.get(_CONVERTED) == _INTERVAL,
        "uuid": _UUID in element.get(_LOGICAL, {}),
        "wide": element.get(_PRECISION, 0) > 38,
    }
    return next((name for name, shown in signs.items() if shown), None)


def _leaves(group: dict[int, Any], rest: Iterator[dict[int, Any]], start: str) -> Iterator[tuple[str, dict[int, Any]]]:
    for _ in range(group[_CHILDREN]):
        name = start + (element := next(rest))[_NAME].decode()
        yield from _leaves(element, rest, f"{name}.") if element.get(_CHILDREN) else [(name, element)]


def _fields(file: BinaryIO) -> Iterator[tuple[int, Any]]:
    number = 0
    while head := file.read(1)[0]:
        number = number + (head >> 4) if head >> 4 else _value(file, 4)
        yield number, _value(file, head & 15)


def _value(file: BinaryIO, kind: int) -> Any:
    match kind:
        case 1 | 2:
            return kind == 1
        case 3:
            return file.read(1)
        case 4 | 5 | 6:
            return ((zigzag := _unsigned(file)) >> 1) ^ -(zigzag & 1)
        case 8:
            return file.read(_unsigned(file, most=2**20))
        case 9 if (head := file.read(1)[0]) & 15 > 3:
            return [_value(file, head & 15) for _ in range(head >> 4 if head >> 4 < 15 else _unsigned(file))]
        case 12:
            return dict(_fields(file))
    raise ValueError(kind)


def _unsigned(file: BinaryIO, most: int = 2**64) -> int:
    number = 0
    for shift in count(0, 7):
        number |= ((byte := file.read(1)[0]) & 127) << shift
        if number > most:
            raise ValueError(number)
        if byte < 128:
            break
    return number
