"""The real encoder, beside ONNX Runtime run by hand."""

import sys

import numpy as np
import pytest
from text_models import copy_of, tickets

from queryforest.errors import QueryForestError
from queryforest.table.language.encoder import Encoder, encoder_of
from queryforest.table.language.text_model import DEFAULT, TextModel, library

HELLO_WORLD = [101, 7592, 2088, 102]  # in BERT's vocabulary


@pytest.fixture(scope="module")
def encoder(default_text_model):
    return encoder_of(TextModel.named("default"))


@pytest.fixture(scope="module")
def states(default_text_model):
    session, ids = (
        library("onnxruntime").InferenceSession(default_text_model / "onnx/model.onnx"),
        np.array([HELLO_WORLD]),
    )
    return session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0][0]


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_a_vector_is_the_mean_of_its_tokens_at_length_one(encoder, states):
    assert encoder.encode(["Hello world"], 1)[0] == pytest.approx(unit(states.mean(axis=0)), abs=1e-5)


def test_a_folder_is_pooled_and_cut_as_its_files_say(default_text_model, states, tmp_path):
    files = {
        "1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        "sentence_bert_config.json": {"max_seq_length": 4},
    }
    own = Encoder(copy_of(default_text_model, tmp_path, files, graph="model.onnx"))
    assert own.encode(["Hello world and more"], 1)[0] == pytest.approx(unit(states[0]), abs=1e-5)


def test_a_vector_does_not_depend_on_the_other_texts_or_on_the_threads(encoder):
    texts = [*tickets()[0]["note"][:24], "\ud800 退款", "\u200b"]
    assert np.array_equal(encoder.encode(texts, 2), [encoder.encode([text], 1)[0] for text in texts])


def test_a_graph_whose_rows_affect_each_other_gets_one_text_at_a_time(default_text_model, monkeypatch):
    runtime = library("onnxruntime")

    class Rescaling(runtime.InferenceSession):
        def run(self, *arguments):
            states = super().run(*arguments)[0]
            return [np.round(states / states.max() * 127)]

    monkeypatch.setattr(runtime, "InferenceSession", Rescaling)
    own, texts = Encoder(default_text_model), ["red car", "old dog", "big tax"]
    assert np.array_equal(own.encode(texts, 1), [own.encode([text], 1)[0] for text in texts])


def test_a_long_text_counts_by_its_first_254_tokens(encoder):
    cut, longer, other = encoder.encode(["cat " * 254, "cat " * 254 + "dog " * 10**5, "cat " * 253 + "dog"], 1)
    assert np.array_equal(cut, longer)
    assert not np.array_equal(cut, other)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"1_Pooling/config.json": {"pooling_mode_weightedmean_tokens": True}}, "pools its tokens by weightedmean"),
        ({"sentence_bert_config.json": 3}, "cannot be run"),
    ],
)
def test_a_model_that_cannot_be_run_as_meant_is_refused(default_text_model, tmp_path, files, said):
    with pytest.raises(QueryForestError, match=said):
        encoder_of(TextModel.named(copy_of(default_text_model, tmp_path, files)))


def test_what_names_no_model_is_refused(tmp_path):
    for given, said in [
        (True, "not True"),
        ("minilm", "no folder"),
        (tmp_path / "a", "no folder"),
        (tmp_path, "lacks"),
    ]:
        with pytest.raises(QueryForestError, match=said):
            TextModel.named(given)


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    for use in (lambda: TextModel.named("default"), TextModel(DEFAULT, "0" * 40, "0" * 64).folder):
        with pytest.raises(QueryForestError, match=r"queryforest\[text\]"):
            use()


def test_only_a_model_that_the_user_names_is_downloaded(monkeypatch):
    asked = []

    def offline(name, *, local_files_only, **_):
        asked.extend([] if local_files_only else [name])
        raise ConnectionError("No route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    with pytest.raises(QueryForestError, match=r"is not on this machine.*text_model="):
        TextModel.from_stored({"name": DEFAULT, "revision": "0" * 40, "digest": "0" * 64}).folder()
    assert asked == []
    with pytest.raises(QueryForestError, match=r"cannot be downloaded: No route.*folder"):
        TextModel.named("default")
    assert asked == [DEFAULT]
