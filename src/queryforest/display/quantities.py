"""Numbers and times as a reader wants them."""

import math
from datetime import datetime


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    edge = 100 * min(share, 1 - share)
    if 0 < edge < 0.001:
        return "<0.001%" if share < 0.5 else ">99.999%"
    return f"{share:.{0 if edge <= 0 or edge >= 9.95 else max(1, -math.floor(math.log10(edge)))}%}"


def quantity(value: float, spread: float = 0) -> str:
    """Three digits, or more where it takes them to tell apart values that differ by `spread`."""
    scale = min(abs(value), spread or math.inf)
    if not scale:
        return "0"
    if not 1e-5 < abs(value) < 1e15:
        return f"{value:.4g}"
    text = f"{value:,.{min(max(2 - math.floor(math.log10(scale)), 0), 12)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def moment(time: str) -> str:
    at = datetime.fromisoformat(time)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"
