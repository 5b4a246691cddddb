"""Reaching a Dask cluster, and running functions on it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

from queryforest.errors import QueryForestError

try:
    import distributed
except ImportError as error:
    raise QueryForestError('A cluster needs the extra dask: pip install "queryforest[dask]"') from error

_PATIENCE = 10  # seconds, for a scheduler to answer and for its first worker


class Cluster:
    """A client whose workers can run queryforest. Nothing is scattered, so whatever a worker loses is made again."""

    def __init__(self, client: Any) -> None:
        self.client = client
        try:
            client.wait_for_workers(1, _PATIENCE)
        except TimeoutError:
            raise QueryForestError(
                f"The scheduler at {client.scheduler.address} has no workers. Start some with `dask worker`."
            ) from None
        ours = version("queryforest")
        for worker, theirs in client.run(version, "queryforest", on_error="return").items():
            if theirs != ours:
                found = f"queryforest {theirs}" if isinstance(theirs, str) else "no queryforest"
                raise QueryForestError(f"The worker {worker} has {found}. Install version {ours} on every worker.")

    @classmethod
    def current(cls) -> "Cluster":
        try:
            client = distributed.get_client()
        except ValueError:
            raise QueryForestError(
                "A Dask frame needs a cluster, and there is no Client. Make one first, as with "
                "`dask.distributed.Client()`, or load the frame with `.compute()`."
            ) from None
        return cls(client)

    @classmethod
    def at(cls, address: str) -> "Cluster":
        if _connect(address).status != "running":
            _connect.cache_clear()
        return cls(_connect(address))

    def __reduce__(self) -> NoReturn:
        raise QueryForestError("A learner on a cluster cannot be pickled. Keep `labelled()` and `save_model` instead.")

    def workers(self) -> list[str]:
        with self._failures():
            return sorted(self.client.nthreads())

    def require_file(self, path: Path) -> None:
        if blind := [worker for worker, seen in self.client.run(Path.is_file, path, on_error="return").items() if seen is not True]:
            raise QueryForestError(
                f"The worker {blind[0]} does not see {path}. Put the project on a file system that every worker has "
                "under the same path, or work without a scheduler."
            )

    def submit(self, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Any:
        """A future of the call. It runs on the worker `near`, if that is alive."""
        key = f"queryforest{function.__name__.replace('_', '-')}-{uuid4().hex}"
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        with self._failures(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # Its advice, to scatter, would lose the lineage.
            return self.client.submit(function, *arguments, key=key, **place)

    def gather(self, futures: Sequence[Any]) -> list[Any]:
        with self._failures():
            return list(self.client.gather(list(futures)))

    @contextmanager
    def _failures(self) -> Iterator[None]:
        if self.client.status != "running":
            raise QueryForestError(_GONE)
        try:
            yield
        except distributed.KilledWorker as error:
            raise QueryForestError(
                "Worker after worker died on the same task, most likely for lack of memory. Use more or larger workers."
            ) from error
        except distributed.client.FutureCancelledError as error:
            raise QueryForestError(_GONE) from error


_GONE = "The cluster was closed or restarted, and the coded rows went with it. Connect again, and make a new learner."


@cache
def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise QueryForestError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` prints, such as "
            f"tcp://HOST:8786. ({error})"
        ) from error
