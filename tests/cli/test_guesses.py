"""A model's output, changed as users change it, is never taken for people's labels."""

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.table.writing import write_table

pytestmark = pytest.mark.filterwarnings("default::queryforest.errors.QueryForestWarning")

RANDOM = np.random.default_rng(0)
TABLE = pl.DataFrame({"id": [f"r{row}" for row in range(200)], "x": RANDOM.normal(size=200).round(3)})
AMOUNT = TABLE["x"].to_numpy() + RANDOM.normal(size=200)
CLASS = np.where(AMOUNT > 0, "yes", "no")


def make(truth, table=TABLE, model="forest", **options):
    """40 training rows, 30 audit rows with a label and 10 without."""
    table.write_csv("data.csv")
    job = qf.Project.create("job", "data.csv", "y", id_column="id", model=model, random_state=0, **options)
    job.teach(rows=range(40), labels=truth[:40])
    audit = job.audit(40).rows[:30]
    job.teach(rows=audit, labels=truth[audit])
    return job


def answers(job):
    return job.history().filter(source="person").rows(), job.status()["pending"]


def guesses(job):
    return job.history().filter(source="model")


def change(name, to, how=lambda frame: frame):
    write_table(how(pl.read_csv(name)[20:].reverse()), to)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("command", ["predict job", "predict m.qf data.csv"])
@pytest.mark.parametrize(("truth", "task"), [(CLASS, "classification"), (AMOUNT.round(4), "regression")])
def test_changed_predictions_are_kept_as_the_models(run, truth, task, command, ending):
    job = make(truth, model="auto", task=task)
    job.save_model("m.qf")
    run(f"{command} -o p.csv")
    job.teach(rows=[0], labels=truth[1:2])  # The model is no longer the one that predicted.
    before = answers(job)
    change("p.csv", f"mine.{ending}", lambda frame: frame.drop("p_no", strict=False))
    for flags in ("", "--again"):
        status, shown, told = run(f"teach job mine.{ending} {flags}")
        assert (status, answers(job), len(guesses(job))) == (0, before, 180)
        assert "180 rows" in shown
        assert "--checked" in told


def test_taught_guesses_with_notes_are_not_written_over(run):
    make(CLASS)
    run("predict job -o p.csv")
    change("p.csv", "p.csv", lambda frame: frame.with_columns(note=pl.lit("seen")))
    run("teach job p.csv")
    status, _, told = run("predict job -o p.csv")
    assert (status, "p.csv exists" in told) == (1, True)


@pytest.mark.parametrize("truth", [AMOUNT, AMOUNT.round(1)])
def test_numbers_whose_digits_do_not_tell_are_compared_with_the_models(run, truth):
    job = make(truth, task="regression")
    run("predict job -o p.csv")
    change("p.csv", "mine.xlsx")
    assert "the numbers that the model predicts" in run("teach job mine.xlsx")[2]
    TABLE.select("id", y=AMOUNT.round(4)).write_csv("lab.csv")
    run("teach job lab.csv")
    assert (job.status()["labelled"], len(guesses(job))) == (160, 180)


@pytest.mark.parametrize("table", [TABLE, TABLE.with_columns(source=pl.lit("model"))])
def test_a_whole_table_is_told_apart_line_by_line(run, table):
    job = make(CLASS, table)
    job.export("all.csv", all=True, cells=True)
    whole, source = pl.read_csv("all.csv"), "source_" if "source" in table else "source"
    row = whole[source].to_list().index("model")
    whole[row, source] = "Person"
    write_table(whole.reverse(), "mine.xlsx")
    assert "1 new label" in run("teach job mine.xlsx")[1]
    assert len(guesses(job)) == 129
    assert job.status()["labelled"] + job.status()["audited"] == 71


def test_a_batch_is_a_persons_whatever_the_tables_columns_are_called(run):
    job = make(CLASS, TABLE.with_columns(source=pl.lit("model"), confidence=0.5, p_yes=0.5, p_no=0.5))
    job.write_batch("b.csv", 5)
    pl.read_csv("b.csv").with_columns(y=pl.lit("yes")).write_csv("b.csv")
    assert "5 new labels" in run("teach job b.csv")[1]


