"""Estimates, doubts, advice, reasons, the report and simulations of a job with tags."""

from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

import queryforest as qf
from queryforest.errors import QueryForestError, QueryForestWarning
from queryforest.evaluation.metrics import tag_score

NAMES = ["blue", "green", "red"]
RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(700, 4))
TABLE = pl.DataFrame(NUMBERS, schema=["b", "g", "r", "noise"])
MARKS = NUMBERS[:, :3] + RANDOM.normal(0, 0.3, (700, 3)) > [0, 0.5, 1.3]
TAGS = [list(compress(NAMES, own)) for own in MARKS]
CELLS = [";".join(own) or "none" for own in TAGS]


def taught(n=150, tags=TAGS, audit=0, **design):
    learner = qf.ActiveLearner(TABLE, task="tags", random_state=0)
    if n:
        learner.teach(range(n), tags[:n])
    if audit:
        batch = learner.audit(audit, **design)
        learner.teach(batch, [tags[row] for row in batch.rows])
    return learner


def true_figures(learner, first=150):
    truth, said = MARKS[first:], np.array([[name in own for name in NAMES] for own in learner.predict()[first:]])
    figures = {"accuracy": accuracy_score(truth, said), "macro_f1": f1_score(truth, said, average="macro")}
    for figure, score in (("f1", f1_score), ("precision", precision_score), ("recall", recall_score)):
        figures[f"micro_{figure}"] = score(truth, said, average="micro")
        figures |= {f"{figure}_{name}": own for name, own in zip(NAMES, score(truth, said, average=None), strict=True)}
    return figures | {f"share_{name}": own for name, own in zip(NAMES, MARKS.mean(axis=0), strict=True)}


def test_an_audit_of_every_row_gives_the_exact_figures_of_the_predicted_tags():
    learner = taught(audit=550)
    result, truth = qf.estimate(learner), true_figures(learner)
    assert set(result) == set(truth)
    for name, value in truth.items():
        assert result[name] == pytest.approx((value,) * 3, abs=1e-6), name


@pytest.mark.parametrize("stratify", [False, "red"])
def test_the_intervals_of_a_sample_hold_the_truth(stratify):
    learner = taught(audit=200, stratify=stratify)
    result, truth = qf.estimate(learner), true_figures(learner)
    assert sum(not result[name].low <= value <= result[name].high for name, value in truth.items()) <= 2
    assert 0.02 < result["micro_f1"].high - result["micro_f1"].low < 0.12


def test_a_stratified_audit_holds_more_of_its_tag():
    favoured = taught().audit(100, stratify="red").rows
    assert MARKS[favoured, 2].sum() > 1.5 * 100 * MARKS[150:, 2].mean()


def test_a_small_audit_withholds_the_figures_and_says_what_would_help():
    result = qf.estimate(taught(audit=12))
    for name in ("micro_f1", "macro_f1", "f1_red"):
        assert "more audit rows would help" in result.withheld[name]
    assert "share_red" in result


def test_an_audit_without_a_model_gives_the_shares():
    assert set(qf.estimate(taught(0, audit=100))) == {f"share_{name}" for name in NAMES}


def test_a_job_without_any_tag_yet_is_judged():
    learner = taught(120, [[]] * 700, audit=30)
    assert not qf.estimate(learner)
    assert qf.doubtful_labels(learner) == []
    assert qf.advise(learner).verdict == "continue"


def test_tags_have_no_positive_class():
    with pytest.raises(QueryForestError, match="no positive class"):
        qf.estimate(taught(audit=30), positive="red")


def test_a_missing_and_a_stray_tag_are_doubted():
    lacking, stray = int(NUMBERS[:150, 1].argmax()), int(NUMBERS[:150, 0].argmin())
    tags = [*TAGS]
    tags[lacking], tags[stray] = [name for name in TAGS[lacking] if name != "green"], ["blue", *TAGS[stray]]
    doubts = qf.doubtful_labels(taught(tags=tags), 2)
    assert {each.row: (each.given, each.suggested) for each in doubts} == {
        row: (tags[row], TAGS[row]) for row in (lacking, stray)
    }
    assert min(each.score for each in doubts) > 0.5


