import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from typer.testing import CliRunner

import queryforest as qf
from queryforest.cli import app
from queryforest.errors import ProjectError
from queryforest.project import changes, starting_over
from queryforest.web import change_line


def save(api, form, shown=None, key=None, **values):
    shown = shown or api.ok("settings")[form]
    filled = {"values": shown["values"] | values, "version": shown["version"], "key": key}
    return api.put(f"settings/{form}", json=filled)


def lines(*triples):
    return [dict(zip(("was", "name", "description"), each, strict=True)) for each in triples]


def opened(api):
    return qf.Project.open(api.site.folder)


def start_over(api):
    return api.post("start-over", json={"project": api.ok("project")["key"]})


def test_a_hint_is_kept_once_and_only_the_one_that_was_seen_is_dropped(api):
    assert api.ok("hints", {"condition": "size > 100", "label": "BIG"}) == {"done": True, "number": 1, "notes": []}
    assert api.ok("hints", {"condition": "size>100", "label": "big"})["number"] == 1
    assert "No row meets" in api.ok("hints", {"condition": "size > 900", "label": "big"})["notes"][0]
    assert api.post("hints", json={"condition": "sise > 1", "label": "big"}).status_code == 400
    assert [(each["label"], each["rows"]) for each in api.ok("hints")] == [("big", 100), ("big", 0)]
    api.ok("hints/drop", {"number": 2, "condition": "size > 900"})
    api.ok("hints", {"condition": "size < 50", "label": "small"})
    assert api.post("hints/drop", json={"number": 2, "condition": "size > 900"}).status_code == 409
    assert [each["condition"] for each in opened(api).hints()] == ["size > 100", "size < 50"]


def test_classes_are_added_renamed_described_and_merged(api):
    api.label({0: "small", 150: "big"})
    assert save(api, "aim", strategy="rare", wanted="big").is_success
    new = lines(("small", "small", "Tiny"), ("big", "large", "Huge"), (None, "odd", ""))
    assert save(api, "classes", lines=new).is_success
    assert opened(api).status()["classes"] == {"small": 1, "large": 1, "odd": 0}
    assert api.ok("settings")["aim"]["values"]["wanted"] == "large"
    assert api.ok("guidelines")["descriptions"] == [["small", "Tiny"], ["large", "Huge"]]

    assert save(api, "classes", lines=lines(("large", "large", ""), ("odd", "odd", ""))).status_code == 400
    merged = lines(("small", "LARGE", "Tiny"), ("large", "large", "Huge"), ("odd", "odd", ""))
    assert save(api, "classes", lines=merged).is_success
    assert opened(api).status()["classes"] == {"large": 2, "odd": 0}
    assert opened(api).settings()["descriptions"] == {"large": "Huge"}


def test_a_new_class_of_an_open_list_is_never_dropped_and_numbers_stay_numbers(api_of, sizes):
    api = api_of(sizes, id_column="code")
    opened(api).teach(rows=[0, 1], labels=[1, 2])
    old = ("1", "1", ""), ("2", "5", "")
    assert "Describe the new class" in save(api, "classes", lines=lines(*old, (None, "3", ""))).json()["detail"]
    assert save(api, "classes", lines=lines(*old, (None, "3", "Three"))).is_success
    assert opened(api).classes_.tolist() == [1, 3, 5]
    assert save(api, "classes", fixed=True).is_success
    assert opened(api).settings()["classes"] == [1, 3, 5]


def test_a_form_is_refused_only_if_its_own_settings_have_changed(api):
    seen = api.ok("settings")
    opened(api).configure(guidelines="Theirs")
    assert save(api, "guidelines", seen["guidelines"], text="Mine").status_code == 409
    assert save(api, "aim", seen["aim"], measure="accuracy", level=0.9).is_success
    assert [opened(api).settings()[name] for name in ("guidelines", "goal")] == ["Theirs", {"accuracy": 0.9}]


def test_a_browser_cannot_name_a_text_model(api, tmp_path):
    assert [save(api, "text", model=name).status_code for name in (str(tmp_path), "some/model", "none")] == [
        422,
        422,
        200,
    ]


def test_roles_change_while_rows_are_held_and_the_next_rows_follow_the_settings(api):
    api.hand("ann", 3)
    assert save(api, "columns", id_column=None, group_column="colour", ignore=["code"]).is_success
    assert save(api, "columns", id_column="code", group_column=None, ignore=["colour"]).is_success
    assert opened(api).schema.input_columns == ["size"]
    api.ok("hints", {"condition": "size > 180", "label": "big"})
    assert save(api, "aim", strategy="rare", wanted="big").is_success
    assert sum(each["row"] >= 180 for each in api.ok("hand", {"person": "bo", "n": 6})["rows"]) >= 3


