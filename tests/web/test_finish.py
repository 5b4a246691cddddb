import io

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.cli import main

TRUTH = {row: "big" if row >= 100 else "small" for row in range(0, 200, 8)}


def label_dealt(api, person, n):
    dealt = api.hand(person, n)
    labels = {each["row"]: "big" if each["row"] >= 100 else "small" for each in dealt}
    assert api.label(labels, person).status_code == 200
    return dealt


def test_a_threshold_asks_for_its_audit_which_is_dealt_to_the_team_and_travels_with_the_model(api, tmp_path):
    api.label(TRUTH)
    aim = {"positive": "big", "precision": 0.8}
    assert api.ok("finish/quality") == {"headline": None, "notes": []}
    assert api.ok("finish/threshold", aim)["audit"] == {"rows": 200, "stratify": "big"}
    assert api.ok("finish/threshold", {"positive": "big", "recall": 0.8})["audit"] == {"rows": 200, "stratify": None}
    for _ in range(2):
        assert api.ok("finish/audit", {"rows": 80, "person": "ann"}) == {"goal": None, "waiting": 80}
    assert "has a label yet" in api.ok("finish/threshold", aim)["cause"]
    held = api.hand("bob", 30)
    dealt = label_dealt(api, "ann", 50) + label_dealt(api, "bob", 30)
    assert (dealt[50:], len({each["row"] for each in dealt if each["audit"]})) == (held, 80)
    assert api.ok("finish")["waiting"] == 0
    assert api.ok("finish/quality")["headline"].startswith("By the audit, ")

    found, direct = api.ok("finish/threshold", aim), qf.threshold(api.site.job().project, "big", precision=0.8)
    assert (found["value"], found["precision"]["low"]) == (direct.value, direct.precision.low)
    cut = {"positive": "big", "threshold": 0.0, "edition": found["edition"]}
    (file := tmp_path / "model.qf").write_bytes(api.get("downloads/model.qf", params=cut).content)
    assert set(qf.load_model(file).predict(pl.DataFrame({"colour": ["red"] * 2, "size": [1.0, 190.0]}))) == {"big"}
    assert api.get("downloads/model.qf", params={"threshold": 0.5}).status_code == 400
    api.label({0: "big"})
    assert "Find it again" in api.get("downloads/model.qf", params=cut).json()["detail"]


def test_a_stratified_audit_weighs_on_the_page_as_it_does_in_python(api, sizes, tmp_path):
    twin = qf.Project.create(
        tmp_path / "twin", sizes, "kind", classes=["small", "big"], id_column="code", random_state=0
    )
    api.label(TRUTH)
    twin.teach(rows=list(TRUTH), labels=list(TRUTH.values()))
    api.ok("finish/audit", {"rows": 40, "person": "ann", "stratify": "big"})
    rows = twin.audit(40, stratify="big").rows
    twin.teach(rows=rows, labels=np.where(rows >= 100, "big", "small"))
    assert [each["row"] for each in label_dealt(api, "ann", 40)] == rows.tolist()
    assert qf.estimate(api.site.job().project)["share_big"] == pytest.approx(qf.estimate(twin)["share_big"])


def test_the_goal_is_told_until_it_is_proved(api_of, sizes):
    api = api_of(sizes, classes=["small", "big"], id_column="code", goal={"accuracy": 0.9})
    assert api.ok("finish")["goal"]["stage"] == "learning"
    api.label({row: "big" if row >= 100 else "small" for row in range(200)})
    assert "at least 90% of the table's labels are right" in (goal := api.ok("finish")["goal"])["headline"]
    assert (goal["stage"], goal["labels_left"]) == ("proved", 0)
    assert "No row is left" in api.post("finish/audit", json={"rows": 5, "person": "ann"}).json()["detail"]


@pytest.mark.parametrize("cells", [[], ["--cells"]])
def test_the_whole_table_is_the_commands_file(api, tmp_path, cells):
    api.label(TRUTH)
    with pytest.raises(SystemExit, match="0"):
        main(["export", "--all", *cells, str(api.site.folder), "-o", str(tmp_path / "out.csv")])
    content = api.get("downloads/labelled.csv", params={"cells": bool(cells)}).content
    assert content == (tmp_path / "out.csv").read_bytes()
    assert pl.read_csv(io.BytesIO(content)).shape == (200, 6 if cells else 4)


@pytest.mark.parametrize("name", ["labelled", "labels", "predictions"])
def test_a_download_tells_a_viewer_of_the_labels_that_they_should_not_see(api, name):
    api.set_team(double_share=1.0)
    label_dealt(api, "ann", 3)
    refusal = api.get(f"downloads/{name}.csv", params={"viewer": "bob"})
    assert (refusal.status_code, "3 rows that you may get for a second opinion" in refusal.text) == (409, True)
    assert api.get(f"downloads/{name}.csv", params={"viewer": "ann"}).status_code == 200
    assert api.get(f"downloads/{name}.csv").status_code == 200
