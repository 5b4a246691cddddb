"""Jobs on tables that are streamed. Blocks, parts and buckets are made tiny, so that a small table has many."""

import errno
import os
import pickle
import tempfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from filelock import FileLock
from polars.testing import assert_frame_equal

import queryforest as qf
from queryforest.errors import LabelError, ProjectError, TableError
from queryforest.learner.snapshot import snapshot_of
from queryforest.project.storage import storing
from queryforest.table import limits
from queryforest.table.coding import inference
from queryforest.table.ids import streamed_ids

ROWS, LABELS = 900, 60
FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def make_table():
    random, row = np.random.default_rng(0), np.arange(ROWS)
    x = random.normal(size=ROWS)
    topics = np.where(x > 0, "late payment", "kind words")
    return pl.DataFrame(
        {
            "id": [f"r{number}" for number in random.permutation(ROWS)],
            "x": x,
            "gappy": pl.Series(np.where(row % 7, random.integers(0, 50, ROWS), np.nan), nan_to_null=True),
            "level": np.where(row == ROWS - 2, "rare", random.choice(["a", "b", "c"], ROWS)),
            "late": (row == ROWS - 5).astype(int),
            "day": (np.datetime64("2024-01-01") + random.integers(0, 300, ROWS)).astype("M8[D]"),
            "note": [
                f"{topic} from caller {number % 10} {number // 10 % 10} {number // 100}"
                for number, topic in enumerate(topics)
            ],
            "year": 2020 + row // 300,
            "y": [("yes" if value > 0 else "no") if at % 15 == 0 else None for at, value in enumerate(x + row % 2)],
        }
    )


TABLE = make_table()


def shrink(monkeypatch):
    for name, value in {"BLOCK_ROWS": 250, "BUCKET_ROWS": 200}.items():
        monkeypatch.setattr(limits, name, value)


@pytest.fixture
def streamed(monkeypatch, tmp_path):
    shrink(monkeypatch)
    monkeypatch.chdir(tmp_path)


def write_folder(path, frame, ends):
    Path(path).mkdir()
    for number, (start, stop) in enumerate(zip([0, *ends], [*ends, len(frame)], strict=True)):
        frame[start:stop].write_parquet(f"{path}/part-{number}.parquet")
    return Path(path)


def sources(home):
    TABLE.write_csv(home / "t.csv", separator=";", decimal_comma=True)
    TABLE.write_parquet(home / "t.parquet", row_group_size=77)
    TABLE.write_parquet(home / "hive", partition_by="year")
    yield from (home / "t.csv", home / "t.parquet", home / "hive")
    yield write_folder(home / "uneven", TABLE, [1, 1, 700])
    yield write_folder(home / "twelve", TABLE, list(range(75, ROWS, 75)))


def outcome(learner):
    batch = learner.query(15)
    return learner.schema, batch.rows.tolist(), batch.ids.tolist(), batch.scores.tolist()


def taught(table):
    learner = qf.ActiveLearner(table, id_column="id", ignore=["y"], model="forest", random_state=3)
    labelled = TABLE.drop_nulls("y")
    learner.teach(ids=labelled["id"].to_list(), labels=labelled["y"].to_list())
    return learner


@pytest.mark.filterwarnings("ignore:The new rows begin with the same")
def test_parquet_from_pandas_gives_the_schema_of_its_frame(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=400), "zone": rng.integers(0, 5, 400)})
    frame = frame.assign(grade=frame.zone.astype(str), day="2024-01-1" + frame.zone.astype(str))
    frame = frame.astype(dict.fromkeys(["zone", "grade", "day"], "category"))[frame.x > 0]  # The index is written now.
    frame.to_parquet(path := tmp_path / "t.parquet")
    expected = qf.ActiveLearner(frame).schema
    assert [each.kind for each in expected.columns] == ["numeric", "nominal", "nominal", "nominal"]
    monkeypatch.setattr(limits, "BLOCK_ROWS", 60)
    project = qf.Project.create(tmp_path / "job", path)
    assert project.schema.to_json() == qf.ActiveLearner(path).schema.to_json() == expected.to_json()
    frame.to_csv(tmp_path / "more.csv", index=False)
    assert project.add(tmp_path / "more.csv").rows == project.add(frame).rows == len(frame)
    assert project.query(3).table.columns == list(frame)


