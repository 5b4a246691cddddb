"""The periods of pandas, which Arrow and Parquet hold as numbers counted from 1970."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

PERIOD = "pandas.period"  # the name of their extension type
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_DAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_IN_MONTHS = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_UNITS = {"H": "h", "T": "m", "min": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}  # as NumPy calls them


def period_starts(counts: NDArray[np.int64], metadata: str | bytes) -> NDArray[Any]:
    """The first day of each period, or its first moment if it is shorter than a day."""
    unit, _, last = json.loads(metadata)["freq"].lstrip("0123456789").partition("-")
    if unit in _IN_MONTHS:
        return (counts * _IN_MONTHS[unit] + _MONTHS.index(last or "DEC") - 11).astype("M8[M]").astype("M8[D]")
    if unit == "W":
        counts, unit = counts * 7 + _DAYS.index(last or "SUN") - 10, "D"
    if unit == "B":  # working days
        counts, unit = (counts + 3) // 5 * 7 + (counts + 3) % 5 - 3, "D"
    return counts.astype(f"M8[{_UNITS.get(unit, unit)}]").astype("M8[D]" if unit == "D" else "M8[us]")
