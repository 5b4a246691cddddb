"""`train`, and `predict` on what it wrote."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf


@pytest.fixture
def days(run):
    """One sails in a wind above 5, unless it rains."""
    random = np.random.default_rng(0)
    wind, sky = random.integers(0, 12, 200), random.choice(["sun", "rain", "fog"], 200)
    sail = np.where((wind > 5) & (sky != "rain"), "Yes", "No")
    columns = {"day": [f"{n:04}" for n in range(200)], "wind": wind, "sky": sky, "noise": random.random(200).round(4)}
    frame = pl.DataFrame(columns | {"sail": sail})
    frame.write_csv("days.csv")
    return frame


@pytest.mark.parametrize("model", ["tree", "tree --pruning reduced_error", "forest", "boosting"])
def test_a_trained_model_is_scored_and_predicts_by_id(run, days, model):
    status, shown, _ = run(f"train days.csv --target sail --id day -o m.qf --model {model}")
    assert status == 0
    assert ("200 out-of-bag" if model == "forest" else "held-out") in shown
    assert float(re.search(r"Accuracy +(\S+)", shown)[1]) > 0.95
    assert re.search(r"Importance\n.*\n *(wind|sky) ", shown)
    days.select("sky", "noise", "day", "wind").reverse().write_csv("new.csv", separator=";")
    assert run("predict m.qf new.csv -o out.csv")[0] == 0
    out = pl.read_csv("out.csv", schema_overrides={"day": pl.String})
    assert out.columns == ["day", "sail", "p_No", "p_Yes"]
    assert out.select("day", "sail").equals(days.select("day", "sail").reverse())
    np.testing.assert_allclose(out.select("p_No", "p_Yes"), qf.load_model("m.qf").predict_proba("new.csv"))


@pytest.mark.parametrize("model", ["tree --min-samples-leaf 20", "forest", "boosting"])
def test_a_trained_model_of_numbers_has_rough_intervals_that_widen_with_the_noise(run, model):
    random = np.random.default_rng(0)
    x = random.uniform(size=3000)
    frame = pl.DataFrame({"x": x, "price": 10 * x + random.normal(0, 0.1 + x)})
    frame[:1500].write_csv("old.csv")
    frame[1500:].write_csv("new.csv")
    assert run(f"train old.csv --target price -o m.qf --model {model}")[0] == 0
    assert "rough" in run("predict m.qf new.csv -o out.csv --interval 0.9")[2]
    out = pl.read_csv("out.csv")
    assert 0.86 < frame["price"][1500:].is_between(out["low"], out["high"]).mean() < 0.94
    widths = (out["high"] - out["low"]).to_numpy()
    assert widths[x[1500:] > 0.7].mean() > 1.5 * widths[x[1500:] < 0.3].mean()


def test_levels_that_training_never_saw_are_counted_in_a_warning(run, days):
    run("train days.csv --target sail --id day -o m.qf --model tree")
    assert "Warning" not in run("predict m.qf days.csv -o out.csv")[2]
    skies = ["SUN ", "", "hail", "snow", "Snow", "snow", "mist", "sleet"]
    Path("new.csv").write_text("wind,sky,noise\n" + "".join(f"7,{sky},0.5\n" for sky in skies))
    status, _, told = run("predict m.qf new.csv -o out.csv")
    assert status == 0
    assert 'In 6 of 8 rows, "sky" has a level that the model never saw: "snow" (3), "hail" (1)' in told
    assert "and 1 more" in told


def test_boosting_on_few_rows_suggests_smaller_leaves(run, days):
    days[:60].write_csv("few.csv")
    command = "train few.csv --target sail --id day -o m.qf --model boosting"
    assert "Try a lower --min-samples-leaf" in run(command)[2]
    assert "Try a lower" not in run(f"{command} --min-samples-leaf 3")[2]


def test_an_accent_stored_after_its_letter_is_the_same_level(run):
    Path("a.csv").write_text("x,y\n" + "br\u00fbme,a\n" * 4 + "sun,b\n" * 8, "utf-8")
    Path("new.csv").write_text("x,z\nbru\u0302me,1\n", "utf-8")
    run("train a.csv --target y -o m.qf --model tree")
    run("predict m.qf new.csv -o out.csv")
    assert Path("out.csv").read_text() == "row,y,p_a,p_b\n0,a,1.0,0.0\n"


def test_the_command_fits_what_the_estimator_does(run, days):
    run("train days.csv --target sail --ignore day -o m.qf --model boosting --n-estimators 7 --max-depth 2 --seed 3")
    fitted = qf.GradientBoostingClassifier(n_estimators=7, max_depth=2, random_state=3)
    fitted.fit(days.drop("day", "sail"), days["sail"])
    np.testing.assert_array_equal(qf.load_model("m.qf").predict_proba(days), fitted.predict_proba(days))


def test_a_file_s_new_levels_are_also_named_in_python(run, days):
    fitted = qf.DecisionTreeClassifier().fit(days.select("wind", "sky"), days["sail"])
    Path("new.csv").write_text("wind,sky\n7,hail\n7,sun\n")
    for model in (fitted, fitted.model_):
        with pytest.warns(qf.QueryForestWarning, match='In 1 of 2 rows, "sky"') as caught:
            model.predict("new.csv")
        assert len(caught) == 1


def test_a_file_s_word_for_no_label_is_no_class(run):
    Path("a.csv").write_text("x,y\n" + "1,yes\n2,no\n3,NA\n" * 10)
    assert '"NA" counts as no label, in 10 rows' in run("train a.csv --target y -o m.qf")[2]
    assert qf.load_model("m.qf").classes_.tolist() == ["no", "yes"]
    quick = {"model": "forest", "strategies": "random", "budget": 4, "repeats": 1}
    with pytest.warns(qf.QueryForestWarning, match="no label"):
        assert qf.simulate("a.csv", "y", **quick).classes == {"no": 10, "yes": 10}
    assert qf.simulate(pl.read_csv("a.csv"), "y", **quick).classes == {"NA": 10, "no": 10, "yes": 10}


@pytest.mark.parametrize("word", ["NA", "\\N", "#VALUE!"])
def test_words_for_no_label_do_not_make_a_quantity_classes(run, word):
    Path("a.csv").write_text("x;y\n" + "".join(f"{n};{n}.500\n{n};{word}\n" * 2 for n in range(1, 31)))
    assert "30 different numbers" in run("train a.csv --target y --decimal , -o m.qf --model tree")[2]
    assert qf.load_model("m.qf").predict(pl.DataFrame({"x": [12]})).tolist() == [12_500]


def test_a_model_reads_new_files_as_its_own_was_read(run):
    Path("a.csv").write_text("x;y\n" + "12,5;low\n12.500;high\n" * 10)
    run("train a.csv --target y -o m.qf --model tree --decimal ,")
    Path("new.csv").write_text("x;note\n12.500;a\n")
    assert qf.load_model("m.qf").predict("new.csv").tolist() == ["high"]


def test_the_confusion_matrix_has_true_classes_in_rows_and_folds_spellings(run):
    Path("a.csv").write_text("x,y\n1,YES \n" + "1,Yes\n" * 29 + "1,no\n" * 10 + "1,\n")
    status, shown, told = run("train a.csv --target y -o m.qf")
    assert status == 0
    assert re.search(r"predicted +Yes +no *\n.*\nYes +30 +0 *\nno +10 +0", shown)
    assert "empty in 1 of 41 rows" in told


@pytest.mark.parametrize(
    ("flags", "told", "columns"),
    [
        ("--target noise", "taken as a quantity", ["row", "noise"]),
        ("--target wind", "taken as a set of classes", ["row", "wind", *(f"p_{n}" for n in range(12))]),
        ("--target wind --task regression", "", ["row", "wind"]),
    ],
)
def test_a_numeric_target_s_task_is_said_and_can_be_set(run, days, flags, told, columns):
    _, shown, messages = run(f"train days.csv {flags} -o m.qf --n-estimators 10")
    assert told in messages
    assert ("RMSE" in shown) == (len(columns) == 2)
    run("predict m.qf days.csv -o out.parquet")
    out = pl.read_parquet("out.parquet")
    assert (out.columns, out["row"].to_list()) == (columns, list(range(200)))


@pytest.mark.parametrize(("name", "content"), [("t.txt", b"wind"), ("t.dot", b"digraph"), ("t.png", b"PNG")])
def test_a_tree_is_drawn(run, days, name, content):
    assert run(f"train days.csv --target sail -o m.qf --model tree --draw {name}")[0] == 0
    assert content in Path(name).read_bytes()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train days.csv --target Sail -o m.qf", 'Did you mean "sail"'),
        ("train days.csv --target sail -o days.csv", "already reads"),
        ("train days.csv --target day -o m.qf", "measurement or an id"),
        ("train days.csv --target sail --task regression -o m.qf", "no number"),
        ("train days.csv --target sail --pruning mdl -o m.qf", "--model tree"),
        ("train days.csv --target sail --draw t.png -o m.qf", "--model tree"),
        ("train days.csv --target sail --criterion best -o m.qf", "gain_ratio"),
        ("predict days.csv days.csv -o out.csv", "not a queryforest model"),
        ("predict m.qf days.csv -o days.csv", "already reads"),
        ("predict m.qf days.csv -o out.doc", ".parquet"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, days, command, message):
    before = Path("days.csv").read_bytes()
    status, _, told = run(command)
    assert (status, message in told) == (1, True)
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"days.csv": before}


def test_constant_columns_and_one_of_many_small_categories_are_named(run, days):
    codes = [f"{each:05}" for each in np.random.default_rng(0).integers(0, 60, 200)]
    days.with_columns(pl.Series("post code", codes), same=1).write_csv("days.csv")
    told = run("train days.csv --target sail --id day -o m.qf")[2]
    assert 'Left out as constant: "same".' in told
    assert re.findall(r'"([\w ]+)" has \d+ categories.*--kind (.*)\. Else', told) == [
        ("post code", "'post code=numeric'")
    ]
