"""Tasks and configs are checked by Label Studio's SDK, which also builds the annotations and the JSON-MIN exports."""

import json
import re
from itertools import count
from pathlib import Path

import polars as pl
import pytest
from label_studio_sdk.converter import Converter
from label_studio_sdk.label_interface import LabelInterface
from scipy import sparse

import queryforest as qf
from queryforest.integrations import label_studio

AWKWARD = ["$cells", 'say "a" & <b>', "https://example.org/?a=1&b=$2", "two\nlines", "café"]
NUMBERS = count(1)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:label_studio_sdk")


def make(folder, **settings):
    table = pl.DataFrame(
        {
            "id": [f"{row:03}" for row in range(40)],
            "data": [row * 1.5 for row in range(40)],
            "$x <y>": [AWKWARD[row % 5] for row in range(40)],
        }
    )
    settings = {"classes": ["no", "yes"], "strategy": "random", "id_column": "id", "random_state": 0} | settings
    return qf.Project.create(folder, table, settings.pop("target", "label"), **settings)


@pytest.fixture
def job(tmp_path):
    return make(tmp_path / "job")


@pytest.fixture
def run(run):
    def in_one_line(command):
        status, out, err = run(command)
        return status, " ".join((out + err).split())

    return in_one_line


def annotation(project, label=None, by=1, **controls):
    """Without a label or another control, the annotator pressed Skip."""
    interface, number = LabelInterface(label_studio.config(project)), next(NUMBERS)
    given = controls | ({} if label is None else {"label": label})
    result = [
        interface.get_control(name).label(value if isinstance(value, int | float) else [value])._dict()
        for name, value in given.items()
    ]
    time = f"2026-01-01T00:00:00.{number:06}Z"
    made = {"id": number, "completed_by": by, "result": result, "was_cancelled": not result, "created_at": time}
    assert not result or interface.validate_annotation(made)
    return made


def exported(tasks, *annotations):
    padded = [*annotations, *[[]] * (len(tasks) - len(annotations))]
    return [{"id": at, "annotations": own, **task} for at, (task, own) in enumerate(zip(tasks, padded, strict=True), 1)]


def saved(project, export, folder, form="json"):
    (path := folder / "export.json").write_text(json.dumps(export))
    if form == "json":
        return path
    converter = Converter(label_studio.config(project), None, download_resources=False)
    getattr(converter, f"convert_to_{form}")(
        str(path), str(folder / form), is_dir=False, **({"sep": ","} if form == "csv" else {})
    )
    return next((folder / form).iterdir())


def labels(project):
    rows, given = project.labelled()
    return dict(zip(rows["id"], given.tolist(), strict=True))


@pytest.mark.parametrize("form", ["json", "json_min"])
@pytest.mark.parametrize(
    ("settings", "answers"),
    [
        ({"classes": AWKWARD, "target": "$price <in> \x07"}, AWKWARD),
        ({"classes": list(range(30))}, [29, 0, 7]),
        ({"classes": [False, True]}, [True, False]),
        ({"classes": ["skip", "keep"]}, ["skip", "keep"]),
        ({"classes": None, "task": "regression"}, [0, -1.234, 1e-7, 12345678.5]),
    ],
)
def test_a_batch_goes_out_and_comes_back(tmp_path, settings, answers, form):
    project = make(tmp_path / "job", **settings)
    batch = project.query(6)
    tasks, interface = label_studio.tasks(project, batch), LabelInterface(label_studio.config(project))
    interface.validate()
    assert all(interface.validate_task(task) for task in tasks)
    assert list(interface.extract_data_types()) == ["cells"]
    assert [task["data"]["cells"].splitlines()[0] for task in tasks] == [f"id: {id}" for id in batch.ids]
    offered = dict(zip(settings["classes"] or [], interface.get_control("label").labels or [], strict=True))
    export = exported(tasks, *([annotation(project, offered.get(each, each))] for each in answers))
    taught = label_studio.teach(project, saved(project, export, tmp_path, form))
    assert labels(project) == dict(zip(batch.ids, answers, strict=False))
    assert taught.unanswered == project.status()["pending"] == 6 - len(answers)


def test_an_export_of_the_real_server_is_taught(tmp_path):
    """Made in Label Studio's editor: two tasks submitted, one skipped and one left. The cells are cut out."""
    project = qf.Project.create(tmp_path / "job", pl.DataFrame({"x": [1, 2] * 150}), classes=["good", "$bad <x>"])
    taught = label_studio.teach(project, Path(__file__).parents[1] / "fixtures/label-studio-1.23.json", by_id=True)
    history = project.history().select("row", "label", "note").rows()
    assert history == [(142, "good", None), (157, "$bad <x>", "odd café"), (271, None, None)]
    assert (taught.unanswered, project.status()["skipped"]) == (1, 1)


