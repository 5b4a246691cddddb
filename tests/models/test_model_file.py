import io
import json
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import queryforest as qf
from queryforest.errors import ModelError
from queryforest.models import archive

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = ["tree", "forest", "boosting"]


def sample(n=240):
    """The files in fixtures/ were fitted to this table: "big" above 5, else "warm" for red or pink, else "cold"."""
    random = np.random.default_rng(0)
    size, colour = random.uniform(0, 10, n).round(), random.choice(["red", "pink", "blue", "teal"], n)
    frame = pd.DataFrame({"size": size, "colour": colour, "double": 2 * size, "shade": np.char.upper(colour)})
    return frame, np.where(size > 5, "big", np.where(np.isin(colour, ["red", "pink"]), "warm", "cold"))


def with_gaps(frame):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.3)


def members(path):
    with zipfile.ZipFile(path) as source:
        return {name: source.read(name) for name in source.namelist()}


def write(path, contents, packing=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", packing) as target:
        for name, content in contents.items():
            target.writestr(name, content)
    return path


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "GradientBoosting"])
@pytest.mark.parametrize("n_classes", [0, 1, 2, 3, 12])
def test_a_loaded_model_predicts_exactly_as_the_saved_one(family, n_classes, tmp_path):
    frame, labels = sample()
    frame, labels = with_gaps(frame), np.unique(labels, return_inverse=True)[1]
    labels = (labels + 3 * frame.index.to_numpy()) % (n_classes or 3)
    fitted = getattr(qf, family + ("Classifier" if n_classes else "Regressor"))().fit(frame, labels)
    fitted.save(tmp_path / "a.qf")
    loaded, method = qf.load_model(tmp_path / "a.qf"), "predict_proba" if n_classes else "predict"
    np.testing.assert_array_equal(getattr(loaded, method)(frame), getattr(fitted, method)(frame))
    loaded.save(tmp_path / "b.qf")
    assert (tmp_path / "a.qf").read_bytes() == (tmp_path / "b.qf").read_bytes()


@pytest.mark.parametrize("settings", [{"pruning": "mdl"}, {"nominal_split": "multiway"}, {"split_point": "upper"}])
def test_a_loaded_tree_can_be_read(settings, tmp_path):
    frame, labels = sample()
    fitted = qf.DecisionTreeClassifier(**settings).fit(with_gaps(frame), labels)
    fitted.save(tmp_path / "a.qf")
    assert qf.load_model(tmp_path / "a.qf").to_text() == fitted.to_text()


def test_a_learner_s_model_keeps_the_classes_that_had_no_label(tmp_path):
    frame, labels = sample()
    learner = qf.ActiveLearner(frame, classes=["warm", "unseen", "cold", "big"], random_state=0)
    learner.teach(range(40), labels[:40])
    learner.save_model(tmp_path / "a.qf")
    np.testing.assert_array_equal(qf.load_model(tmp_path / "a.qf").predict_proba(frame), learner.predict_proba(frame))


@pytest.mark.parametrize(
    "classes",
    [[False, True], [3, 2**70], [1.0, 2.0], [1, "1"], [date(2024, 1, 31), datetime(2024, 2, 1, 8)], [Decimal(2), "é"]],
)
def test_classes_come_back_in_their_type(classes, tmp_path):
    qf.DecisionTreeClassifier().fit([[0], [1]], classes).save(tmp_path / "a.qf")
    assert repr(qf.load_model(tmp_path / "a.qf").predict([[0], [1]]).tolist()) == repr(classes)


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_1_still_load(kind):
    rows = pd.DataFrame({"size": [9, 1, 1], "colour": ["red", "pink", "teal"], "double": [18, 2, 2]})
    model = qf.load_model(FIXTURES / f"{kind}-format-1.qf")
    assert model.predict(rows.assign(shade=rows["colour"])).tolist() == ["big", "warm", "cold"]