def test_every_source_gives_one_schema_and_one_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", 200)  # so that the rare cells are found only by a scan
    frame = TABLE.to_pandas()
    learned = outcome(taught(frame))
    stored = outcome(qf.Project.create(tmp_path / "job", frame, "y", id_column="id", random_state=3))
    assert stored[1:] == learned[1:]
    assert "late" in stored[0].input_columns
    shrink(monkeypatch)
    for source in sources(tmp_path):
        project = qf.Project.create(tmp_path / f"job-{source.name}", source, "y", id_column="id", random_state=3)
        assert outcome(project) == stored, source.name
    for name in ("t.csv", "uneven"):
        learner = taught(tmp_path / name)
        assert snapshot_of(learner).table.streamed
        assert outcome(learner) == learned, name


@pytest.mark.usefixtures("streamed")
def test_a_streamed_learner_predicts_as_one_in_memory_and_can_be_pickled():
    TABLE.write_parquet("t.parquet")
    learner, expected = taught("t.parquet"), taught(TABLE).predict_proba()
    np.testing.assert_array_equal(learner.predict_proba("t.parquet"), expected)
    copy = pickle.loads(pickle.dumps(learner))
    np.testing.assert_array_equal(copy.predict_proba(), expected)
    assert_frame_equal(copy.labelled()[0], TABLE.drop_nulls("y"))
    with pytest.raises(LabelError, match="No row has 'r900'"):
        learner.teach(ids=["r1", "r900"], labels=["no", "no"])


@pytest.mark.usefixtures("streamed")
def test_a_job_runs_on_a_folder(run):
    write_folder("data", TABLE, [400])
    assert run("init job data --target y --id id --model forest")[0] == 0
    assert run("query job -n 9 --where level=a --where level=b --where year>2021 -o batch.csv")[0] == 0
    batch = pl.read_csv("batch.csv")
    assert (len(batch), set(batch["level"]), set(batch["year"])) == (9, {"a", "b"}, {2022})
    batch.with_columns(y=pl.lit("no")).write_csv("batch.csv")
    assert run("teach job batch.csv")[0] == 0
    assert run("export job --cells -o labels.parquet")[0] == 0
    labels = pl.read_parquet("labels.parquet")
    assert len(labels) == LABELS + 9
    assert_frame_equal(
        labels.select("id", "note"), TABLE.filter(pl.col("id").is_in(labels["id"].implode()))["id", "note"]
    )

    assert run("predict job -o own.parquet")[0] == 0
    own = pl.read_parquet("own.parquet")
    assert own["id"].equals(TABLE["id"])
    np.testing.assert_array_equal(own["p_no", "p_yes"].to_numpy(), qf.Project.open("job").predict_proba())
    assert run("predict job data -o new.csv")[0] == 0
    assert_frame_equal(pl.read_csv("new.csv"), own)
    for command in ("predict job data -o data/p.parquet", "export job -o data/part-0.parquet --force"):
        status, _, error = run(command)
        assert status
        assert "would be part of the table" in error


@pytest.mark.usefixtures("streamed")
def test_predictions_of_a_file_judge_its_ids_and_levels_by_all_blocks(run):
    qf.Project.create("job", TABLE, "y", id_column="id", model="forest").save_model("m.qf")
    names = [str(number) for number in range(ROWS - 1)] + ["007"]
    new = TABLE.with_columns(id=pl.Series(names), level=pl.when(pl.int_range(ROWS) % 100 == 0).then(pl.lit("d")))
    new.write_csv("new.csv")
    status, _, error = run("predict m.qf new.csv -o p.parquet")
    assert (status, pl.read_parquet("p.parquet")["id"].to_list()) == (0, names)
    assert 'In 9 of 900 rows, "level" has a level that the model never saw: "d" (9)' in " ".join(error.split())
    new.drop("id").write_csv("new.csv")
    assert run("predict m.qf new.csv -o p.parquet")[0] == 0
    assert pl.read_parquet("p.parquet")["row"].to_list() == list(range(ROWS))


@pytest.mark.usefixtures("streamed")
def test_ids_are_compared_across_blocks_and_buckets():
    def faults(**changes):
        names = [changes.get(f"at{row}", str(row)) for row in range(ROWS)]
        return streamed_ids.faults((pl.Series(names[at : at + 100]) for at in range(0, ROWS, 100)), ROWS)

    assert faults(at800="007", at801="7.0") == (None, None)
    assert faults(at899="650", at898=" 5", at700="30") == (None, "5")
    assert faults(at899=None, at444=" ")[0] == 444


