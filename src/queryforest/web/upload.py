"""The one file from which the page may start a project. It lies in a temporary folder of the server's choosing."""

import re
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool

from queryforest.scratch import scratch_folder

_NAME_LENGTH = 50  # characters, of up to four bytes each


class Upload:
    def __init__(self) -> None:
        self._file: Path | None = None
        self._scratch = ExitStack()
        self._lock = threading.RLock()

    async def receive(self, name: str, chunks: AsyncIterator[bytes]) -> None:
        """Replace the file, once the new one is whole. The name only serves messages, and leads to no other folder."""
        with ExitStack() as scratch:
            file = scratch.enter_context(scratch_folder()) / _plain(name)
            with file.open("xb") as sink:
                async for chunk in chunks:
                    await run_in_threadpool(sink.write, chunk)
            await run_in_threadpool(self._replace, file, scratch)

    @contextmanager
    def held(self) -> Iterator[Path]:
        """The file, which nobody else reads or replaces meanwhile."""
        with self._lock:
            if self._file is None:
                raise HTTPException(409, "No file has been sent yet, or the server was restarted. Choose the file.")
            yield self._file

    def discard(self) -> None:
        """It waits for no reader, so that the server can end at once."""
        self._file = None
        self._scratch.pop_all().close()

    def _replace(self, file: Path, scratch: ExitStack) -> None:
        with self._lock:
            self.discard()
            self._file, self._scratch = file, scratch.pop_all()


def _plain(name: str) -> str:
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w .()+,-]", "_", last)[-_NAME_LENGTH:].strip(" .") or "table"
