"""How kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from queryforest.engine.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# `_nrt=False` drops reference counting, which costs more than a small node's work. So kernels cannot allocate.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: lazily, without the GIL, and cached under the user's cache folder."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)  # noqa: SLF001
    return cast(Function, dispatcher)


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