@pytest.mark.usefixtures("streamed")
def test_add_knows_old_ids_in_any_block():
    table = TABLE.drop("note").with_columns(id=pl.int_range(ROWS).cast(pl.String).str.zfill(2))
    project = qf.Project.create("job", table[:500], "y", id_column="id")
    table.reverse().with_columns(pl.col("id").replace("00", "899.0"), y=None).write_csv("all.csv")
    table.with_columns(id=pl.col("id").replace("499", "499.0")).write_csv("respelt.csv")
    with pytest.raises(TableError, match=r'"499.0", and the project has "499"'):
        project.add("respelt.csv")
    added = project.add("all.csv", relearn=True)
    assert (added.rows, added.known) == (401, 499)
    project.teach(ids=["500", "899.0"], labels=["no", "no"])
    assert project.labelled()[0]["x"][-2:].to_list() == [table["x"][500], table["x"][0]]
    assert "rare" in next(each for each in project.schema.inputs if each.name == "level").levels
    with pytest.warns(qf.QueryForestWarning, match=r"id 3 is added .* has 03 \(2 such"):
        project.add(table[:2].with_columns(id=pl.Series(["3", "9"]), y=None))


@pytest.mark.usefixtures("streamed")
def test_without_ids_a_folder_is_known_again():
    project = qf.Project.create("job", write_folder("data", TABLE.drop("id", "note"), [400]), "y")
    assert project.add("data").rows == 0
    TABLE.drop("id", "note")[:30].write_parquet("data/part-2.parquet")
    with pytest.warns(qf.QueryForestWarning, match="in it twice"):
        assert project.add("data").rows == ROWS + 30


@pytest.mark.usefixtures("streamed")
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), FULL])
def test_a_fault_in_a_late_block_leaves_nothing(monkeypatch, fault):
    table, write = TABLE.drop("note"), storing._write_part
    project = qf.Project.create("job", table[:100], "y", id_column="id")
    table.with_columns(y=None).write_parquet("t.parquet")
    before = {path for path in Path().rglob("*") if path.suffix != ".lock" or path.parent == Path()}

    def failing(stem, rows):
        if len(list(stem.parent.iterdir())) > 2:
            raise fault
        return write(stem, rows)

    monkeypatch.setattr(storing, "_write_part", failing)
    for work in (lambda: qf.Project.create("new", "t.parquet", "y", id_column="id"), lambda: project.add("t.parquet")):
        with pytest.raises(ProjectError if isinstance(fault, OSError) else KeyboardInterrupt):
            work()
        assert {path for path in Path().rglob("*") if path.name != "turn.lock"} == before
    assert project.status()["rows"] == 100


@pytest.mark.usefixtures("streamed")
def test_init_clears_what_a_killed_one_left_but_not_a_running_one():
    dead, alive = Path(".job.unfinished-0000dead"), Path(".job.unfinished-000a11fe")
    for each in (dead, alive):
        (each / "rows").mkdir(parents=True)
    with FileLock(f"{alive}.lock"):
        qf.Project.create("job", TABLE["x", "y"], "y")
    assert (dead.exists(), alive.exists()) == (False, True)


@pytest.mark.usefixtures("streamed")
def test_a_full_temporary_folder_is_named(monkeypatch):
    TABLE.write_csv("t.csv")
    monkeypatch.setattr("queryforest.table.streaming.spill._append", Mock(side_effect=FULL))
    with pytest.raises(TableError, match=f"{tempfile.gettempdir()}: No space left.*TMPDIR"):
        qf.Project.create("job", "t.csv", "y")
    assert os.listdir() == ["t.csv"]


@pytest.mark.usefixtures("streamed")
@pytest.mark.filterwarnings("ignore:.*counts as no label")
def test_labels_past_the_limit_are_refused_and_gap_words_do_not_count(monkeypatch):
    TABLE["x", "y"].write_csv("t.csv", null_value="NA")
    monkeypatch.setattr(limits, "MAX_FIRST_LABELS", LABELS - 1)
    with pytest.raises(LabelError, match="more than 59 labels"):
        qf.Project.create("job", "t.csv", "y")
    monkeypatch.setattr(limits, "MAX_FIRST_LABELS", LABELS)
    assert qf.Project.create("job", "t.csv", "y").status()["labelled"] == LABELS
