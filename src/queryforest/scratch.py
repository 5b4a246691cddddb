"""Folders in the system's temporary folder. What a killed process left there goes when the next one is made."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

_PREFIX = "queryforest-"
_LOCK = ".lock"  # The system releases it however its process ends.
_CLAIMED = ".claimed"  # made once the lock is held, so that a folder that is just being made is left alone


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for the length of the block, which another thread may end."""
    from filelock import FileLock

    folder = Path(mkdtemp(prefix=_PREFIX))
    try:
        for other in [claim.parent for claim in folder.parent.glob(f"{_PREFIX}*/{_CLAIMED}")]:
            with suppress(OSError):  # It is in use, or has gone.
                if other.lstat().st_uid == folder.stat().st_uid:
                    with FileLock(other / _LOCK, timeout=0):
                        pass  # Windows cannot delete a lock that is held.
                    shutil.rmtree(other)
        with FileLock(folder / _LOCK, timeout=0, thread_local=False):
            (folder / _CLAIMED).touch()
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
