import errno
import runpy
import threading
from pathlib import Path

import numba
import numpy as np
import pytest
from filelock import FileLock

from queryforest.engine import kernel_cache

SOURCE = "from queryforest.engine.jit import kernel\n\n@kernel\ndef step(values):\n    values[0] += {}\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """What a kernel gives when a program loads it afresh, and whether it came from the cache."""
    monkeypatch.setattr(kernel_cache, "FOLDER", tmp_path / "kernels")
    monkeypatch.syspath_prepend(tmp_path)

    def run(amount=1, dtype=np.int64):
        (tmp_path / "own.py").write_text(SOURCE.format(amount))
        step, values = runpy.run_path(str(tmp_path / "own.py"), run_name=__name__)["step"], np.zeros(1, dtype)
        step(values)
        return values[0], bool(step.stats.cache_hits)

    return run


def test_each_signature_and_each_source_has_its_own_code(run):
    assert [run(), run(), run(dtype=np.float32), run(2), run()] == [
        (1, False),
        (1, True),
        (1, False),
        (2, False),
        (1, True),
    ]


@pytest.mark.parametrize(
    "spoilt", [lambda _: b"", lambda own: own[:-100], lambda own: own[:500] + bytes(len(own) - 500)]
)
def test_a_damaged_file_is_replaced(run, spoilt):
    run()
    (file,) = kernel_cache.FOLDER.glob("step-*")
    file.write_bytes(spoilt(file.read_bytes()))
    assert [run(), run()] == [(1, False), (1, True)]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_folder_that_takes_no_more_is_still_read(run, monkeypatch, code):
    def refuse(file, _):
        file.touch()
        raise OSError(code, "No")

    run()
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert [run(), run(2), run(2)] == [(1, True), (2, False), (2, False)]
    assert sum(each.is_file() for each in kernel_cache.FOLDER.iterdir()) == 1


def test_without_a_folder_nothing_is_kept_elsewhere(run, tmp_path):
    kernel_cache.FOLDER.touch()
    assert [run(), run(2), run()] == [(1, False), (2, False), (1, False)]
    assert {each.name for each in tmp_path.rglob("*")} == {"kernels", "own.py"}


def test_only_a_missing_kernel_starts_other_processes(run, monkeypatch):
    asked = []
    monkeypatch.setattr(kernel_cache, "start_compilers", lambda *both: asked.append(both))
    assert [run(), run(), len(asked)] == [(1, False), (1, True), 1]


def test_a_kernel_that_another_compiles_meanwhile_is_loaded(run, monkeypatch):
    run()
    (file,) = kernel_cache.FOLDER.glob("step-*")
    aside = file.rename(file.with_name("aside"))
    other = FileLock(kernel_cache.FOLDER / "claims" / file.name, thread_local=False)
    other.acquire()
    finish = threading.Timer(0.3, lambda: (aside.rename(file), other.release()))
    monkeypatch.setattr(kernel_cache, "start_compilers", lambda *_: finish.start())
    assert run() == (1, True)


def test_a_function_of_no_module_compiles_beside_ours():
    def twice(number):
        return 2 * number

    twice.__module__ = None
    assert numba.njit(twice)(3) == 6
