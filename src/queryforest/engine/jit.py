"""How kernels are compiled and cached."""

import hashlib
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> str:
    # Numba notices edits only to a kernel's own file, so the folder is named after the source of the whole engine.
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return str(Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("queryforest")) / digest.hexdigest()[:16])


_CACHE = _cache_folder()
_CONFIG_LOCK = threading.Lock()
# `_nrt=False` drops reference counting, which costs more than a small node's work. So kernels cannot allocate.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: lazily, without the GIL, and cached under the user's cache folder."""
    with _CONFIG_LOCK:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
        try:
            return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
        except RuntimeError:  # Numba found no folder that it may write to.
            return cast(Function, numba.njit(**_OPTIONS)(function))
        finally:
            numba.config.CACHE_DIR = users_folder


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


class _FirstCompile(event.Listener):
    """Explains the pause, once, to a person at a terminal."""

    said = False

    def on_start(self, started: event.Event) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("queryforest.")
        if ours and not self.said and sys.stderr is not None and sys.stderr.isatty():
            self.said = True
            print("queryforest is compiling its kernels. Later runs reuse them.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        """Numba requires this method, and there is nothing to say."""


event.register("numba:compile", _FirstCompile())