def test_a_task_shows_the_cells_in_the_tables_order(tmp_path):
    columns = {"z": [2**60 + 1, 0], "text": ["<b>$a</b>\nz: 2", "b"], "gap": [None, 1], "version": ["2.0", "b"]}
    table = pl.DataFrame(columns | {"vector": [[0.5] * 40, [1.0] * 40]})
    project = qf.Project.create(tmp_path / "job", table, strategy="random")
    (task,) = label_studio.tasks(project, project.query(1, exclude=[1]))
    assert task["data"]["cells"].splitlines() == [
        "row: 0",
        "z: 1152921504606846977",
        "text: <b>$a</b>",
        "\xa0\xa0\xa0\xa0z: 2",
        "gap: ",
        "version: 2.0",
        "vector: [0.5, 0.5, 0.5, ... 40 numbers]",
    ]


def test_the_only_variable_in_a_config_is_the_cells(tmp_path):
    project = make(tmp_path / "job", classes=[*AWKWARD, "bell\x07"], target="$cells")
    values = LabelInterface(label_studio.config(project))._tree.xpath("//@value")
    assert [value for value in values if re.search(r"^\$|\$\w", value)] == ["$cells"]
    batch = project.query(1)
    label_studio.teach(project, exported(label_studio.tasks(project, batch), [annotation(project, "bell\ufffd")]))
    assert list(labels(project).values()) == ["bell\x07"]


def test_classes_can_be_typed_unless_they_are_fixed(tmp_path):
    project = make(tmp_path / "job", classes=None)
    tasks = label_studio.tasks(project, project.query(3))
    first = [annotation(project, new_class="fraud", note="odd sum")]
    label_studio.teach(project, exported(tasks, first))
    assert project.history().select("label", "note").rows() == [("fraud", "odd sum")]
    with pytest.raises(qf.QueryForestError, match=r'task 2: "fruad" looks like a slip'):
        label_studio.teach(project, exported(tasks, first, [annotation(project, new_class="fruad")]))
    with pytest.raises(qf.QueryForestError, match=r'task 2: it has both "fraud" and "fine"'):
        label_studio.teach(project, exported(tasks, first, [annotation(project, "fraud", new_class="fine")]))


def test_annotators_are_people_and_a_second_teach_adds_nothing(job, tmp_path):
    batch = job.query(5)
    export = exported(
        label_studio.tasks(job, batch),
        [annotation(job, "no", by=1), annotation(job, "yes", by=2)],
        [annotation(job, "no", by=2), annotation(job, "yes", by=1)],
        [annotation(job, "no", by=1) | {"ground_truth": True}, annotation(job, "yes", by=2)],
        [annotation(job, "no", by=1), annotation(job, by=2)],
        [annotation(job, by={"id": 3, "email": "third@example.org"})],
    )
    label_studio.teach(job, export, dry_run=True)
    assert not len(job.history())
    assert label_studio.teach(job, export).disputed == 3
    assert labels(job) == dict(zip(batch.ids, ["yes", "yes", "no", "no"], strict=False))
    assert (job.status()["skipped"], job.status()["pending"]) == (1, 0)
    history = job.history()
    assert set(history["labelled_by"]) == {"Label Studio user 1", "Label Studio user 2", "third@example.org"}
    assert label_studio.teach(job, export).repeated == 9
    del export[2]  # JSON-MIN does not mark ground truth.
    assert not label_studio.teach(job, saved(job, export, tmp_path, "json_min")).outcomes
    assert job.history().equals(history)
    with pytest.raises(qf.QueryForestError, match="3 annotators"):
        label_studio.teach(job, export, person="one")


def test_a_later_export_brings_edits_and_keeps_corrections(job):
    batch = job.query(3)
    tasks = label_studio.tasks(job, batch)
    first, second = annotation(job, "no"), annotation(job, "no") | {"ground_truth": True}
    label_studio.teach(job, exported(tasks, [first], [second]))
    job.teach(ids=batch.ids[:1], labels=["yes"])
    label_studio.teach(job, exported(tasks, [first], [second, annotation(job, "yes", by=2)], [annotation(job, "no")]))
    assert labels(job) == dict(zip(batch.ids, ["yes", "no", "no"], strict=True))
    edited = exported(tasks, [first], [annotation(job, "yes") | {"id": second["id"]}])
    label_studio.teach(job, edited)
    assert labels(job)[batch.ids[1]] == "yes"
    job.undo()
    assert labels(job)[batch.ids[1]] == "no"
    label_studio.teach(job, edited)
    assert labels(job)[batch.ids[1]] == "yes"


@pytest.mark.parametrize("number", [str, float])
def test_an_export_whose_numbers_changed_type_is_the_same_export(job, number):
    export = exported(label_studio.tasks(job, job.query(2)), [annotation(job, "no")], [annotation(job)])
    label_studio.teach(job, json.loads(json.dumps(export), parse_int=number))
    assert job.history().select("label", "labelled_by").rows() == [(x, "Label Studio user 1") for x in ("no", None)]
    assert label_studio.teach(job, export).repeated == 2


