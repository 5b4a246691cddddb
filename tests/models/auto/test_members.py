import json
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.models import model_file
from queryforest.models.auto import blend
from queryforest.models.auto.member import Joining, Member

FIXTURE = Path(__file__).parents[2] / "fixtures" / "auto-format-2.qf"


def taught(n):
    """The fixture is this learner's model at 300 labels."""
    size = np.random.default_rng(0).integers(0, 11, 400)
    learner = qf.ActiveLearner(pd.DataFrame({"size": size}), random_state=0)
    learner.teach(range(n), np.where(size[:n] > 5, "big", "small"))
    return learner


def test_a_member_needs_only_a_place_in_the_list(monkeypatch):
    @dataclass(frozen=True)
    class Doubling(Member):
        """Doubles the odds of the second class, through a product with no direction at all."""

        @classmethod
        def fit(cls, material):
            return Joining(cls(), 0.5, held_out=None)

        def directions(self, embedding):
            return np.zeros((len(embedding.columns) + 1, 2))

        def scores(self, codes, products):
            return products + np.log([1, 4])

        def check(self, embedding, schema, n_classes):
            pass

    before = taught(20).predict_proba()
    monkeypatch.setattr(blend, "MEMBERS", [Doubling, *blend.MEMBERS])
    after = taught(20).predict_proba()
    np.testing.assert_allclose(after[:, 1] / after[:, 0], 2 * before[:, 1] / before[:, 0], rtol=1e-5)


def test_a_file_of_format_2_still_predicts():
    with zipfile.ZipFile(FIXTURE) as archive:
        assert json.loads(archive.read("model.json"))["format"] == 2
    assert qf.load_model(FIXTURE).predict(pd.DataFrame({"size": [9, 1]})).tolist() == ["big", "small"]


@pytest.mark.parametrize(
    ("place", "fields", "fault"),
    [
        (0, {"coefficients": np.zeros((9, 2))}, "coefficients have the wrong shape"),
        (1, {"floor": 0.0}, "floor does not fit"),
        (3, {"floor": -1.0}, "floor does not fit"),
    ],
)
def test_each_member_in_a_file_is_checked(place, fields, fault, tmp_path):
    model = snapshot_of(taught(300)).model()
    members = list(model.predictor.members)
    members[place] = replace(members[place], **fields)
    model_file.write_model(
        replace(model, predictor=replace(model.predictor, members=tuple(members))), tmp_path / "a.qf"
    )
    with pytest.raises(qf.QueryForestError, match=fault):
        qf.load_model(tmp_path / "a.qf")


@pytest.mark.parametrize(
    ("n", "n_classes", "smallest", "rounds"), [(300, 2, 2, 50), (2500, 2, 5, 100), (1500, 3, 2, 100)]
)
def test_only_two_classes_save_on_small_splits_and_on_rounds(n, n_classes, smallest, rounds):
    rng = np.random.default_rng(0)
    learner = qf.ActiveLearner(rng.random((n, 2)), random_state=0)
    learner.teach(range(n), rng.integers(0, n_classes, n))
    members = {member.kind: member for member in snapshot_of(learner).blend().members}
    trees = members["extra trees member"].forest.trees
    assert trees.nodes["rows"][~trees.is_leaf].min() == smallest
    assert len(members["boosting member"].boosting.trees[0]) == rounds
