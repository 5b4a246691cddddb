"""Work that goes on while people label."""

import logging
import threading
import time
from collections.abc import Callable

from queryforest.errors import Message

_LOOK = 1.0  # seconds between looks for what other processes have changed
_LONGEST_RETRY = 30.0
_REST = 3  # times the length of a step, so that requests mostly have the GIL and the cores to themselves
_LEAST_REST, _LONGEST_REST = 0.2, 20.0

logger = logging.getLogger("queryforest")


class Loop:
    """Repeats a step on a thread of its own. A step that fails is reported, and tried again ever more slowly."""

    def __init__(self, name: str, step: Callable[[], None]) -> None:
        self.failure: str | None = None  # of the last step
        self._name, self._step, self._stopped = name, step, False
        self._woken, self._hurried = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self, *, hurry: bool = False) -> None:
        """Ask for a step after the rest that follows the last one or, in a hurry, at once."""
        self._woken.set()
        if hurry and not self.failure:
            self._hurried.set()

    def stop(self) -> None:
        self._stopped = True
        self._woken.set()
        self._hurried.set()

    def join(self, seconds: float) -> None:
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _run(self) -> None:
        retry = _LEAST_REST
        while True:
            self._woken.clear()
            self._hurried.clear()
            if self._stopped:
                return
            start = time.monotonic()
            try:
                self._step()
            except Exception as error:
                self.failure = reported(self._name, error, self.failure)
                retry = min(2 * retry, _LONGEST_RETRY)
                self._hurried.wait(retry)
                continue
            self.failure, retry = None, _LEAST_REST
            if not self._hurried.wait(min(max(_REST * (time.monotonic() - start), _LEAST_REST), _LONGEST_REST)):
                self._woken.wait(_LOOK)


def reported(name: str, error: Exception, last: str | None = None) -> str:
    """Log a failure, unless it repeats the last, and return it as a sentence."""
    failure = f"{name} failed: {error.cause if isinstance(error, Message) else str(error) or type(error).__name__}"
    if failure != last:
        logger.error("%s", failure, exc_info=error)
    return failure
