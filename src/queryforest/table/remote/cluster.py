"""Reaching a Dask cluster, and running functions on it."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

from queryforest.engine.threads import spans
from queryforest.errors import Action, QueryForestError, Remedy

try:
    import cloudpickle
    import dask
    import distributed
except ImportError as error:
    raise QueryForestError('This needs the extra dask: pip install "queryforest[dask]"') from error

_PATIENCE = 10  # seconds, for a scheduler to answer and for its first worker
_AHEAD = 4  # tasks for each thread, whose results `each` holds at once
_TOGETHER = 32  # results that one task needs at once. A worker reads back those that it has put on disk.
_GONE = "The cluster was closed or restarted. Connect again, and then repeat the command or make a new learner."


class Tasks:
    """Dask without a cluster. A task is a delayed call, and runs each time that it is gathered."""

    @staticmethod
    def current() -> "Tasks":
        """The cluster of the current `Client`, if there is one."""
        try:
            client = distributed.get_client()
        except ValueError:
            return Tasks()
        return Cluster(client)

    def threads(self) -> dict[str, int]:
        """Of each worker, by its address."""
        return {"": dask.system.CPU_COUNT}

    def submit(self, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Any:
        """A task, which can be an argument of another. It runs on the worker `near`, if that is alive."""
        return dask.delayed(function)(*arguments)

    def gather(self, tasks: Sequence[Any]) -> list[Any]:
        return list(dask.compute(*tasks))

    def partitions(self, frame: Any) -> list[Any]:
        """A task for each partition of a Dask frame, in order."""
        return list(frame.to_delayed())

    def together(self, tasks: Sequence[Any]) -> list[list[int]]:
        """The numbers of these tasks, in groups whose results one task can use without moving or piling them up."""
        return [[number] for number in range(len(tasks))]

    def compute(self, frame: Any) -> Any:
        return frame.compute()

    def send(self, value: Any, near: str | None = None) -> Any:
        """A task that gives `value`, so that it is sent once however many tasks need it."""
        return self.submit(pickle.loads, cloudpickle.dumps(value), near=near)

    def each(self, function: Callable[[Any], Any], items: Sequence[Any], large: bool = False) -> Iterator[Any]:
        """`function` of each item or task, in order. Few results are held at once, and fewer if they are `large`."""
        sent, running = self.send(function), list[Any]()
        for low, high in spans(len(items), _AHEAD * (1 if large else max(sum(self.threads().values()), 1))):
            earlier, running = running, [self.submit(_call, sent, item) for item in items[low:high]]
            yield from self.gather(earlier)
        yield from self.gather(running)


class Cluster(Tasks):
    """A client whose workers can run queryforest. Nothing is scattered, so whatever a worker loses is made again."""

    def __init__(self, client: Any) -> None:
        self.client = client
        with self._failures():
            try:
                client.wait_for_workers(1, _PATIENCE)
            except TimeoutError:
                raise QueryForestError(
                    f"The scheduler at {client.scheduler.address} has no workers.", "Start some with `dask worker`."
                ) from None
            self._check_versions()

    @classmethod
    def at(cls, address: str) -> "Cluster":
        if _connect(address).status != "running":
            _connect.cache_clear()
        return cls(_connect(address))

    def __reduce__(self) -> NoReturn:
        instead = Remedy("Keep what {} and {} give instead.", Action("labelled"), Action("save_model"))
        raise QueryForestError("A learner on a cluster cannot be pickled.", instead)

    def threads(self) -> dict[str, int]:
        with self._failures():
            return dict(sorted(self.client.nthreads().items()))

    def submit(self, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Any:
        key = f"queryforest-{function.__name__.strip('_')}-{uuid4().hex}"
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        with self._failures(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Its advice, to scatter, would lose the lineage.
            return self.client.submit(function, *arguments, key=key, **place)

    def gather(self, tasks: Sequence[Any]) -> list[Any]:
        with self._failures():
            return list(self.client.gather(list(tasks)))

    def partitions(self, frame: Any) -> list[Any]:
        """They are computed once, and held by the workers."""
        with self._failures():
            return sorted(distributed.futures_of(self.client.persist(frame)), key=lambda future: future.key[1])

    def together(self, tasks: Sequence[Any]) -> list[list[int]]:
        with self._failures():
            holders, groups = self.client.who_has(list(tasks)), dict[Any, list[int]]()
        for number, task in enumerate(tasks):
            groups.setdefault(min(holders.get(task.key, ()), default=number), []).append(number)
        return [each[slice(*span)] for each in groups.values() for span in spans(len(each), _TOGETHER)]

    def compute(self, frame: Any) -> Any:
        return self.gather([self.client.compute(frame)])[0]

    def require_files(self, paths: Iterable[Path]) -> None:
        """Refuse files or folders that a worker lacks, or that are others there, as far as their sizes tell."""
        sizes = {path: _size(path) for path in paths}
        with self._failures():
            answers = self.client.run(_first_unseen, sizes, on_error="ignore")  # One that has just died has no say.
        for worker, unseen in answers.items():
            if unseen:
                raise QueryForestError(
                    f"The worker {worker} does not see {unseen}.",
                    "Use a file system that this machine and every worker have under the same path, or work without a "
                    "scheduler.",
                )

    def _check_versions(self) -> None:
        """The scheduler needs the package too, since it unpickles the tasks."""
        ours, answers = version("queryforest"), self.client.run(version, "queryforest", on_error="return")
        found = {f"The worker {worker}": theirs for worker, theirs in answers.items()}
        try:
            found["The scheduler"] = self.client.run_on_scheduler(version, "queryforest")
        except PackageNotFoundError as error:
            found["The scheduler"] = error
        for who, theirs in found.items():
            if theirs != ours and isinstance(theirs, str | PackageNotFoundError):  # Else it has just died.
                raise QueryForestError(
                    f"{who} has {f'queryforest {theirs}' if isinstance(theirs, str) else 'no queryforest'}.",
                    f"Install version {ours} on the scheduler and on every worker.",
                )

    @contextmanager
    def _failures(self) -> Iterator[None]:
        if self.client.status != "running":
            raise QueryForestError(_GONE)
        try:
            yield
        except distributed.KilledWorker as error:
            raise QueryForestError(
                "Worker after worker died on the same task, most likely for lack of memory.",
                "Use more or larger workers.",
            ) from error
        except (distributed.client.FutureCancelledError, distributed.comm.CommClosedError) as error:
            raise QueryForestError(_GONE) from error


@cache
def _connect(address: str) -> Any:
    client = distributed.Client.__new__(distributed.Client)  # If it fails and is left open, it holds up the exit.
    try:
        client.__init__(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        with suppress(AttributeError):  # It failed before it had anything to close.
            client.close()
        raise QueryForestError(
            f"No Dask scheduler answers at {address!r}.",
            f"Give the address that `dask scheduler` prints, such as tcp://HOST:8786. ({error})",
        ) from error
    return client


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)


def _size(path: Path) -> int | None:
    try:
        return 0 if path.is_dir() else path.stat().st_size
    except OSError:
        return None


def _first_unseen(sizes: dict[Path, int | None]) -> Path | None:
    return next((path for path, size in sizes.items() if _size(path) != size), None)
