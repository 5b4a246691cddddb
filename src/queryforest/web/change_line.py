"""Changes of settings and rows, one at a time. Some take longer than a proxy lets a request last."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from uuid import uuid4

from pydantic import BaseModel, Field

from queryforest.web.page_voice import noting

_PATIENCE = 5.0  # seconds that a request with a key waits
_REMEMBERED = 100


class Changed(BaseModel):
    done: bool = Field(
        default=True, description="If not, the work goes on. Send the same request again, with its `key`."
    )
    notes: list[str] = Field(default=[], description="What the user should know of.")
    number: int | None = Field(default=None, description="Of a new hint, or of the rows that were added.")


class ChangeLine:
    def __init__(self) -> None:
        self._changes: dict[str, Future[Changed]] = {}
        self._listing, self._turn = threading.Lock(), threading.Lock()

    @property
    def busy(self) -> bool:
        return self._turn.locked()

    def run(self, key: str | None, work: Callable[[], int | None]) -> Changed:
        """A known key starts nothing, and asks how its change went. Without a key, this waits for the end."""
        with self._listing:
            if (change := self._changes.get(key or "")) is None:
                for old in [old for old, each in self._changes.items() if each.done()][:-_REMEMBERED]:
                    del self._changes[old]
                change = self._changes[key or uuid4().hex] = Future()
                # It does not hold up the server's end: a change that is cut off has changed nothing.
                threading.Thread(target=self._do, args=(change, work), name="Changing", daemon=True).start()
        wait([change], _PATIENCE if key else None)
        return change.result() if change.done() else Changed(done=False)

    def _do(self, change: Future[Changed], work: Callable[[], int | None]) -> None:
        try:
            with self._turn, noting() as notes:
                number = work()
        except Exception as error:
            change.set_exception(error)
        except BaseException as panic:  # of polars
            change.set_exception(RuntimeError(panic))
        else:
            change.set_result(Changed(notes=notes, number=number))