def test_a_sparse_row_goes_out_as_its_filled_cells(run, tmp_path):
    matrix = sparse.csr_array(([1.5, 2.0], ([0, 1], [3, 4999])))
    project = qf.Project.create(tmp_path / "job", matrix, classes=["no", "yes"])
    tasks = sorted(label_studio.tasks(project, project.query(2)), key=lambda task: task["data"]["cells"])
    assert [task["data"]["cells"] for task in tasks] == ["row: 0\ncells: x3=1.5", "row: 1\ncells: x4999=2"]
    assert label_studio.teach(project, exported(tasks, [annotation(project, "yes")])).unanswered == 1
    assert run("query job --again 1 -o tasks.json --show x4999 --show cells")[0] == 0
    assert json.loads((tmp_path / "tasks.json").read_text())[0]["data"]["cells"] == "row: 1\nx4999: 2\ncells: x4999=2"


def test_tasks_of_another_project_are_refused(job, tmp_path):
    twin = make(tmp_path / "twin")
    theirs = exported(label_studio.tasks(twin, batch := twin.query(1)), [annotation(twin, "yes")])
    ours = exported(label_studio.tasks(job, job.query(2)), [], [annotation(job, "no")])
    with pytest.raises(qf.QueryForestError, match=r"1 of the 3 tasks .* belong to another project"):
        label_studio.teach(job, ours + theirs)
    assert not labels(job)
    (file := tmp_path / "theirs.json").write_text(json.dumps(theirs))
    for teach, argument in ((job.teach_file, "ignore_cells"), (lambda path: label_studio.teach(job, path), "by_id")):
        with pytest.raises(qf.QueryForestError, match=f"{argument}=True takes them"):
            teach(file)
    assert label_studio.teach(job, ours + theirs, skip_unknown=True).left_out == 1
    assert list(labels(job).values()) == ["no"]
    label_studio.teach(job, theirs, by_id=True)
    assert labels(job)[batch.ids[0]] == "yes"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'[{"annotations": [], "data": {"text": "a"}}]', "not written by queryforest"),
        (b'[{"annotations": [{"res', "cut short"),
        (b'[{"annotations": [3], "data": {}}]', "Item 1 of export.json is not a task"),
        (b'[{"annotations": [], "data": {"text": "caf\xe9"}}]', "not in UTF-8"),
    ],
)
def test_a_bad_export_is_named(job, run, tmp_path, content, message):
    (tmp_path / "export.json").write_bytes(content)
    status, said = run("teach job export.json")
    assert status
    assert message in said


@pytest.mark.parametrize(("command", "counted"), [("query", "labelled"), ("audit", "audited")])
def test_the_commands_write_tasks_and_teach_the_export(job, run, tmp_path, command, counted):
    assert run(f"{command} job -n 4 -o tasks.json --show data")[0] == 0
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    assert (tmp_path / "tasks.xml").read_text("utf-8") == label_studio.config(job)
    assert tasks == label_studio.tasks(job, job.pending(), show=["data"])
    assert "no labels and no skips" in run("teach job tasks.json")[1]
    export = exported(tasks, [annotation(job, "no")], [annotation(job, "yes")], [annotation(job)])
    # The CSV export's "id" is the number of the task.
    assert "as JSON" in run(f"teach job {saved(job, export, tmp_path, 'csv')}")[1]
    assert "by checker: 2 new labels, 1 skipped" in run("teach job export.json --by checker")[1]
    assert "No change" in run("teach job export.json")[1]
    assert "in Label Studio, and hand its export back: queryforest teach job EXPORT.json" in run("status job")[1]
    assert (job.status()[counted], job.status()["pending"]) == (2, 1)


def test_an_edited_config_is_not_written_over(job, run, tmp_path):
    assert run("query job -n 2 -o tasks.json")[0] == run("query job -n 2 -o tasks.json")[0] == 0
    (tmp_path / "tasks.xml").write_text("<View>mine</View>")
    assert "tasks.xml exists" in run("query job -n 2 -o tasks.json")[1]
    assert job.status()["pending"] == 4


def test_an_export_can_be_declared_a_models(job, tmp_path):
    export = exported(label_studio.tasks(job, job.query(2)), [annotation(job, "yes")])
    job.teach_file(saved(job, export, tmp_path), from_model=True)
    assert (job.history()["source"].to_list(), job.status()["pending"]) == (["model"], 2)


@pytest.mark.parametrize("form", ["json", "json_min"])
def test_tags_go_out_as_a_multiple_choice_and_come_back(tmp_path, form):
    job = make(tmp_path / "tags", task="tags", classes=None)
    job.teach(rows=[0], labels=[["a", "$b"]])
    assert 'choice="multiple"' in label_studio.config(job)
    batch = job.query(4)
    tasks, made = label_studio.tasks(job, batch), [annotation(job, each) for each in ("a", "none", "a")]
    made[0]["result"][0]["value"]["choices"].append("$b")
    made[2]["result"] += annotation(job, new_class="loan; card")["result"]
    label_studio.teach(job, saved(job, exported(tasks, *([each] for each in made)), tmp_path, form))
    assert [labels(job)[id] for id in batch.ids[:3]] == [["$b", "a"], [], ["a", "card", "loan"]]
    made[0]["result"][0]["value"]["choices"].append("none")
    with pytest.raises(qf.QueryForestError, match='both "none" and "a"'):
        label_studio.teach(job, exported(tasks, made[:1]))
