import sqlite3

import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

import queryforest as qf
from queryforest.errors import ProjectError
from queryforest.project.db import log
from queryforest.project.dispatch import hand_out_again
from queryforest.project.workspace import Workspace

TRUTH = {row: "big" if row >= 100 else "small" for row in range(0, 200, 5)}


def stored(api):
    return qf.Project.open(api.site.folder).labelled()[1].tolist()


def test_people_get_rows_of_their_own_with_the_tables_cells(api, sizes):
    ann, bob = api.hand("ann", 5), api.hand("bob", 5)
    assert len({each["row"] for each in ann + bob}) == 10
    assert api.hand("ann", 5) == ann
    assert [column["name"] for column in api.ok("columns")["columns"]] == sizes.columns
    for each in ann:
        assert [cell["text"] for cell in each["cells"]] == list(map(str, sizes.row(each["row"])))
        assert each["id"] == f"{each['row']:04}"
    assert api.ok("release", {"person": "ann"}) == {"released": 5}
    assert api.ok("project")["pending"] == 5


def test_a_cell_is_set_against_its_column(api, sizes):
    _, colour, size = api.ok("rows/50")["cells"]
    assert colour["share"] == pytest.approx((sizes["colour"] == colour["text"]).mean())
    assert size["below"] == pytest.approx(0.25, abs=0.02)
    assert size["at"] == pytest.approx(0.25, abs=0.02)


def test_a_change_that_is_sent_twice_is_recorded_once_and_can_be_undone(api):
    first, second = (each["row"] for each in api.hand("ann", 2))
    receipts = [api.label({first: "big", second: None}, key="one").json() for _ in range(2)]
    assert [each["repeated"] for each in receipts] == [False, True]
    assert len(qf.Project.open(api.site.folder).history()) == 2
    assert api.ok("project")["classes"] == [{"name": "small", "count": 0}, {"name": "big", "count": 1}]
    assert api.post("undo", json={"person": "bob", "key": "one"}).status_code == 409
    assert [each["row"] for each in api.ok("undo", {"person": "ann", "key": "one"})["rows"]] == [first, second]
    assert stored(api) == []


@pytest.mark.parametrize(
    ("labels", "more", "status", "cause"),
    [
        ({1: "big", 2: "huge"}, {}, 400, "'huge' is not one of the classes"),
        ({1: "big", 200: "big"}, {}, 400, "no row 200"),
        ({1: " "}, {}, 400, "missing"),
        ({1: "big"}, {"person": " table"}, 422, "came with the table"),
        ({-1: "big"}, {}, 422, "answers.0.row"),
        ({1: 3}, {}, 422, "answers.0.label"),
        ({1: "big"}, {"person": " "}, 422, "person"),
        ({1: "big"}, {"reveiw": True}, 422, "reveiw"),
        ({1: "big"}, {"project": "other"}, 409, "another project"),
    ],
)
def test_a_bad_change_is_refused_whole(api, labels, more, status, cause):
    response = api.label(labels, **more)
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert stored(api) == []


@pytest.mark.parametrize("body", [b"{", b"\xff", b'{"person": "\\ud800", "n": 1}', b'{"person": "a", "n": NaN}'])
def test_broken_json_is_the_senders_fault(api, body):
    assert api.post("hand", content=body, headers={"Content-Type": "application/json"}).status_code in (400, 422)


@pytest.mark.parametrize("fault", [sqlite3.OperationalError("database or disk is full"), ProjectError("read-only")])
def test_a_failing_disk_tells_the_sender_to_keep_the_labels(api, monkeypatch, fault):
    def fail(*_, **__):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(log, "append", fail)
        assert api.label({1: "big"}, key="one").status_code == 503
    assert api.label({1: "big"}, key="one").json()["repeated"] is False


