import errno
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier

import queryforest as qf
from queryforest.learner.snapshot import Snapshot
from queryforest.models import model_file
from queryforest.project.storage import kept_model

_NUMBERS = np.random.default_rng(0).random((120, 3))
_TABLE = pl.DataFrame(_NUMBERS, ["a", "b", "c"]).with_columns(shop=pl.int_range(120) % 15)
_LABELS = {
    "classification": ["yes" if a > 0.5 else "no" for a in _NUMBERS[:40, 0]],
    "regression": _NUMBERS[:40, 0].tolist(),
    "tags": ["x;y;z" if a > 0.5 else "y" for a in _NUMBERS[:40, 0]],
}


def taught(folder, task="classification"):
    project = qf.Project.create(folder / "job", _TABLE, "label", task=task)
    project.teach(rows=range(40), labels=_LABELS[task])
    return project


@pytest.fixture
def afresh(tmp_path, monkeypatch):
    """The outputs for a program that opens the project, and how many fits they took."""
    fits, fit = [], Snapshot._fit
    monkeypatch.setattr(Snapshot, "_fit", lambda snapshot: fits.append(1) or fit(snapshot))

    def afresh(**options):
        fits.clear()
        return qf.Project.open(tmp_path / "job", **options).__snapshot__().outputs().tolist(), len(fits)

    return afresh


@pytest.mark.parametrize("task", _LABELS)
def test_the_same_labels_are_fitted_once(tmp_path, afresh, task):
    project = taught(tmp_path, task)
    outputs, fits = afresh()
    project.skip(rows=[50])
    assert (fits, afresh()) == (1, (outputs, 0))


@pytest.mark.parametrize(
    "change",
    [
        lambda project, _: project.teach(rows=[0], labels=["no"]),
        lambda project, _: project.hint("b>0.5", "yes"),
        lambda project, _: project.add(_TABLE[:20]),
        lambda project, _: project.configure(ignore=["b"]),
        lambda project, _: project.configure(group_column="shop"),
        lambda _, patch: patch.setattr(kept_model, "_code_digest", lambda: "newer"),
    ],
)
def test_a_change_to_what_it_was_fitted_from_fits_again(tmp_path, afresh, monkeypatch, change):
    project = taught(tmp_path)
    afresh()
    change(project, monkeypatch)
    assert (afresh()[1], len(list(project.path.glob("cache/*.qf")))) == (1, 1)


@pytest.mark.parametrize("library", ["numba", "numpy", "scikit-learn", "scipy"])
def test_another_version_of_a_library_counts_as_other_code(monkeypatch, library):
    digest, version = kept_model._code_digest.__wrapped__, kept_model.version
    before = digest()
    assert digest() == before
    monkeypatch.setattr(kept_model, "version", lambda name: "99" if name == library else version(name))
    assert digest() != before


@pytest.mark.parametrize(
    "spoilt", [lambda _: b"", lambda own: own[:-50], lambda own: own[:900] + bytes(99) + own[999:]]
)
def test_damage_costs_a_fit(tmp_path, afresh, spoilt):
    project, (outputs, _) = taught(tmp_path), afresh()
    (file,) = project.path.glob("cache/*.qf")
    file.write_bytes(spoilt(file.read_bytes()))
    assert [afresh(), afresh()] == [(outputs, 1), (outputs, 0)]


def test_a_full_disk_costs_a_fit(tmp_path, afresh, monkeypatch):
    def refuse(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No")

    project = taught(tmp_path)
    monkeypatch.setattr(model_file, "write_archive", refuse)
    assert [afresh()[1], afresh()[1], *project.path.glob("cache/*.qf")] == [1, 1]


def test_neither_a_users_estimator_nor_a_fold_is_kept(tmp_path, afresh):
    project = taught(tmp_path)
    assert [afresh(model=DummyClassifier())[1], *project.path.glob("cache/*.qf")] == [1]
    outputs, _ = afresh()
    snapshot = project.__snapshot__()
    replace(snapshot, answers=snapshot.answers.earlier(20)).model()
    assert afresh() == (outputs, 0)
