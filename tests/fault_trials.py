"""What can befall a project on disk. The tests run each trial briefly, and benchmarks/faults.py at length.

Each trial asserts what must hold, and returns a count of what it saw.
"""

import os
import re
import resource
import shutil
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import queryforest as qf
from queryforest.errors import ProjectError

ROWS, STEP = 3_000, 20
OPERATIONS = ("init", "query", "teach", "add")
NOBODY = 65_534


def processes():
    """Children that start with the imports done."""
    context = get_context("forkserver")
    context.set_forkserver_preload(
        ["queryforest.project.project", "queryforest.project.adding", "queryforest.learner.active"]
    )
    return context


def in_child(function, *arguments):
    with ProcessPoolExecutor(1, processes()) as child:
        return child.submit(function, *arguments).result()


def table(start, size):
    rows = np.arange(start, start + size)
    return pl.DataFrame({"id": [f"r{row}" for row in rows], "x": np.sin(rows), "y": np.cos(3 * rows)})


def truth(rows):
    return ["yes" if np.sin(row) > 0 else "no" for row in rows]


def started(folder):
    """A project with its first rows labelled."""
    project = qf.Project.create(folder, table(0, ROWS), id_column="id", model="forest", random_state=0, n_jobs=1)
    project.teach(rows=range(STEP), labels=truth(range(STEP)))
    return project


def operate(folder, operation, number):
    """The nth operation of its kind on a `started` project, which is opened afresh as a command does."""
    if operation == "init":
        started_rows = table(0, ROWS).with_columns(label=pl.Series(truth(range(STEP)) + [None] * (ROWS - STEP)))
        qf.Project.create(folder.with_name(f"new{number}"), started_rows, id_column="id", n_jobs=1)
        return
    project = qf.Project.open(folder, n_jobs=1)
    if operation == "query":
        project.query(STEP)
    elif operation == "teach":
        rows = range(STEP * (number + 1), STEP * (number + 2))
        project.teach(ids=[f"r{row}" for row in rows], labels=truth(rows))
    else:
        project.add(table(ROWS + STEP * number, STEP))


def done(folder, operation):
    """How many operations took effect. Each of them must be whole."""
    if operation == "init":
        made = sorted(folder.parent.glob("new*"))
        assert all(done(each, "teach") == 0 for each in made)
        return len(made)
    project = qf.Project.open(folder, n_jobs=1)
    status, (rows, labels) = project.status(), project.labelled()
    assert rows.equals(table(0, status["labelled"]))
    assert labels.tolist() == truth(range(status["labelled"]))
    assert len(project.history()) == status["labelled"]
    assert project._workspace.state().table.frame().equals(table(0, status["rows"]))
    grown = {"query": status["pending"], "teach": status["labelled"] - STEP, "add": status["rows"] - ROWS}
    assert grown[operation] % STEP == 0
    assert not any(size for name, size in grown.items() if name != operation)
    return grown[operation] // STEP


def _repeat(folder, operation, pipe):
    for number in count():
        start = time.perf_counter()
        operate(folder, operation, number)
        pipe.send(time.perf_counter() - start)


def kills(folder, times, seed):
    """A child repeats one operation without a pause. It is killed once it has done two, so never while starting."""
    random, seen = np.random.default_rng(seed), Counter()
    started(folder / "start")
    for number in range(times):
        operation, home = OPERATIONS[number % 4], shutil.copytree(folder / "start", folder / "trial" / "job")
        receiver, sender = processes().Pipe(duplex=False)
        child = processes().Process(target=_repeat, args=(home, operation, sender))
        child.start()
        sender.close()
        try:
            receiver.recv()
            time.sleep(random.uniform(0, 2) * receiver.recv())
        finally:
            child.kill()
            child.join()
        assert child.exitcode == -9
        confirmed = 2
        with receiver:
            try:
                while receiver.recv():
                    confirmed += 1
            except EOFError:
                pass
        found = done(home, operation)
        assert found in (confirmed, confirmed + 1)
        operate(home, operation, found)
        assert done(home, operation) == found + 1
        assert len(list((home / "rows").iterdir())) == 1 + (found + 1) * (operation == "add")
        seen[f"{operation} {'whole' if found > confirmed else 'absent'}"] += 1
        shutil.rmtree(home.parent)
    return seen


