"""How kernels are compiled."""

import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from queryforest.engine.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# `_nrt=False` drops reference counting, which costs more than a small node's work. So kernels cannot allocate.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: lazily, without the GIL, and cached under the user's cache folder."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    cache = dispatcher._cache = KernelCache(function)  # noqa: SLF001
    compile_alone = dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        with global_compiler_lock, cache.turn(signature, dispatcher.targetctx.codegen()):
            return compile_alone(signature)

    dispatcher.compile = compile_in_turn
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of them."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "pipeline_class": _InnerCompiler, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


class _InnerLibrary(JITCodeLibrary):
    """Code that is only ever inlined. Numba would optimise it and make machine code of it, at each level of calls."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # Without machine code there is no address to write to.

    def _optimize_final_module(self) -> None:
        """The kernel's optimisation covers it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InnerCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _InnerLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _FirstCompile(event.Listener):
    """Explains the pause, once, to a person at a terminal."""

    said = False

    def on_start(self, started: event.Event) -> None:
        ours = str(started.data["dispatcher"].py_func.__module__).startswith("queryforest.")
        if ours and not self.said and sys.stderr is not None and sys.stderr.isatty():
            self.said = True
            print("queryforest is compiling its kernels. Later runs reuse them.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        """Numba requires this method, and there is nothing to say."""


event.register("numba:compile", _FirstCompile())