def test_the_advice_is_to_stop_once_the_tags_have_settled():
    advice = qf.advise(taught(500, [list(compress(NAMES, own)) for own in NUMBERS[:, :3] > 0], audit=100))
    assert advice.verdict == "done"
    assert advice.figures["gain_low"] <= advice.figures["gain"] < 0.05


def test_the_advice_is_to_go_on_while_a_tag_is_being_learned():
    tags = [[name for name in own if name != "blue" or row >= 60] for row, own in enumerate(TAGS)]
    advice = qf.advise(taught(120, tags))
    assert advice.verdict == "continue"
    assert advice.figures["expected_gain"] > 0.1


def test_an_explanation_has_the_predicted_tags_and_the_reasons_for_one():
    learner, row = taught(), 150 + int(NUMBERS[150:, :3].min(axis=1).argmax())
    (reasons,) = qf.explain(learner, [row], of="green")
    assert reasons.prediction == learner.predict()[row]
    assert len(reasons.prediction) > 1
    assert next(iter(reasons.contributions)) == "g"
    assert all(each.label == TAGS[each.row] for each in reasons.similar)


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_the_scores_are_scikit_learns(average):
    said = NUMBERS[:, :3] > 0.4
    assert tag_score(f"{average}_f1", MARKS, said) == pytest.approx(f1_score(MARKS, said, average=average))


def test_a_simulation_scores_micro_f1_and_ends_with_macro_f1_too():
    result = qf.simulate(TABLE, TAGS, task="tags", sizes=[20, 80], repeats=1, random_state=0)
    assert (result.metric, result.classes) == ("micro F1", dict(zip(NAMES, MARKS.sum(axis=0), strict=True)))
    summary = result.summary()
    assert summary["final"].to_list() == summary["final_micro_f1"].to_list()
    assert summary["final_macro_f1"].min() > 0.6
    with pytest.raises(QueryForestError, match="needs the task classification"):
        qf.simulate(TABLE, TAGS, task="tags", metric="auc")


def test_the_command_simulates_tags_and_train_refuses_them(run):
    TABLE.with_columns(tags=pl.Series(CELLS)).write_csv("t.csv")
    code, shown, _ = run("simulate t.csv --target tags --task tags --metric macro_f1 --budget 20 --repeats 1")
    assert code == 0
    assert "Final macro F1" in shown
    assert "from one row with a tag" in shown
    code, _, said = run("train t.csv --target tags --task tags -o m.qf")
    assert code != 0
    assert "save-model" in said


def test_the_commands_and_the_report_speak_of_tags(run):
    project = qf.Project.create("job", TABLE, "tags", task="tags", random_state=0)
    project.teach(range(100), TAGS[:100])
    batch = project.audit(100)
    project.teach(batch, [TAGS[row] for row in batch.rows])
    assert run("estimate job")[1].splitlines()[2].startswith("Micro F1")
    assert "Wholly right" in run("status job")[1]
    assert "add " in run("review job -o review.csv")[1]
    assert "[" not in Path("review.csv").read_text() + run("explain job 300")[1]
    assert run("report job -o report.html")[0] == 0
    page = Path("report.html").read_text("utf-8")
    assert "Tag by tag" in page
    assert "whether a row has the tag “<bdi>blue</bdi>”" in page
    assert "frozenset" not in page


def test_a_column_that_gives_a_tag_away_is_pointed_out(run):
    table = TABLE.select("noise", refund=pl.Series([1.5 if "green" in own else None for own in TAGS]))
    labels = pl.Series([*CELLS[:200], *[None] * 500])
    table.with_columns(tags=labels).write_csv("t.csv")
    with pytest.warns(QueryForestWarning, match='"refund" all but gives the label away'):
        qf.Project.create("job", "t.csv", "tags", task="tags")


def test_a_word_that_names_its_tag_is_no_leak(recwarn):
    texts = [f"please paint house {row} in {' and '.join(own)} by day {row % 9}" for row, own in enumerate(TAGS)]
    learner = qf.ActiveLearner(pl.DataFrame({"text": texts}), task="tags", kinds={"text": "text"}, random_state=0)
    rows = [*np.flatnonzero(MARKS[:, 2])[:20], *np.flatnonzero(~MARKS[:, 2])[:80]]
    learner.teach(rows, [TAGS[row] for row in rows])
    assert not [each for each in recwarn if "gives the label away" in str(each.message)]
