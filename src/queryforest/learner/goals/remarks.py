"""What a query learns about a goal or a search, in words. They are shown later too, so they say when they were made."""

from collections.abc import Iterator

from queryforest.learner.goals.cost import Forecast
from queryforest.learner.goals.reporting import rough
from queryforest.learner.goals.risks import Yield, most_left
from queryforest.wording import counted

CORRECTING = (
    "Too many guesses look wrong for a proof. The batches now correct the most doubted ones, and checks come later."
)
_MOST = 2 / 3  # of the rows, from which a goal saves little
_WORTH_SAVING = 0.1  # of the rows


def span(forecast: Forecast) -> str:
    low, high = rough(forecast.low), rough(forecast.high)
    return f"{low:,} to {high:,}" if low < high else f"about {high:,}"


def of_forecast(forecast: Forecast, spent: int, n_rows: int, search: bool) -> Iterator[str]:
    said = f"Forecast at {counted(spent, 'label')}: the goal takes {span(forecast)} more."
    yield f"{said} Most will find nothing." if search else said
    share = min((spent + forecast.high) / n_rows, 1)
    if not search and share >= _MOST and forecast.high >= _WORTH_SAVING * n_rows:
        yield (
            f"At the upper end you label {share:.0%} of the rows, and so save little. "
            "A lower goal, or columns that tell more, would cost less."
        )


def of_finds(name: str, spent: int, found: int, pace: Yield) -> str:
    return (
        f'The first {counted(spent, "label")} found {counted(found, "row")} of "{name}". '
        f"The search's last {pace.recent_labels:,} found {pace.recent:,}."
    )


def of_rows_left(found: int, pace: Yield, n_open: int) -> str:
    if not pace.tells_what_is_left(found):
        return "It is too early to say how many are left. That takes a run of finds that has clearly fallen off."
    most = min(rough(most_left(pace.risks(n_open).sum()), 1), n_open)
    return (
        f"If the finds keep falling, up to {counted(most, 'row')} like those found may be left. "
        "Cases of another kind would not show in that figure, and only a proof rules them out."
    )
