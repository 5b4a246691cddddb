"""What users stored with a release opens, whole, in every later one."""

import os
from pathlib import Path

import numpy as np
import pytest
from released import stored
from released.fronts import columns_of, plain, run, served, written

import queryforest as qf

pytestmark = pytest.mark.filterwarnings("ignore::queryforest.QueryForestWarning")


def each(pattern):
    files = [file for release in stored.RELEASES for file in sorted(release.glob(pattern))]
    return {"params": files, "ids": [f"{file.parents[1].name}-{file.stem}" for file in files]}


@pytest.fixture(**each("projects/*.zip"))
def archive(request):
    return request.param


@pytest.fixture(**each("models/*.qf"))
def model(request):
    return request.param


@pytest.fixture
def job(archive, tmp_path):
    return stored.unpack(archive.parents[1], archive.stem, tmp_path)


@pytest.fixture
def said(archive):
    return stored.load(archive.with_suffix(".json.gz"))


@pytest.fixture
def new(archive):
    return stored.new_rows(archive.parents[1], archive.stem)


def require_same(then, now):
    assert not (found := stored.differences(then, now)), "\n".join(found)


def labels_of(job):
    """Each training row's label by its id, as text."""
    status = qf.Project.open(job).status()
    columns = written(job.parent / "labels.csv", "export", job, "--force")
    return dict(zip(columns[status["id"]], columns[status["target"]], strict=True))


def correct(job, id_):
    """Give a row another label."""
    project, labels = qf.Project.open(job), labels_of(job)
    label = next(each for each in labels.values() if each != labels[id_])
    status = project.status()
    (file := job.parent / "correction.csv").write_text(f"{status['id']},{status['target']}\n{id_},{label}\n")
    run("teach", job, file, "--by", "zoe")
    assert labels_of(job) == labels | {id_: label}


def ids_in(file):
    return next(iter(columns_of(file.read_text("utf-8")).values()))


def test_a_model_predicts_as_it_did_and_also_once_saved_again(model, tmp_path):
    release = model.parents[1]
    then, new = stored.load(release / "models.json")[model.stem], stored.new_rows(release, model.stem.split("-")[0])
    require_same(then, stored.of_model(model, new, tmp_path))
    qf.load_model(model).save(tmp_path / "again.qf")
    require_same(then["predict"], plain(qf.load_model(tmp_path / "again.qf").predict(new)))


def test_a_project_says_what_it_said(job, said, tmp_path):
    require_same(said["contents"], stored.contents(job, tmp_path))


def test_a_project_refits_about_the_model_that_it_did(job, said, new):
    """This is no promise: a better predictor may change it. It shows that the labels still reach the right rows."""
    then, now = np.array(said["predictions"]["new"]["predict"]), np.array(plain(qf.Project.open(job).predict(new)))
    assert (np.corrcoef(then, now)[0, 1] if then.dtype.kind == "f" else np.mean(then == now)) > 0.8


def test_a_project_picks_the_rows_that_it_did(archive, job, said):
    """Nor is this: a better strategy may change it, as a better `rare` and a better predictor for text have."""
    picked = stored.next_batch(job)
    assert len(set(picked)) == len(said["next batch"])
    bettered = archive.stem == "text" or qf.Project.open(job).status()["strategy"] == "rare"
    assert set(picked) == set(said["next batch"]) or bettered


def test_a_project_in_a_read_only_folder_is_read_and_left_as_it_is(job, said, new, tmp_path, monkeypatch):
    def access(path, mode, real=os.access, **options):  # Permissions do not bind root.
        return not (mode & os.W_OK and Path(path).resolve().is_relative_to(job)) and real(path, mode, **options)

    def files():
        return {file: file.read_bytes() for file in job.rglob("*") if file.is_file()}

    before = files()
    monkeypatch.setattr(os, "access", access)
    require_same(said["contents"], stored.contents(job, tmp_path))
    project = qf.Project.open(job)
    assert len(project.predict(new)) == len(said["predictions"]["new"]["predict"])
    with pytest.raises(qf.QueryForestError, match="read-only"):
        project.skip(rows=[0])
    assert files() == before