def test_a_file_that_is_cut_off_or_has_a_wrong_byte_is_refused_or_unharmed(tmp_path):
    whole, path, (frame, _) = (FIXTURES / "tree-format-1.qf").read_bytes(), tmp_path / "a.qf", sample(20)
    expected = qf.load_model(FIXTURES / "tree-format-1.qf").predict_proba(frame)
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place])
        with pytest.raises(ModelError, match="cut short"):
            qf.load_model(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            model = qf.load_model(path)
        except ModelError:
            continue
        np.testing.assert_array_equal(model.predict_proba(frame), expected)


def test_other_files_are_named_as_such(tmp_path, monkeypatch):
    contents, path = members(FIXTURES / "tree-format-1.qf"), tmp_path / "a.qf"
    newer = json.dumps(json.loads(contents["model.json"]) | {"format": 99})
    values = "predictor/trees/values.npy"
    monkeypatch.setattr(archive, "UNPACKED_ALLOWANCE", 10**5)
    for changed, message in [
        ({"sheet.xml": "<a/>"}, "not a queryforest model"),
        (contents | {"model.json": newer}, "format 99.*Upgrade"),
        (contents | {values: npy(np.array([print], object))}, "no array of numbers"),
        (contents | {values: npy(np.zeros(9999))[:200]}, "size that it declares"),
        (contents | {values: bytes(10**7)}, "unpacks to over"),
    ]:
        with pytest.raises(ModelError, match=message):
            qf.load_model(write(path, changed, zipfile.ZIP_DEFLATED))
    for other, message in [(__file__, "not a queryforest model"), (tmp_path, "not a file"), ("none.qf", "no file")]:
        with pytest.raises(ModelError, match=message):
            qf.load_model(other)


@pytest.mark.parametrize(
    ("part", "at", "value", "fault"),
    [
        ("share_classes", -1, 12, "class that is not there"),
        ("share_classes", 0, -1, "class that is not there"),
        ("share_classes", slice(None), 0, "out of order"),
        ("share_starts", -1, 10**6, "do not span"),
        ("share_starts", 5, -7, "do not fit the leaves"),
        ("shares", 0, 2.0, "do not add up"),
    ],
)
def test_wrong_lists_of_shares_are_refused(part, at, value, fault, tmp_path):
    qf.RandomForestClassifier(n_estimators=3).fit(sample()[0], np.arange(240) % 12).save(path := tmp_path / "a.qf")
    contents, name = members(path), f"predictor/trees/{part}.npy"
    array = np.load(io.BytesIO(contents[name]))
    array[at] = value
    with pytest.raises(ModelError, match=fault):
        qf.load_model(write(path, contents | {name: npy(array)}))


def assert_safe(trees):
    """Follows every index one by one, as the kernels do."""
    seen = []
    for root, end in zip(trees.roots[:-1], trees.roots[1:], strict=True):
        waiting = [root]
        while waiting:
            seen.append(at := waiting.pop())
            node = trees.nodes[at]
            assert 0 <= node["larger"] < max(node["children"], 1)
            if node["column"] < 0:
                continue
            assert at < node["child"] <= end - node["children"]
            waiting += range(node["child"], node["child"] + node["children"])
            codes = range(trees.n_codes[node["column"]])
            if node["route"] < 0:
                assert 0 < node["low"] < node["high"] < len(codes)
            else:
                assert all(trees.routes[node["route"] + code] < node["children"] for code in codes)
    assert sorted(seen) == list(range(len(trees.nodes)))
    for node, column, _, _, route in trees.surrogates.tolist():
        assert min(node, column) >= 0
        assert trees.nodes[node]["children"] == 2
        assert all(route < 0 or trees.routes[route + code] <= 2 for code in range(trees.n_codes[column]))


def mutated_array(content, random):
    array = np.load(io.BytesIO(content))
    cells = (array[random.choice(array.dtype.names)] if array.dtype.names else array).reshape(-1)
    if not len(cells) or random.random() < 0.1:
        return npy([array[:-1], array[None], np.zeros(len(array), "f4")][random.integers(3)])
    at = random.integers(len(cells))
    odd = [np.nan, np.inf, -1.0, 0.0] if cells.dtype.kind == "f" else [-1, 0, 2, 3, 2**31 - 1, -(2**31)]
    choices = [random.choice(odd), float(cells[at]) + random.choice([-1, 1]), random.choice(cells)]
    with np.errstate(invalid="ignore"):
        cells[at] = np.array(choices[random.integers(3)]).astype(cells.dtype)
    return npy(array)


def mutated_json(content, random):
    top = part = json.loads(content)
    while True:
        key = list(part)[random.integers(len(part))] if isinstance(part, dict) else random.integers(len(part))
        if not (isinstance(part[key], dict | list) and part[key] and random.random() < 0.8):
            part[key] = [None, -1, 7, "x", [], {}, [[]], True, 0.5][random.integers(9)]
            return json.dumps(top)
        part = part[key]


@pytest.mark.parametrize("kind", KINDS)
def test_a_mutated_file_is_refused_or_safe_to_follow(kind, tmp_path):
    contents, random = members(FIXTURES / f"{kind}-format-1.qf"), np.random.default_rng(0)
    names = [*contents, *(name for name in contents if name.endswith(("nodes.npy", "model.json")) for _ in range(5))]
    frame, refused = with_gaps(sample(60)[0]), 0
    for name in random.choice(names, 400):
        mutate = mutated_json if name.endswith("json") else mutated_array
        try:
            model = qf.load_model(write(tmp_path / "a.qf", contents | {name: mutate(contents[name], random)}))
        except ModelError:
            refused += 1
            continue
        for trees in model._fitted.predictor.trees if kind == "boosting" else [model._fitted.predictor.trees]:
            assert_safe(trees)
        if name != "schema.json":
            np.testing.assert_allclose(model.predict_proba(frame).sum(axis=1), 1)
            assert kind != "tree" or model.to_text()
    assert 150 < refused < 400
