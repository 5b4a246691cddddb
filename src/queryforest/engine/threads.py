"""The thread pool that kernels run on.

Numba's own `parallel=True` kills a forked child or aborts on concurrent calls, so kernels release the GIL instead.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def thread_count(n_jobs: int | None) -> int:
    """`None` and -1 mean every core that the process may use, -2 all but one, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    return max(1, cores + 1 + n_jobs) if n_jobs < 0 else max(1, n_jobs)


def _mark_as_worker() -> None:
    _this_thread.is_worker = True


@cache
def _executor(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "queryforest", _mark_as_worker)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)  # A forked child has none of its parent's threads.


def thread_map(function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> list[Result]:
    """`function` of each item, in order. A map inside a map runs on its caller's thread, so it cannot deadlock."""
    items = list(items)
    threads = thread_count(n_jobs)
    if threads == 1 or len(items) < 2 or getattr(_this_thread, "is_worker", False):
        return [function(item) for item in items]
    return list(_executor(threads).map(function, items))


def share_out(function: Callable[[int], object], shares: int) -> None:
    """`function` of each share's number. The caller does the first itself, which saves short steps a wake-up."""
    if getattr(_this_thread, "is_worker", False):
        thread_map(function, range(shares), 1)
        return
    others = [_executor(shares).submit(function, share) for share in range(1, shares)]
    function(0)
    for other in others:
        other.result()


def spans(length: int, step: int) -> list[tuple[int, int]]:
    """Consecutive (start, stop) pairs that cover range(length), each at most `step` long."""
    return [(start, min(start + step, length)) for start in range(0, length, step)]