@pytest.mark.parametrize(
    ("options", "typed", "meant"),
    [
        ({"classes": [True, False]}, ["true", "false"], [True, False]),
        ({"classes": ["01", "1"]}, ["01", "1"], ["01", "1"]),
        ({}, ["3", "10"], [3, 10]),
        ({}, ["1.1", "1.10", "10", "$10"], ["1.1", "1.10", "10", "$10"]),
        ({}, ["1.0", "TRUE", "'=x", "NA", "None"], ["1.0", "TRUE", "'=x", "NA", "None"]),
        ({"task": "regression"}, ["1.5", "-2e3"], [1.5, -2000.0]),
    ],
)
def test_labels_travel_as_text_and_are_stored_as_what_they_mean(api_of, sizes, options, typed, meant):
    api = api_of(sizes, id_column="code", **options)
    for row, text in enumerate(typed):
        assert api.label({row: text}).status_code == 200
    assert repr(stored(api)) == repr(meant)


def test_a_number_with_a_comma_is_not_guessed_at(api_of, sizes):
    api = api_of(sizes, id_column="code", task="regression")
    assert api.label({0: "1,234"}).status_code == 400
    assert not stored(api)


def test_the_guess_follows_the_labels_and_names_the_column_that_decides(api):
    assert api.get("rows/199/guess").status_code == 409
    api.label(TRUTH)
    guess = api.until(bool, "rows/199/guess")
    project = qf.Project.open(api.site.folder)
    assert (guess["label"], guess["reasons"][0]["column"]) == ("big", "size")
    assert guess["chances"][0]["chance"] == pytest.approx(project.predict_proba()[199, 1])
    assert api.ok("columns")["order"] == [2, 1, 0]
    assert api.get("rows/200/guess").status_code == 404


def test_a_guess_of_regression_is_a_number(api_of, sizes):
    api = api_of(sizes.with_columns(kind=pl.col("size") * 2.0), task="regression", id_column="code")
    assert float(api.until(bool, "rows/150/guess")["label"]) == pytest.approx(300, abs=20)


def test_a_users_own_estimator_guesses_too(api_of, sizes):
    api = api_of(sizes, id_column="code", run_model=DecisionTreeClassifier(random_state=0))
    api.label(TRUTH)
    chances = [{"name": "big", "chance": 1}, {"name": "small", "chance": 0}]
    assert api.until(bool, "rows/199/guess") == {"label": "big", "chances": chances, "reasons": []}


def test_there_is_no_guess_for_a_row_that_is_labelled_blind(api):
    api.label(TRUTH)
    api.until(bool, "rows/199/guess")
    api.set_team(audit_share=1.0)
    (audited,) = api.hand("bob", 1)
    _, (doubled,) = hand_out_again(Workspace(api.site.folder), 1, "bob", 0)
    assert audited["audit"]
    for row, cause in ((audited["row"], "measures the model"), (doubled, "second opinion")):
        refusal = api.get(f"rows/{row}/guess")
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (409, True)


def test_the_page_follows_what_commands_change(api):
    before, project = api.ok("project"), qf.Project.open(api.site.folder)
    project.add(pl.DataFrame({"code": ["new"], "colour": ["red"], "size": [7.5]}))
    project.teach(ids=["new"], labels=["small"], person="bob")
    after = api.ok("project")
    assert (after["rows"], after["labelled"], after["people"], after["key"]) == (201, 1, ["bob"], before["key"])
    assert after["layout"] > before["layout"]
    assert api.ok("rows/200")["id"] == "new"


def test_tags_are_sent_and_shown_as_one_text(api_of, sizes):
    api = api_of(sizes, task="tags", id_column="code")
    assert api.label({0: "small;odd", 1: "Odd; small", 2: "none", 150: "big", 160: "big;odd"}).is_success
    assert api.label({3: "none;big"}).is_client_error
    assert stored(api) == [["odd", "small"], ["odd", "small"], [], ["big"], ["big", "odd"]]
    project = api.ok("project")
    assert (project["task"], [each["count"] for each in project["classes"]]) == ("tags", [2, 3, 2])
    assert api.ok("history", viewer="ann", label="odd")["total"] == 3
    assert len(api.hand("ann", 2)) == 2
    guess = api.until(bool, "rows/5/guess")
    assert set(guess["label"].split(";")) <= {"big", "odd", "small", "none"}
    assert sum(each["chance"] for each in guess["chances"]) != pytest.approx(1)
