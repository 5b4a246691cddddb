"""The one file from which the page may start a project. It lies in a temporary folder of the server's choosing."""

import re
import shutil
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from fastapi import HTTPException
from fastapi.concurrency import run_in_threadpool

_NAME_LENGTH = 50  # characters, of up to four bytes each


class Upload:
    def __init__(self) -> None:
        self._file: Path | None = None
        self._lock = threading.RLock()

    async def receive(self, name: str, chunks: AsyncIterator[bytes]) -> None:
        """Replace the file, once the new one is whole. The name only serves messages, and leads to no other folder."""
        file = Path(mkdtemp(prefix="queryforest-")) / _plain(name)
        try:
            with file.open("xb") as sink:
                async for chunk in chunks:
                    await run_in_threadpool(sink.write, chunk)
            await run_in_threadpool(self._replace, file)
        except BaseException:
            shutil.rmtree(file.parent, ignore_errors=True)
            raise

    @contextmanager
    def held(self) -> Iterator[Path]:
        """The file, which nobody else reads or replaces meanwhile."""
        with self._lock:
            if self._file is None:
                raise HTTPException(409, "No file has been sent yet, or the server was restarted. Choose the file.")
            yield self._file

    def discard(self) -> None:
        """It waits for no reader, so that the server can end at once."""
        file, self._file = self._file, None
        if file is not None:
            shutil.rmtree(file.parent, ignore_errors=True)

    def _replace(self, file: Path) -> None:
        with self._lock:
            self.discard()
            self._file = file


def _plain(name: str) -> str:
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w .()+,-]", "_", last)[-_NAME_LENGTH:].strip(" .") or "table"