def test_a_long_change_answers_early_runs_once_and_lets_people_label(api, monkeypatch):
    go, runs, real = threading.Event(), [], changes._configure
    monkeypatch.setattr(changes, "_configure", lambda *given: (runs.append(go.wait(60)), real(*given)))
    monkeypatch.setattr(change_line, "_PATIENCE", 0.05)
    shown = api.ok("settings")["guidelines"]
    assert not save(api, "guidelines", shown, "k", text="Slow").json()["done"]
    api.until(lambda now: now["changing"], "settings")
    assert start_over(api).status_code == 409
    assert api.label({api.hand("ann", 1)[0]["row"]: "big"}).is_success
    go.set()
    while not save(api, "guidelines", shown, "k", text="Slow").json()["done"]:
        pass
    assert (runs, api.ok("guidelines")["text"]) == ([True], "Slow")


def test_each_browser_adds_its_own_file(api):
    for token, rows in (("a", "0199;red;1,5;\nA;red;2,5;big\n"), ("b", "B;blue;3,5;\n")):
        sent = api.put(f"more/file?upload={token}&name=more.csv", content=f"code;colour;size;kind\n{rows}")
        assert sent.status_code == 204
    added = api.ok("more/rows", {"upload": "a", "decimal": ","})
    assert (added["number"], len(added["notes"])) == (1, 2)
    assert opened(api).labelled()[0].select("code", "size").rows() == [("A", 2.5)]
    assert api.post("more/rows", json={"upload": "a"}).status_code == 409


def test_a_project_without_answers_is_started_over_and_its_old_openers_write_nothing(api, sizes):
    api.hand("ann", 3)
    old = opened(api)
    assert api.post("start-over", json={"project": "another"}).status_code == 409
    assert start_over(api).status_code == 204
    assert api.ok("project") == {"ready": False}
    api.put("start/file?name=new.csv", content=sizes.reverse().write_csv())
    assert api.ok("start/project", {"target": "other"})["target"] == "other"
    with pytest.raises(ProjectError, match="another project"):
        old.teach(rows=[0], labels=["big"])


@pytest.mark.parametrize(
    "work",
    [
        lambda project: (project.skip(rows=[0]), project.undo()),
        lambda project: project.write_batch(project.path.parent / "batch.csv", 2),
        lambda project: (project.path / "notes.txt").write_text("mine"),
    ],
)
def test_a_project_with_anyones_work_stays(api, work):
    work(opened(api))
    assert "cannot be started over" in api.ok("settings")["must_stay"]
    assert start_over(api).status_code == 409
    assert opened(api).status()["rows"] == 200


def test_an_answer_that_waits_behind_a_start_over_is_refused(api, monkeypatch):
    other, real, teaching = opened(api), starting_over.hindrance, []
    with ThreadPoolExecutor(1) as thread:

        def hindrance(*given):
            teaching.append(thread.submit(other.teach, rows=[0], labels=["big"]))
            threading.Event().wait(0.3)  # It has opened the database, and waits for its turn.
            return real(*given)

        monkeypatch.setattr(starting_over, "hindrance", hindrance)
        assert start_over(api).status_code == 204
    assert isinstance(teaching[0].exception(), ProjectError)


def test_guidelines_stand_in_a_workbook_as_text(api, tmp_path):
    project = opened(api)
    project.configure(guidelines="=1+1\r\n\r\nThen look twice. ", descriptions={"big": "Over 100"})
    project.write_batch(tmp_path / "batch.xlsx", 2)
    guide = pl.read_excel(tmp_path / "batch.xlsx", sheet_id=2, has_header=False)
    assert guide.to_series(1).to_list() == ["=1+1", "Then look twice.", "Over 100"]
    with pytest.raises(qf.QueryForestError, match="20,000"):
        project.configure(guidelines="x" * 20_001)


@pytest.mark.parametrize("task", ["regression", "tags"])
def test_each_form_of_another_task_is_saved_as_it_is_shown(api_of, sizes, task):
    api = api_of(sizes, task=task, id_column="code")
    api.label({0: "1", 150: "2"} if task == "regression" else {0: "a;b", 150: "none"})
    before, shown = opened(api).settings(), api.ok("settings")
    assert "auto" in shown["strategies"]
    assert "rare" not in shown["strategies"]
    for form in ("guidelines", "aim", "columns", "text", *(["classes"] if task == "tags" else [])):
        assert save(api, form).is_success, form
    assert opened(api).settings() == before


def test_the_command_sets_and_shows_guidelines(api):
    def configure(text):
        return CliRunner().invoke(app, ["configure", str(api.site.folder), "--guidelines", text]).output

    assert "guidelines\n  One [b].\n  Two.\n" in configure("One [b].\nTwo.")
    assert api.ok("guidelines")["text"] == "One [b].\nTwo."
    assert "guidelines\n" not in configure("")