def test_the_user_can_say_whose_the_labels_are(run):
    job = make(CLASS)
    before = answers(job)
    TABLE.select("id", y=pl.lit("yes")).write_csv("other.csv")
    assert "Would keep" in run("teach job other.csv --from-model --dry-run")[1]
    assert guesses(job).is_empty()
    assert job.teach_file("other.csv", from_model=True).outcomes[0][1].guessed == 200
    assert "--from-model or --checked" in run("teach job other.csv --from-model --checked")[2]
    assert answers(job) == before
    run("predict job -o p.csv")
    run("teach job p.csv --checked")
    assert (job.status()["labelled"], job.status()["audited"]) == (160, 40)


def test_labels_beside_the_prediction_are_a_persons(run):
    job = make(CLASS)
    run("predict job -o p.csv")
    pl.read_csv("p.csv").with_columns(seen=CLASS).write_csv("mine.csv")
    run("teach job mine.csv --label-column seen")
    assert (job.status()["labelled"], len(guesses(job))) == (160, 0)


def test_changed_predictions_are_written_over_only_once_they_are_taught(run):
    make(CLASS)
    run("predict job -o p.csv")
    change("p.csv", "p.csv")
    assert run("predict job -o p.csv --force")[0] == 1
    run("teach job p.csv")
    assert [run(f"predict job -o p.csv {flag}")[0] for flag in ("", "--force")] == [1, 0]


@pytest.mark.parametrize(("command", "people"), [("export job --all", 70), ("predict job", 0)])
def test_first_labels_are_told_apart_too(run, command, people):
    make(CLASS)
    run(f"{command} -o out.csv")
    whole = pl.read_csv("out.csv").join(TABLE, "id")
    write_table(whole[:100], "first.xlsx")
    write_table(whole[100:], "more.csv")
    ignored = "--ignore confidence" if people else ""
    for line in (f"init new first.xlsx --target y --id id {ignored}", "add new more.csv"):
        status, _, told = run(line)
        assert (status, "`teach --checked`" in told) == (0, True)
    new = qf.Project.open("new")
    assert (new.status()["labelled"], len(guesses(new))) == (people, 200 - people)
    assert list(new.schema.input_columns) == ["x"]


def test_true_labels_beside_some_models_scores_stay_labels(run):
    chance = 1 / (1 + np.exp(-TABLE["x"].to_numpy()))
    table = TABLE.with_columns(y=CLASS, p_no=1 - chance, p_yes=chance, source=np.resize(["model", "shop"], 200))
    job = qf.Project.create("job", table, "y", id_column="id")
    assert job.status()["labelled"] == 200
    assert {"p_yes", "source"} <= set(job.schema.input_columns)


def test_peoples_labels_that_only_resemble_a_models_stay_labels(run):
    job = make(AMOUNT.round(1), task="regression")
    rows = job.query(10).rows
    TABLE.select("id", y=AMOUNT)[rows].write_csv("measured.csv")
    assert "10 new labels" in run("teach job measured.csv")[1]
    some = pl.Series("y", [*CLASS[:10], *[None] * 190])
    scored = TABLE.with_columns(some, p_no=1.0 * (CLASS == "no"), p_yes=1.0 * (CLASS == "yes"))
    rated = TABLE.with_columns(some, source=np.resize(["model", "shop"], 200), confidence=np.resize([1, 3, 5], 200))
    for name, table in {"scored": scored, "rated": rated}.items():
        assert qf.Project.create(name, table, "y", id_column="id").status()["labelled"] == 10


def test_intervals_and_a_whole_table_beside_a_source_of_its_own_are_the_models(run):
    job = make(AMOUNT, TABLE.with_columns(source=np.resize(["web", "shop"], 200)), task="regression")
    run("predict job -o p.csv --interval 0.9")
    run("export job --all -o all.csv")
    job.teach(rows=[0], labels=[9.5])
    before = answers(job)
    for name in ("p.csv", "all.csv"):
        change(name, "mine.csv")
        assert (run("teach job mine.csv")[0], job.status()["labelled"]) == (0, 40)
    assert answers(job)[1] == before[1]


