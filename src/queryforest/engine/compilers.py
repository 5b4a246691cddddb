"""Processes that compile the usual kernels on spare cores, while this one compiles its own or its user is away."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from queryforest.engine.threads import thread_count

SWITCH = "QUERYFOREST_COMPILE_AHEAD"
_MOST = 2  # There are two large kernels, and each process takes memory.


def start_compilers(claim: Path, cache: Path) -> None:
    """Only whoever first writes the file `claim` starts any, so a read-only or full `cache` gets an OSError instead."""
    shares = min(thread_count(None) - 1, _MOST)
    if not shares or not _may_start():
        return
    try:
        with claim.open("x") as file:
            file.write(f"{os.getpid()}\n")
    except FileExistsError:
        return
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "NUMBA_CACHE_DIR": str(cache.absolute())}
    for share in range(shares):
        # It holds none of our pipes, nor our folder or terminal, so nothing that waits for us waits for it.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "queryforest.warm", "--share", str(share), str(shares)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=claim.parent,
            env=os.environ | paths | {SWITCH: "0"},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=process.wait, daemon=True).start()


def _may_start() -> bool:
    """In a frozen or embedding program, `sys.executable` is that program. A Dask worker's cores are not ours."""
    is_python = Path(sys.executable or "").name.lower().startswith("python") and not hasattr(sys, "frozen")
    workers = getattr(getattr(sys.modules.get("distributed"), "Worker", None), "_instances", ())
    return is_python and not workers and os.environ.get(SWITCH) != "0"