def test_a_project_is_queried_taught_and_undone(job, said):
    project, then = qf.Project.open(job), said["contents"]
    labels = then["labelled()"]["labels"]
    on_page = [row for hand in said["page"]["hands"].values() for row, *_ in hand]  # Their leases are overdue.
    out = [row for row in then["pending()"]["rows"] if row not in on_page]
    batch = project.query(3)
    assert len(batch) == 3
    assert not np.isin(batch.rows, out).any()
    project.teach(batch, labels[:3], person="zoe")
    assert qf.Project.open(job).status()["labelled"] == len(labels) + 3
    project.undo()
    assert project.release(batch) == 3

    project = qf.Project.open(job)
    assert project.labelled()[1].tolist() == labels
    assert project.pending().rows.tolist() == out
    old = len(next(iter(then["history()"].values())))
    require_same(then["history()"], plain(project.history().head(old)))


def test_a_correction_made_with_the_release_is_undone(job, said):
    taught = columns_of((job.parent / "taught.csv").read_text("utf-8"))
    id_, label = (cells[0] for cells in list(taught.values())[:2])
    history, before = said["contents"]["history()"], labels_of(job)
    assert before[id_] != label
    run("undo", job, history["teaching"][history["note"].index("corrected")])
    assert labels_of(job) == before | {id_: label}


def test_a_batch_that_was_out_is_taught(job, said):
    before, ids = labels_of(job), ids_in(job.parent / "out.csv")
    run("teach", job, job.parent / "out.csv")
    assert labels_of(job).keys() == {*before, *ids}
    assert qf.Project.open(job).status()["pending"] == said["contents"]["status()"]["pending"] - len(ids)


def test_a_file_that_was_taught_reverts_no_correction(job):
    """The release has corrected the file's first row."""
    file = job.parent / "taught.csv"
    correct(job, ids_in(file)[1])
    before = labels_of(job)
    run("teach", job, file)
    assert labels_of(job) == before


def test_a_file_that_was_half_taught_and_is_then_completed_reverts_no_correction(job):
    before, file = labels_of(job), job.parent / "completed.csv"
    run("teach", job, file)
    after = labels_of(job)
    assert after.keys() == {*before, *ids_in(file)}
    assert {id_: after[id_] for id_ in before} == before


@pytest.mark.parametrize("release", stored.RELEASES, ids=lambda folder: folder.name)
def test_a_later_export_of_label_studio_brings_only_what_is_new(release, tmp_path):
    job = stored.unpack(release, "dense", tmp_path)
    ids = [task["data"]["queryforest"]["id"] for task in stored.load(tmp_path / "studio-later.json")]
    correct(job, ids[0])
    before = labels_of(job)
    run("teach", job, tmp_path / "studio-later.json")
    after = labels_of(job)
    assert after.keys() - before.keys() == set(ids[3:])
    assert {id_: after[id_] for id_ in before} == before


def test_the_page_goes_on_where_it_was_left(job, said):
    then, change = said["page"], said["change"]
    person = change["person"]
    with served(job) as page:
        require_same(then, stored.on_page(page, then["hands"]))
        assert page.send("labels", change)["repeated"]  # A browser may have kept it, and send it again.

        returned = page.send("undo", {"person": person, "key": change["key"]})["rows"]
        assert {row["row"] for row in returned} == {answer["row"] for answer in change["answers"]}

        (row,) = page.hand("zoe", 1)
        answers = [{"row": row["row"], "label": change["answers"][0]["label"]}]
        assert not page.send("labels", change | {"key": "new", "person": "zoe", "answers": answers})["repeated"]
    assert qf.Project.open(job).history()["labelled_by"][-1] == "zoe"