@pytest.mark.parametrize(
    "command", ["predict job --confidence", "predict m.qf data.csv --confidence", "export job --all"]
)
def test_the_models_confidences_are_known_and_a_persons_are_not_taken_for_them(run, command):
    job = make(CLASS)
    if "m.qf" in command:
        job.save_model("m.qf")
    run(f"{command} -o p.csv")
    job.teach(rows=[0], labels=["no" if CLASS[0] == "yes" else "yes"])
    before = answers(job)
    change("p.csv", "mine.xlsx", lambda frame: frame.select("id", "y", "confidence"))
    told = run("teach job mine.xlsx")[2]
    assert ("the model's confidences" in told, "is not the one" in told, answers(job)) == (True, False, before)
    TABLE.select("id", y=CLASS, confidence=np.resize([0.8, 0.9, 1], 200)).write_csv("lab.csv")
    run("teach job lab.csv")
    assert job.status()["labelled"] == 160


@pytest.mark.parametrize("command", ["predict job", "predict job data.csv", "export job --all"])
def test_an_older_models_numbers_are_known_among_labels_of_many_digits(run, command):
    job = make(AMOUNT, task="regression")
    run(f"{command} -o p.csv")
    job.teach(rows=[0], labels=[9.5])
    run("predict job -o newer.csv")
    before = answers(job)
    change("p.csv", "mine.csv", lambda frame: frame.select("id", pl.col("y").round_sig_figs(9)))
    assert "the numbers that the model predicts" in run("teach job mine.csv")[2]
    assert answers(job) == before


def test_measurements_of_many_digits_are_labels_though_nobody_asked_for_them(run):
    job = make(AMOUNT.round(1), task="regression")
    run("predict job -o p.csv")
    TABLE.select("id", y=AMOUNT)[40:].write_csv("measured.csv")
    run("teach job measured.csv")
    assert (job.status()["labelled"], len(guesses(job))) == (160, 0)


@pytest.mark.parametrize(("truth", "task"), [(CLASS, "classification"), (AMOUNT, "regression")])
def test_a_corrected_guess_is_named_with_the_way_to_save_it(run, truth, task):
    job = make(truth, task=task)
    job.export("all.csv", all=True)
    whole = pl.read_csv("all.csv")
    row = whole["source"].to_list().index("model")
    whole[row, "y"] = {"yes": "no", "no": "yes"}.get(whole[row, "y"], 7.5)
    whole.write_csv("mine.csv")
    told = " ".join(run("teach job mine.csv")[2].split())
    assert "On 1 line of mine.csv" in told
    assert f"gave: r{row}. " in told
    assert 'write "person" in the column "source"' in told
    whole[row, "source"] = "person"
    whole.write_csv("mine.csv")
    _, shown, told = run("teach job mine.csv")
    assert ("1 new label" in shown, "is not the one" in told) == (True, False)


def test_a_table_is_a_models_only_if_every_label_follows_real_probabilities(run):
    chance = 1 / (1 + np.exp(-AMOUNT))
    scored = TABLE.with_columns(y=CLASS, p_no=1 - chance, p_yes=chance)
    scored.write_csv("scored.csv")
    told = run("init scored scored.csv --target y --id id")[2]
    assert ("200 labels in scored.csv came from a model" in told, "has no labels" in told) == (True, False)
    spelt = scored.with_columns(pl.col("p_no", "p_yes").round())
    scored[int(chance.argmax()), "y"] = "no"
    for name, table in {"spelt": spelt, "nearly": scored}.items():
        assert qf.Project.create(name, table, "y", id_column="id").status()["labelled"] == 200


def test_labels_that_went_out_in_a_whole_table_can_be_undone_and_taught_again(run):
    job = make(AMOUNT, task="regression")
    TABLE.select("id", y=AMOUNT)[40:].write_csv("measured.csv")
    job.teach_file("measured.csv")
    job.export("all.csv", all=True)
    job.undo()
    job.teach_file("measured.csv", again=True)
    assert (job.status()["labelled"], len(guesses(job))) == (160, 0)
