"""Where a chart's marks go, in percent of its size, so that it fits any screen and its text stays as large."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from matplotlib.ticker import MaxNLocator

from queryforest.display.quantities import quantity

_MOST_DOTS = 40
_DAY = 86_400  # seconds

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    across: list[tuple[float, str]]  # each tick's place and text
    up: list[tuple[float, str]]
    line: str
    band: str
    dots: list[Point]


@dataclass(frozen=True)
class _Axis:
    ticks: list[float]

    @classmethod
    def over(cls, least: float, most: float, whole: bool = False) -> "_Axis":
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
        return cls([float(tick) for tick in locator.tick_values(least, most if most > least else least + 1)])

    def place(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def marks(self, upwards: bool = False) -> list[tuple[float, str]]:
        step = self.ticks[1] - self.ticks[0]
        places = [100 - self.place(tick) if upwards else self.place(tick) for tick in self.ticks]
        return [(place, _short(tick, step)) for place, tick in zip(places, self.ticks, strict=True)]


def along(value: float, most: float = 1) -> str:
    """A length on a bar that ends at `most`."""
    return f"{min(max(value / most, 0), 1) if most else 0:.2%}"


def round_above(value: float) -> float:
    """Where a scale from 0 ends that holds the value."""
    return _Axis.over(0, value).ticks[-1]


def curve_chart(points: Sequence[Mapping[str, Any]], as_percent: bool) -> Chart:
    """Each point has `labels`, `value`, `low` and `high`."""
    least, most = min(each["low"] for each in points), max(each["high"] for each in points)
    x, y = _Axis.over(0, points[-1]["labels"], whole=True), _Axis.over(min(least, 0.98 * most), most)
    line, low, high = (
        [(x.place(each["labels"]), 100 - y.place(each[name])) for each in points] for name in ("value", "low", "high")
    )
    up = (_Axis([100 * tick for tick in y.ticks]) if as_percent else y).marks(upwards=True)
    up = [(place, text + "%" * as_percent) for place, text in up]
    return Chart(x.marks(), up, _path(line), _path([*high, *low[::-1]]), line)


def tradeoff_chart(points: Sequence[Mapping[str, Any]]) -> Chart:
    """Each point has the figures `precision`, which goes up, and `recall`, which goes across."""
    axis = _Axis.over(0, 100)
    line, low, high = (
        [(axis.place(100 * each["recall"]["value"]), 100 - axis.place(100 * each["precision"][end])) for each in points]
        for end in ("value", "low", "high")
    )
    across, up = ([(place, f"{text}%") for place, text in axis.marks(upwards)] for upwards in (False, True))
    return Chart(across, up, _path(line), _path([*high, *low[::-1]]), line)


def timeline_chart(points: Sequence[Mapping[str, Any]]) -> Chart:
    """Steps up to each point's `labels` at its `time`."""
    times = [datetime.fromisoformat(each["time"]).timestamp() for each in points]
    x, y = _Axis([min(times), max(*times, min(times) + 1)]), _Axis.over(0, points[-1]["labels"], whole=True)
    dots = [(x.place(time), 100 - y.place(each["labels"])) for time, each in zip(times, points, strict=True)]
    floors = [100.0, *(height for _, height in dots[:-1])]
    steps = [corner for dot, floor in zip(dots, floors, strict=True) for corner in ((dot[0], floor), dot)]
    span = x.ticks[1] - x.ticks[0]
    form = "%d %b %Y" if span > 90 * _DAY else "%d %b" if span > 3 * _DAY else "%d %b, %H:%M" + ":%S" * (span < 180)
    across = [(x.place(time), datetime.fromtimestamp(time, UTC).strftime(form).lstrip("0")) for time in x.ticks]
    band = _path([*steps, (dots[-1][0], 100)])
    return Chart(across, y.marks(upwards=True), _path(steps), band, dots if len(dots) <= _MOST_DOTS else [])


def _path(points: Iterable[Point]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points)


def _short(tick: float, step: float) -> str:
    """An axis has room for about six characters."""
    for unit, letter in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if tick and step >= 5 * unit / 10 ** (unit > 1e3):
            return quantity(tick / unit) + letter
    return quantity(tick, step)
