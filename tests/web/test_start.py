import sqlite3
import tempfile
from contextlib import closing

import pytest

import queryforest as qf
from queryforest.web.upload import MOST_UPLOADS

TABLE = "code;zip;price;kind\n" + "".join(
    f"{row:03};{1000 + row % 3};{row},5;{['yes', 'Yes', 'no', '', 'NA'][row % 5]}\n" for row in range(30)
)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def send(api, text=TABLE, name="shop.csv", **query):
    return api.put("start/file", params={"name": name} | query, content=text.encode())


def test_a_file_is_described_corrected_and_made_a_project(api_of, scratch):
    api = api_of()
    assert api.ok("project") == {"ready": False}
    assert api.get("columns").status_code == api.post("start/describe", json={}).status_code == 409
    first = send(api).json()
    assert (first["name"], first["rows"], first["found"]["separator"]) == ("shop.csv", 30, ";")
    assert first["columns"][1]["kind"] == "numeric"
    plan = {"kinds": {"zip": "nominal"}, "target": "kind", "id_column": "code"}
    second = api.ok("start/describe", plan)
    assert [each["kind"] for each in second["columns"]] == ["identifier", "nominal", "numeric", "nominal"]
    assert [name.lower() for name in second["classes"]] == ["yes", "no"]

    made = api.ok("start/project", plan | {"classes": ["yes", "no"]})
    assert made["classes"] == [{"name": "yes", "count": 12}, {"name": "no", "count": 6}]
    assert any('"NA" counts as no label' in note for note in made["notes"])
    assert [cell["text"] for cell in api.ok("rows/7")["cells"]] == ["007", "1001", "7.5"]
    assert [each["kind"] for each in api.ok("columns")["columns"]] == ["identifier", "nominal", "numeric"]
    assert list(scratch.iterdir()) == []
    assert send(api).status_code == api.post("start/project", json=plan).status_code == 409


def test_each_upload_is_kept_under_its_token_until_it_is_the_longest_unused(api_of, scratch):
    api = api_of()
    send(api, upload="mine")
    for other in range(MOST_UPLOADS + 1):
        send(api, "a,b\n1,2\n3,4\n", upload=str(other))
        assert api.ok("start/describe", {"upload": "mine"})["rows"] == 30
    assert len(list(scratch.iterdir())) == MOST_UPLOADS
    assert "Choose the file" in api.post("start/describe", json={"upload": "0"}).json()["detail"]
    assert send(api, "a,b\n1,2\n3,4\n").json()["rows"] == 2
    assert api.ok("start/project", {"upload": "mine", "target": "kind"})["rows"] == 30
    assert list(scratch.iterdir()) == []


def test_a_target_may_be_a_new_column(api_of):
    send(api := api_of())
    assert api.ok("start/describe", {"target": "risk"})["classes"] == []
    assert api.ok("start/project", {"target": "risk", "classes": ["1", "2"]})["labelled"] == 0
    assert qf.Project.open(api.site.folder).classes_.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("target", "task", "told", "classes"),
    [
        ("knid", "classification", {"is_new": True, "near": "kind"}, []),
        ("risk", "classification", {"is_new": True, "near": None}, []),
        ("kind", "classification", {"is_new": False, "labels": 2, "problem": None}, ["no", "yes"]),
        ("topics", "tags", {"labels": 3}, ["a", "b", "c"]),
        ("dose", "regression", {"labels": 3}, []),
    ],
)
def test_what_a_target_holds_is_told_before_anything_is_made(api_of, target, task, told, classes):
    send(api := api_of(), "x,kind,topics,dose\n1,yes,a;b,5 mg\n2,no,b;c,7 mg\n3,,none,7 mg\n3,NA,,\n")
    found = api.ok("start/describe", plan := {"target": target, "task": task})
    assert (found["target"] | told, found["classes"]) == (found["target"], classes)
    assert api.ok("start/project", plan)["labelled"] == found["target"]["labels"]


def test_a_target_whose_cells_are_no_labels_says_so(api_of):
    send(api := api_of(), "x,kind\n" + "".join(f"{row % 3},{row}.5\n" for row in range(300)))
    assert "looks like a measurement" in api.ok("start/describe", {"target": "kind"})["target"]["problem"]
    assert api.ok("start/sheets") == {"names": []}


def test_a_file_that_needs_an_option_is_kept(api_of):
    refusal = send(api := api_of(), "day,n\n01/02/2024,1\n03/04/2024,2\n05/04/2024,2\n")
    assert (refusal.status_code, "shop.csv" in refusal.json()["detail"]) == (400, True)
    assert 'the field "Dates" set to "Day, month, year"' in refusal.json()["detail"]
    assert api.ok("start/describe", {"date_order": "dmy"})["columns"][0]["examples"][0] == "2024-02-01"


@pytest.mark.parametrize(
    ("slip", "cause"),
    [({"classes": ["yes", "maybe"]}, '"no"'), ({"id_column": "zip"}, "more than once"), ({"ignore": ["zap"]}, "zap")],
)
def test_a_plan_that_fails_leaves_no_project_and_can_be_mended(api_of, slip, cause):
    send(api := api_of())
    refusal = api.post("start/project", json={"target": "kind"} | slip)
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (400, True)
    assert not api.site.folder.exists()
    assert api.ok("start/project", {"target": "kind"})["rows"] == 30


@pytest.mark.parametrize("name", ["../up.csv", "..", "", "a\0b", "C:\\data\\x.csv", "é" * 900, "{outside}"])
def test_a_files_name_is_never_a_path(api_of, scratch, tmp_path, name):
    (outside := tmp_path / "outside.csv").write_text("a,b\n1,2\n")
    api = api_of()
    for _ in range(2):
        assert send(api, name=name.format(outside=outside)).json()["rows"] == 30
    (file,) = (each for each in scratch.rglob("*") if each.is_file() and each.name not in (".lock", ".claimed"))
    assert file.parent.parent == scratch
    assert outside.read_text() == "a,b\n1,2\n"
    api.site.close()
    assert list(scratch.iterdir()) == []


def test_a_project_that_init_makes_meanwhile_is_served(api_of, sizes):
    api = api_of()
    qf.Project.create(api.site.folder, sizes, "kind", id_column="code")
    assert len(api.hand("ann", 3)) == 3


def test_a_url_from_the_browser_is_only_a_name_and_no_query_is_run(api_of, tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "shop.db")) as db:
        db.execute("CREATE TABLE loans AS SELECT 1 AS x")
    api = api_of()
    assert send(api, name=f"sqlite:///{file}").json()["rows"] == 30
    refused = api.put("start/file", params={"name": "shop.db"}, content=file.read_bytes())
    assert (refused.status_code, "is a database" in refused.text) == (400, True)
    assert api.post("start/describe", json={"sql": "SELECT * FROM loans"}).status_code in (400, 422)
