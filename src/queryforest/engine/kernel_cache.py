"""Compiled kernels on disk. A file that cannot be read or written costs a compilation, and nothing else.

Numba's own cache fails on a damaged index or a full disk, never reads a folder that it cannot write, falls back to a
folder in which it misses edits to a kernel's helpers, and can mix up two signatures that are saved at once.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from queryforest.engine.compilers import start_compilers

_LONGEST_WAIT = 60  # seconds for another process's compilation, since that process may have been suspended
_DIGEST = hashlib.sha256().digest_size


def _engine_digest() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {sys.implementation.cache_tag}".encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


FOLDER = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("queryforest")) / _engine_digest()


def _target(codegen: Any) -> tuple[Any, bool]:
    return codegen.magic_tuple(), bool(numba.config.BOUNDSCHECK)


class KernelCache(NullCache):
    """One file for each signature and processor, which starts with a checksum of the rest."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @contextmanager
    def turn(self, sig: Any, codegen: Any) -> Iterator[None]:
        """Around loading or compiling. A kernel that another process is compiling is waited for, and then loaded."""
        with ExitStack() as held:
            with suppress(OSError, NotImplementedError):
                if not (file := self._file(sig, codegen)).exists():
                    from filelock import FileLock

                    (claims := FOLDER / "claims").mkdir(parents=True, exist_ok=True)
                    target = hashlib.sha256(repr(_target(codegen)).encode()).hexdigest()[:24]
                    start_compilers(claims / target, FOLDER.parent)
                    held.enter_context(FileLock(claims / file.name, timeout=_LONGEST_WAIT))
            yield

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            stored = self._file(sig, target_context.codegen()).read_bytes()
            if hashlib.sha256(stored[_DIGEST:]).digest() == stored[:_DIGEST]:
                return CompileResult._rebuild(target_context, *pickle.loads(stored[_DIGEST:]))  # noqa: SLF001
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        temporary, body = FOLDER / f".{uuid4().hex}", dumps(cres._reduce())  # noqa: SLF001
        with suppress(OSError):
            FOLDER.mkdir(parents=True, exist_ok=True)
            try:
                temporary.write_bytes(hashlib.sha256(body).digest() + body)
                os.replace(temporary, self._file(sig, cres.codegen))
            finally:
                temporary.unlink(missing_ok=True)

    def _file(self, sig: Any, codegen: Any) -> Path:
        """A kernel outside the engine also depends on its own file."""
        function, kinds = self._function, [str(each) for each in getattr(sig, "args", sig)]
        digest = hashlib.sha256(Path(function.__code__.co_filename).read_bytes())
        digest.update(repr((kinds, _target(codegen))).encode())
        return FOLDER / f"{function.__name__}-{digest.hexdigest()[:24]}"
