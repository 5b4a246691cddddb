"""A text model and descriptions of classes through a whole job, with the real encoder."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import pytest
from text_models import TOPICS, UNSEEN, copy_of, tickets

import queryforest as qf
from queryforest.evaluation.sketch import sketch
from queryforest.labels.descriptions import class_meanings
from queryforest.learner.snapshot import snapshot_of
from queryforest.table import limits
from queryforest.table.coding.coder import code_table
from queryforest.table.language.encoder import Encoder, encoder_of
from queryforest.table.language.vector_store import lasting_store, temporary_store
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table

FRAME, LABELS = tickets()
NEW = pd.DataFrame({"note": list(UNSEEN.values()), "age": 2})


def as_in_a_new_process():
    temporary_store.cache_clear()
    lasting_store.cache_clear()


@pytest.fixture
def embedded(default_text_model, monkeypatch):
    """The texts that go through the encoder."""
    texts, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda own, some, n_jobs: texts.extend(some) or encode(own, some, n_jobs))
    as_in_a_new_process()
    return texts


@pytest.fixture(scope="module")
def learner(default_text_model):
    learner = qf.ActiveLearner(FRAME, text_model="default", random_state=0)
    learner.teach(range(36), LABELS[:36])
    return learner


def codes_of(job):
    pool = snapshot_of(job).pool
    return np.asarray(pool.take(np.arange(len(pool))))


def test_texts_without_a_known_word_are_told_by_their_meaning(learner):
    assert learner.predict(NEW).tolist() == list(UNSEEN)
    assert {each.role for each in learner.schema.inputs if each.column == "note"} == {"measure", "word", "meaning"}
    assert learner.schema.crowd[learner.schema.meaning].sum() == 384


def test_classes_that_describe_themselves_are_predicted_and_queried_without_a_label(default_text_model):
    learner = qf.ActiveLearner(FRAME, classes=list(TOPICS), text_model="default", random_state=0)
    assert np.mean(learner.predict() == np.array(LABELS)) > 0.7
    assert len({LABELS[row] for row in learner.query(6).rows}) == len(TOPICS)


def test_each_distinct_text_is_embedded_once_and_an_empty_one_is_a_gap(embedded):
    frame = pd.concat([FRAME, FRAME, pd.DataFrame({"note": [None, " "], "age": 1})], ignore_index=True)
    learner = qf.ActiveLearner(frame, text_model="default", kinds={"note": "text"})
    learner.teach(range(12), LABELS[:12])
    learner.hint("age > 3", "login")
    learner.predict(frame)
    assert sorted(text for text in embedded if text not in TOPICS) == sorted(FRAME["note"])
    meant = codes_of(learner)[learner.schema.meaning]
    assert meant[:, :-2].all()
    assert not meant[:, -2:].any()


def test_a_terminal_shows_a_bar_while_texts_are_embedded(embedded, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("queryforest.table.coding.meaning._FEWEST_SHOWN", 10)
    for shown in (True, False):  # The second time, nothing is left to embed.
        qf.ActiveLearner(FRAME[:12], text_model="default", kinds={"note": "text"})
        assert ('Embedding "note"' in capsys.readouterr().err) == shown


def test_a_stored_model_still_understands_new_texts(default_text_model):
    """It was made by `train --text-model default --n-estimators 30` from the first 24 tickets."""
    model = qf.load_model(Path(__file__).parent / "fixtures" / "forest-meaning.qf")
    assert model.predict(NEW).tolist() == list(UNSEEN)


def test_rows_on_disk_and_with_dask_get_the_same_codes(learner, tmp_path, monkeypatch):
    import dask.dataframe as dd
    from distributed import Client

    as_in_a_new_process()
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=2, threads_per_worker=1, **loopback):
        spread = qf.ActiveLearner(dd.from_pandas(FRAME, npartitions=3), text_model="default")
        assert np.array_equal(codes_of(spread), codes_of(learner))
        predicted = learner.predict_dask(dd.from_pandas(NEW, npartitions=2)).compute()
    assert predicted["prediction"].tolist() == list(UNSEEN)
    monkeypatch.setattr(limits, "BLOCK_ROWS", 25)
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    streamed = qf.ActiveLearner(tmp_path / "rows.csv", text_model="default")
    assert snapshot_of(streamed).table.streamed
    assert np.array_equal(codes_of(streamed), codes_of(learner))


def test_explanations_name_columns_and_words_but_no_place(learner):
    (reasons,) = qf.explain(learner, [0])
    assert next(iter(reasons.contributions)) == "note"
    tree = sketch(snapshot_of(learner))
    assert tree["children"]
    assert "meaning" not in json.dumps([tree, reasons.words])


def test_a_saved_model_takes_its_text_model_from_anywhere_and_refuses_another(learner, default_text_model, tmp_path):
    learner.save_model(file := tmp_path / "model.qf")
    own = qf.load_model(file).schema.text_model
    assert (own.name, own.revision, own.may_download) == ("Xenova/all-MiniLM-L6-v2", default_text_model.name, False)
    moved = qf.load_model(file, text_model=(copy := copy_of(default_text_model, tmp_path / "copy")))
    assert np.array_equal(moved.predict_proba(NEW), learner.predict_proba(NEW))
    (copy / "sentence_bert_config.json").write_text('{"max_seq_length": 5}')
    with pytest.raises(qf.QueryForestError, match="has other files now"):
        moved.predict(NEW)
    with pytest.raises(qf.QueryForestError, match="is another"):
        qf.load_model(file, text_model=copy)


def test_a_stored_meaning_needs_its_text_model_and_all_its_places(learner):
    schema = learner.schema
    assert Schema.from_json(schema.to_json()) == schema
    assert json.loads(schema.to_json())["format"] == 3
    inputs = tuple(each for each in schema.inputs if (each.role, each.part) != ("meaning", "7"))
    for damaged in (replace(schema, text_model=None), replace(schema, inputs=inputs)):
        with pytest.raises(qf.QueryForestError, match="damaged"):
            Schema.from_json(damaged.to_json())


def test_an_interrupted_project_goes_on_and_never_embeds_a_text_again(embedded, tmp_path, monkeypatch):
    def interrupted(own, some, n_jobs, encode=Encoder.encode):
        if len(embedded) == 20:
            raise KeyboardInterrupt
        return encode(own, some, n_jobs)

    monkeypatch.setattr("queryforest.table.coding.meaning._LOT", 10)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr(Encoder, "encode", interrupted)
        qf.Project.create(tmp_path / "job", FRAME, text_model="default", n_jobs=1)
    as_in_a_new_process()
    qf.Project.create(tmp_path / "job", FRAME.assign(label=LABELS), text_model="default")
    assert [each.name for each in tmp_path.iterdir()] == ["job"]

    project = qf.Project.open((tmp_path / "job").rename(tmp_path / "moved"))
    shutil.rmtree(project.path / "cache")
    project.add(NEW)
    as_in_a_new_process()
    project.hint("age > 3", "login")
    project.configure(relearn=True)
    assert project.predict()[-3:].tolist() == list(UNSEEN)
    assert sorted(text for text in embedded if text not in TOPICS) == sorted([*FRAME["note"], *NEW["note"]])


@pytest.mark.parametrize("lost", ["files", "extra"])
def test_labels_stay_usable_without_the_text_model(default_text_model, run, tmp_path, monkeypatch, lost):
    FRAME.to_csv("rows.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    copy_of(default_text_model, tmp_path / "encoder")
    assert run("init job rows.csv --target topic --text-model encoder")[0] == 0
    assert run("query job -n 6 -o batch.csv")[0] == 0
    as_in_a_new_process()
    with monkeypatch.context() as patched:
        if lost == "files":
            shutil.rmtree("encoder")
        else:
            encoder_of.cache_clear()
            patched.setitem(sys.modules, "onnxruntime", None)
        batch = pl.read_csv("batch.csv")
        batch.with_columns(topic=pl.Series(LABELS).gather(batch["row"])).write_csv("batch.csv")
        for command in ("teach job batch.csv", "status job", "export job -o labels.csv", "undo job"):
            assert run(command)[0] == 0
        assert len(pl.read_csv("labels.csv")) == 6
        status, _, told = run("add job new.csv")
        assert status != 0
        assert {"files": "`configure --text-model FOLDER`", "extra": "queryforest[text]"}[lost] in told
    assert "all-MiniLM-L6-v2 (revision" in run("configure job --text-model default")[1]
    assert run("add job new.csv")[0] == 0


def test_a_table_with_text_is_offered_a_text_model_which_can_come_and_go(default_text_model, run):
    FRAME.assign(topic=LABELS).to_csv("rows.csv", index=False)
    assert "--text-model default" in run("inspect rows.csv")[2]
    assert "configure job --text-model default" in run("init job rows.csv --target topic")[2]
    project = qf.Project.open("job")
    assert "text_model=" in project._repr_html_()
    project.configure(text_model="default")
    assert project.predict(NEW).tolist() == list(UNSEEN)
    assert "text_model=" not in project._repr_html_()
    project.configure(text_model="none")
    assert project.settings()["text_model"] is None
    assert not project.schema.meaning.any()


def test_train_and_simulate_take_a_text_model(default_text_model, run):
    FRAME.assign(topic=LABELS).to_csv("rows.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    train = "train rows.csv --target topic -o model.qf --text-model default"
    assert "nobody can read" in run(f"{train} --model tree")[2]
    shown = run(train)[1]
    assert "meaning of note " in shown
    assert "note[" not in shown
    assert run("predict model.qf new.csv -o out.csv --text-model default")[0] == 0
    assert pl.read_csv("out.csv")["topic"].to_list() == list(UNSEEN)
    simulate = "simulate rows.csv --target topic --text-model default --budget 4 --repeats 1 --strategy random"
    assert run(f"{simulate} --describe login=passwords")[0] == 0
    assert "'logon' is not one of the classes" in run(f"{simulate} --describe logon=passwords")[2]


def test_a_text_model_without_a_text_warns(default_text_model):
    with pytest.warns(qf.QueryForestWarning, match="text model is not used"):
        learner = qf.ActiveLearner(FRAME[["age"]], text_model="default", classes=list(TOPICS))
    assert snapshot_of(learner).examples is None


def test_a_class_is_an_example_with_the_words_and_meaning_of_its_description_or_name(default_text_model):
    classes, described = ["c17", "late_parcel", "yes", 3], {"3": "reset my password"}
    now = snapshot_of(qf.ActiveLearner(FRAME, text_model="default", classes=classes, descriptions=described))
    assert (now.examples.targets.tolist(), now.examples.n_classes) == ([1, 3], 4)
    rows = code_table(now.schema, as_table(pd.DataFrame({"note": ["late parcel", "reset my password"], "age": 1})))
    assert np.array_equal(now.examples.codes, rows * now.schema.crowd[:, None])
    assert snapshot_of(qf.ActiveLearner(FRAME, classes=classes, descriptions=described)).examples is None


@pytest.mark.parametrize(
    ("names", "meanings"),
    [
        ([0, 1.5, True, "0", "c17", "yes", "No", "A", "class_2", "SKU123", "other"], {}),
        (["topic 1", "topic 2", "intent_a", "intent_b"], {}),
        (["spam", "not_spam"], {0: "spam"}),
        (
            ["card_not_working", "lostCard", "top-up", "退款"],
            dict(enumerate(["card not working", "lost Card", "top up", "退款"])),
        ),
    ],
)
def test_only_a_name_that_says_something_is_an_example(names, meanings):
    assert class_meanings(names, {}) == meanings


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"descriptions": ["a"]}, "pair classes with texts"),
        ({"descriptions": {"a": 1}}, "must be a text"),
        ({"descriptions": {"a": "x", "A ": "y"}}, "described twice"),
        ({"descriptions": {"c": "x"}, "classes": ["a", "b"]}, "not one of the classes"),
        ({"descriptions": {"a": "x"}, "task": "regression"}, "no classes to describe"),
    ],
)
def test_bad_descriptions_are_refused(options, said, tmp_path):
    for make in (qf.ActiveLearner, lambda *given, **named: qf.Project.create(tmp_path / "job", *given, **named)):
        with pytest.raises(qf.QueryForestError, match=said):
            make(FRAME, **options)


def test_descriptions_name_classes_follow_them_and_go_out_with_a_workbook(run):
    FRAME.to_csv("rows.csv", index=False)
    assert run("init job rows.csv --target topic --describe <=5=small --describe b==1+1 --describe c=third")[0] == 0
    project = qf.Project.open("job")
    assert project.classes_.tolist() == ["<=5", "b", "c"]
    assert run("configure job --rename <=5=a --rename c=b --describe d=fourth")[0] == 0
    assert project.settings()["descriptions"] == {"a": "small", "b": "=1+1", "d": "fourth"}
    assert run("configure job --describe D=")[0] == 0
    assert snapshot_of(project).answers.descriptions == {"a": "small", "b": "=1+1"}

    assert run("query job -n 3 -o batch.xlsx")[0] == 0
    guide = fastexcel.read_excel("batch.xlsx").load_sheet("What the classes mean", header_row=None)
    assert guide.to_polars().rows() == [("a", "small"), ("b", "=1+1")]
    assert qf.read_table("batch.xlsx").columns == ["row", "topic", "note", "age"]
    project.configure(classes=["b", "e"])
    assert project.settings()["descriptions"] == {"b": "=1+1"}
