"""The files that browsers have sent, each under its token, in temporary folders of the server's choosing."""

import re
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import HTTPException, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from queryforest.scratch import scratch_folder

MOST_UPLOADS = 8
_NAME_LENGTH = 50  # characters, of up to four bytes each
_ABOUT_TOKEN = "Random text of the client's choosing, which tells its file from those that others send."

Token = Annotated[str, Field(max_length=200, description=_ABOUT_TOKEN)]
TokenInQuery = Annotated[str, Query(max_length=200, description=_ABOUT_TOKEN)]
FileName = Annotated[str, Query(max_length=1_000, description="For messages.")]


class Uploads:
    """The client chooses the token, so that it can also name a file whose first reading was refused."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[Path, ExitStack]] = {}  # The one that was used last is last.
        self._lock = threading.RLock()

    async def receive(self, token: str, name: str, chunks: AsyncIterator[bytes]) -> None:
        """Replace the token's file, once the new one is whole. The name serves messages, and leads to no folder."""
        with ExitStack() as scratch:
            file = scratch.enter_context(scratch_folder()) / _plain(name)
            with file.open("xb") as sink:
                async for chunk in chunks:
                    await run_in_threadpool(sink.write, chunk)
            await run_in_threadpool(self._keep, token, file, scratch)

    @contextmanager
    def held(self, token: str) -> Iterator[Path]:
        """The token's file. Nobody else reads or replaces any upload meanwhile."""
        with self._lock:
            if (kept := self._files.pop(token, None)) is None:
                raise HTTPException(409, "The server does not have this file, or has it no longer. Choose the file.")
            self._files[token] = kept
            yield kept[0]

    def discard(self, token: str) -> None:
        if kept := self._files.pop(token, None):
            kept[1].close()

    def clear(self) -> None:
        """It waits for no reader, so that the server can end at once."""
        for token in list(self._files):
            self.discard(token)

    def _keep(self, token: str, file: Path, scratch: ExitStack) -> None:
        with self._lock:
            self.discard(token)
            self._files[token] = file, scratch.pop_all()
            for unused in list(self._files)[:-MOST_UPLOADS]:
                self.discard(unused)


def _plain(name: str) -> str:
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w .()+,-]", "_", last)[-_NAME_LENGTH:].strip(" .") or "table"