def _fill(folder, limits):
    seen, (usual, most) = Counter(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for operation in OPERATIONS:
        home = started(folder / operation / "job").path
        operate(home, operation, 0)
        for limit in limits:
            before, outcome = done(home, operation), "done"
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, most))
            try:
                operate(home, operation, before)
            except ProjectError as error:
                outcome, message = "refused", str(error)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, (usual, most))
            assert outcome == "done" or ("Nothing was changed" in message and "damaged" not in message), message
            assert done(home, operation) == before + (outcome == "done")
            assert not list(home.parent.glob(".*"))
            seen[f"{operation} {outcome}"] += 1
    return seen


def full_disk(folder, times, seed):
    """No file may grow past a random size."""
    return in_child(_fill, folder, [0, *np.random.default_rng(seed).integers(0, 120_000, times - 1).tolist()])


def _require_words(error, pattern):
    assert re.search(pattern, str(error)), error


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _without_rights(folder):
    project, seen = started(folder / "job"), Counter()
    expected = project.predict().tolist()
    for operation in OPERATIONS:  # Another user may not be allowed to read the modules that these import.
        operate(home := started(folder / operation / "job").path, operation, 0)
        done(home, operation)
    shutil.rmtree(project.path / "cache")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o555)
    if os.getuid() == 0:  # Permissions do not bind root.
        os.setuid(NOBODY)
    before = contents(folder)
    assert qf.Project.open(project.path).predict().tolist() == expected
    for operation in OPERATIONS:
        try:
            operate(project.path, operation, 0)
        except ProjectError as error:
            _require_words(error, "read-only|Permission denied")
            seen[f"{operation} refused"] += 1
        assert done(project.path, operation) == 0
    assert contents(folder) == before
    return seen


def read_only():
    with TemporaryDirectory() as folder:  # one that any user can reach
        return in_child(_without_rights, Path(folder))


def _spoil(path, random, ways):
    content, how = bytearray(path.read_bytes()), random.choice(ways)
    at = int(random.integers(len(content)))
    if how == "deleted":
        path.unlink()
        return
    if how == "cut":
        del content[at:]
    elif how == "byte":
        content[at] ^= 0x10
    else:
        at -= at % 4096
        size = len(content[at : at + 4096])
        content[at : at + size] = bytes(size) if how == "zeros" else random.bytes(size)
    path.write_bytes(content)


def damage(folder, times, seed):
    """A file is deleted, cut short or partly overwritten. The result is the right one, or an error and no change."""
    random, seen = np.random.default_rng(seed), Counter()
    started(folder / "start")
    expected = qf.Project.open(shutil.copytree(folder / "start", folder / "whole")).query(STEP)
    for number in range(times):
        home = shutil.copytree(folder / "start", folder / "trial")
        pattern = ("cache/*.codes", "rows/*", "project.db")[number % 3]
        # SQLite has no checksums, so it need not notice one changed byte.
        ways = ["deleted", "cut", "zeros", "noise"] + ["byte"] * 2 * (pattern != "project.db")
        _spoil(next(home.glob(pattern)), random, ways)
        before = contents(home)
        try:
            batch = qf.Project.open(home).query(STEP)
        except ProjectError as error:
            _require_words(error, "damaged|no project.db")
            assert not pattern.startswith("cache")
            assert contents(home).items() >= before.items()
            seen[f"{pattern} refused"] += 1
        else:
            assert batch.rows.tolist() == expected.rows.tolist()
            assert done(home, "query") == 1
            seen[f"{pattern} same batch"] += 1
        shutil.rmtree(home)
    return seen


def _label(folder, person, rounds, barrier):
    barrier.wait()
    for _ in range(rounds):
        batch = qf.Project.open(folder, n_jobs=1).query(5, person=person)
        assert qf.Project.open(folder).teach(batch, truth(batch.rows), person=person).new == 5


def crowd(folder, people, rounds):
    """Several processes query and teach at once."""
    project, barrier = started(folder / "job"), processes().Barrier(people)
    names = [f"labeller {number}" for number in range(people)]
    children = [processes().Process(target=_label, args=(project.path, name, rounds, barrier)) for name in names]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * people
    history = project.history()[STEP:]
    assert Counter(history["labelled_by"]) == dict.fromkeys(names, 5 * rounds)
    assert history["label"].to_list() == truth(int(name[1:]) for name in history["id"])
    assert (project.status()["labelled"], project.status()["pending"]) == (STEP + len(history), 0)
    return Counter({"labels": len(history), "different rows": history["id"].n_unique()})
