from datetime import date
from pathlib import Path

import polars as pl
import pytest

import queryforest as qf
from queryforest.project.batches.form import write_form
from queryforest.table.writing import write_table

LONG = ["1234567890123456781", "1234567890123456782", "9876543210987654321"]


def make(ids=("a", "b", "c", "d"), cells=None, **settings):
    frame = pl.DataFrame({"id": list(ids), "x": [at + 1.25 for at in range(len(ids))], **(cells or {})})
    return qf.Project.create("job", frame, "y", id_column="id", strategy="random", **settings)


def labels(project):
    return dict(project.history().filter(~pl.col("undone")).select("id", "y").rows())


@pytest.fixture
def teach(run):
    def teach(text, flags="", encoding="utf-8", name="b.csv"):
        Path(name).write_bytes(text.encode(encoding))
        code, shown, said = run(f"teach job {name} {flags}")
        return code, shown + said

    return teach


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_labels_reach_their_rows_in_every_format(run, ending):
    project = make(["007", "=1+1", "1E5", LONG[0]], classes=["+", "-", "=x", "é"])
    run(f"query job -o a.{ending}")
    batch = qf.read_table(f"a.{ending}", as_text=["id"]).sort("x")
    write_table(batch.with_columns(y=pl.Series(["+", "-", "=x", "é"]))[::-1, ::-1], f"b.{ending}")
    assert run(f"teach job b.{ending}")[0] == 0
    assert labels(project) == {"007": "+", "=1+1": "-", "1E5": "=x", LONG[0]: "é"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_batch_as_people_save_it(teach, encoding):
    project = make(classes=["no", "sí"])
    project.query(4)
    text = "My batch\r\n\r\nmine; Y ;X;ID;Note\r\n1;SÍ ;2,25;b;unsure\r\n2;;1,25;a;\r\n3;Skip;3,3;c;\r\n"
    assert teach(text, "--by A", encoding)[0] == 0
    assert project.history().select("id", "y", "labelled_by", "note").rows() == [
        ("b", "sí", "A", "unsure"),
        ("c", None, "A", None),
    ]
    assert sorted(project.pending().ids) == ["a", "d"]


@pytest.mark.parametrize(
    ("classes", "cell", "expected"),
    [
        ([0, 1], "1.0", 1),
        ([0, 1], "1,00", 1),
        ([False, True], "TRUE", True),
        (["01", "02"], "2", "02"),
        (["10%", "20%"], "10.00%", "10%"),
        (["keep", "skip"], "skip", "skip"),
        (["1.1", "1.10"], "'1.1", "1.1"),
    ],
)
def test_a_respelt_class_is_matched(teach, classes, cell, expected):
    project = make(classes=classes)
    teach(f"id;y\na;{cell}\n")
    assert labels(project) == {"a": expected}


def test_classes_that_a_spreadsheet_merges_are_not_guessed(teach):
    make(classes=["1.1", "1.10"])
    assert '"1.1" or "1.10"' in teach("id,y\na,1.1\n")[1]


@pytest.mark.parametrize(
    ("ids", "text", "expected"),
    [
        (["007", "008"], "id,y\n7,no", "007"),
        (["7", "8"], "id,y\n7.0,no", "7"),
        (["1E5", "2E5"], "id,y\n1.00E+05,no", "1E5"),
        (["1E5", "2E5"], "id,y\n100000,no", "1E5"),
        (["007", "7"], "id,y,x\n7,no,1.25", "007"),
        (["007", "7"], "id,y,x\n7,no,2.25", "7"),
        (["007", "7"], "id,y\n'7,no", "7"),
        (["007", "7"], "id,y\n007,no", "007"),
        (LONG, "id,y\n9.87654E+18,no", LONG[2]),
        (LONG, "id;y\n9,88E+18;no", LONG[2]),
        (LONG, "id,y,x\n1234567890123450000,no,2.25", LONG[1]),
        (LONG, "id,y,x\n1234567890123460096,no,1.25", LONG[0]),
        (LONG, f"id,y\n{LONG[1]},no", LONG[1]),
        (["007", "7"], "id,y\n7,no", None),
        (LONG, "id,y\n1.23457E+18,no", None),
        (LONG, "id,y\n9876543210987654322,no", None),
    ],
)
def test_a_respelt_id_is_matched_only_if_one_row_fits(teach, ids, text, expected):
    project = make(ids)
    project.query(len(ids))
    assert teach(text)[0] == (0 if expected else 1)
    assert labels(project) == ({expected: "no"} if expected else {})


def test_the_rows_handed_out_settle_a_rounded_id(teach):
    project = make(LONG)
    project.query(1, exclude=[0, 2])
    teach("id,y\n1.23457E+18,no")
    assert labels(project) == {LONG[1]: "no"}


def test_every_bad_line_is_listed_and_nothing_is_saved(teach):
    project = make(classes=["no", "yes"])
    code, said = teach("id,y\na,yes\nb,Yse\n\nz,no\na,no\n,no\nc,no\n")
    assert code == 1
    assert labels(project) == {}
    assert said.splitlines()[1:5] == [
        'b.csv, line 3: "Yse" is not one of the classes (no, yes).',
        'b.csv, line 5: no row has "z" as its "id".',
        'b.csv, line 6: "a" has "no" here and "yes" in line 2. Keep one.',
        'b.csv, line 7: "id" is empty.',
    ]


@pytest.mark.parametrize(
    ("known", "cell", "refused"),
    [
        *(("yes", cell, True) for cell in ("yse", "ye", "y", "yes.", "yea", "?", "skpi")),
        ("approved", "aproved", True),
        ("yes", "no", False),
        ("male", "female", False),
        ("relevant", "not relevant", False),
        ("grade 1", "grade 2", False),
        ("type A", "type B", False),
        ("AB+", "AB-", False),
    ],
)
def test_a_probable_slip_needs_new_class(teach, known, cell, refused):
    project = make()
    project.teach(ids=["a"], labels=[known])
    assert teach(f"id,y\nb,{cell}")[0] == refused
    teach(f"id,y\nb,{cell}", "--new-class")
    assert labels(project) == {"a": known, "b": cell}


def test_a_labs_export(teach):
    project = make(task="regression")
    text, flags = "Sample;mg\na;1,5\na;2,5\nz;<0,01\nb;1.234\n", "--id-column sample --label-column mg"
    assert "--id-column" in teach(text)[1]
    said = teach(text, flags)[1]
    assert all(part in said for part in ("--average", "--skip-unknown", '"<0,01" is a bound'))
    flags += " --skip-unknown --average"
    assert "Would save: 2 new labels" in teach(text, f"{flags} --dry-run")[1]
    assert labels(project) == {}
    teach(text, flags)
    assert labels(project) == {"a": 2.0, "b": 1234.0}


def test_an_unclear_decimal_mark_is_asked_for(teach):
    project = make(task="regression")
    assert "--decimal" in teach("id;y\na;1,234")[1]
    teach("id;y\na;1,234", "--decimal ,")
    assert labels(project) == {"a": 1.234}


def test_a_file_taught_twice_does_not_revert_a_correction(teach):
    project = make()
    teach("id,y\na,yes\nb,no")
    assert "a: yes -> no" in teach("id,y\na,no", name="fix.csv")[1]
    assert "No change" in teach("id,y\nb,no\na,yes")[1]
    assert labels(project)["a"] == "no"
    assert "a: no -> yes" in teach("id,y\nb,no\na,yes", "--again")[1]


@pytest.mark.parametrize("finished", ["b.csv", "b-final.csv"])
def test_a_batch_that_is_finished_later_reverts_no_correction(teach, finished):
    project = make()
    project.query(4)
    teach("id,y\na,yes\nb,no\nc,\nd,")
    teach("id,y\na,no", name="fix.csv")
    said = teach("id,y\na,yes\nb,no\nc,yes\nd,no", name=finished)[1]
    assert labels(project) == {"a": "no", "b": "no", "c": "yes", "d": "no"}
    assert "2 new labels" in said
    assert "left so: 1 row" in said


def test_a_batch_that_is_amended_and_saved_under_another_name_reverts_no_correction(teach):
    project = make()
    teach("id,y\na,yes\nb,no\nc,no\nd,")
    teach("id,y\na,no", name="fix.csv")
    teach("id,y\na,yes\nb,no\nc,yes\nd,no", name="b-final.csv")
    assert labels(project) == {"a": "no", "b": "no", "c": "yes", "d": "no"}


def test_a_file_does_not_revert_its_corrected_copy(teach):
    project = make()
    teach("id,y\na,yes\nb,no\nc,no")
    teach("id,y\na,no\nb,no\nc,no", name="copy.csv")
    assert "No change" in teach("id,y\na,yes\nb,no\nc,no")[1]
    assert labels(project)["a"] == "no"


def test_a_new_class_of_added_rows_is_not_taken_for_the_same_number(teach):
    project = make(cells={"y": ["1.1", "2a", None, None]})
    Path("more.csv").write_text("id,x,y\ne,7.25,1.10\nf,8.25,2a\n")
    project.add("more.csv")
    assert labels(project)["e"] == "1.10"


def test_a_label_that_changes_back_in_one_file_is_taken_and_guarded_until_then(teach, run):
    project = make()
    project.query(4)
    for label in ("yes", "no"):
        teach(f"id,y\na,{label}\nb,yes")
    Path("b.csv").write_text("id,y\na,yes\nb,yes")
    assert "have not been taught" in run("query job -o b.csv --force")[2]
    assert "a: no -> yes" in teach("id,y\na,yes\nb,yes")[1]
    assert labels(project)["a"] == "yes"


def test_what_a_file_said_counts_even_where_it_changed_nothing(teach):
    project = make()
    project.teach(ids=["a", "b"], labels=["yes", "no"])
    teach("id,y\na,yes")
    project.teach(ids=["a"], labels=["no"])
    teach("id,y\na,yes\nc,no")
    assert labels(project) == {"a": "no", "b": "no", "c": "no"}


def test_an_undone_file_can_be_taught_again(teach):
    project = make()
    teach("id,y\na,yes\nb,no")
    teach("id,y\na,yes\nb,no\nc,no")
    project.undo(1)
    teach("id,y\na,yes\nb,no\nc,no")
    assert labels(project) == {"a": "yes", "b": "no", "c": "no"}


def test_a_column_of_comments_is_named_and_not_written_over(teach, run):
    project = make(ids="abcdef")
    first, second = project.query(2).ids
    assert 'What is in "Comments" is not kept' in teach(f"id,y,Comments\n{first},yes,odd one\n{second},no,")[1]
    assert "--force" in run("query job -n 2 -o b.csv")[2]
    assert "odd one" in Path("b.csv").read_text()
    assert run("query job -n 2 -o b.csv --force")[0] == 0


@pytest.mark.parametrize("classes", [None, ["yes", "no"]])
def test_words_for_no_label_are_counted_and_leave_their_rows_open(teach, classes):
    project = make(classes=classes)
    code, said = teach("id,y\na,yes\nb,NA\nc,?\nd,NA")
    assert (code, labels(project)) == (0, {"a": "yes"})
    assert "counts as no label, in 3 rows" in said


def test_a_word_for_no_label_that_is_listed_is_a_class(teach):
    project = make(classes=["EU", "NA"])
    teach("id,y\na,EU\nb,NA")
    assert labels(project) == {"a": "EU", "b": "NA"}


def test_three_ways_to_say_yes_are_pointed_out(teach):
    project = make()
    code, said = teach("id,y\na,TRUE\nb,1\nc,yes\nd,no")
    assert (code, said.count('slip for "true"'), labels(project)) == (1, 2, {})


def test_where_skip_is_a_class_another_word_skips(teach):
    with pytest.warns(qf.QueryForestWarning, match='write "skip_"'):
        project = make(classes=["keep", "skip"])
    teach("id,y\na,skip\nb,skip_")
    assert labels(project) == {"a": "skip", "b": None}


@pytest.mark.parametrize("mark", ["\t", ";", ","])
def test_numbers_are_read_as_in_the_first_file_by_every_command(teach, run, mark):
    Path("first.csv").write_text("id;x;y\n" + "".join(f"r{n};{n}.500,5;{n}.000,5\n" for n in range(1, 30)) + "a;1,5;")
    Path("more.tsv").write_text("id\tx\nb\t12.500\nc\t2.500\n")
    run("init job first.csv --target y --task regression --id id --model forest")
    run("add job more.tsv")
    teach(f"id{mark}y\na{mark}12.500\n")
    project = qf.Project.open("job")
    assert labels(project)["a"] == 12_500
    assert project.predict("more.tsv") == pytest.approx(project.predict(pl.DataFrame({"x": [12_500, 2_500]})))
    assert project.predict()[-2:] == pytest.approx(project.predict("more.tsv"))
    run("save-model job -o m.qf")
    for source in ("job", "m.qf"):
        run(f"predict {source} more.tsv -o {source}.parquet")
        assert pl.read_parquet(f"{source}.parquet")["y"].to_list() == pytest.approx(project.predict()[-2:])


def test_cells_of_other_rows_are_refused_and_one_edit_is_not(teach):
    project = make(cells={"town": ["Ely", "Rye", "Ayr", "Wick"], "note": list("pqrs")})
    moved = "id,y,x,town\na,no,2.25,Rye\nb,yes,1.25,Ely\n"
    code, said = teach(moved)
    assert code == 1
    assert 'line 2: "x" is "2.25" here, and "1.25"' in said
    assert labels(project) == {}
    code, said = teach("id,y,x,town,note\nc,no,3.25,Air,r\n")
    assert code == 0
    assert "Changed cells are not saved" in said
    assert project.history()["note"].to_list() == [None]
    assert teach(moved, "--ignore-cells")[0] == 0


def test_what_a_spreadsheet_does_to_cells_is_no_alarm(teach):
    cells = {"day": [date(2024, 1, 2)] * 2, "zip": ["01234"] * 2, "span": ["1-2"] * 2, "town": ["Łódź"] * 2}
    make("ab", cells | {"big": [123456789012345] * 2, "ok": [True, False], "sum": ["=1+1"] * 2, "share": [0.126] * 2})
    code, said = teach("id;y;day;zip;span;town;big;ok;sum;share\na;no;1/2/24;1234;2-Jan;?ód?;1,23E+14;WAHR;'=1+1;13%")
    assert code == 0
    assert "Warning" not in said


def test_a_batch_without_labels_is_an_error(run):
    make()
    run("query job -o b.csv")
    code, _, said = run("teach job b.csv")
    assert code == 1
    assert "has no labels" in said


GERMAN = "76,1,,1031"  # UTF-8, from the first line, and the locale


def test_a_german_spreadsheet_computes_nothing_and_its_file_comes_back(run, calc):
    texts = ["a;=6*7;b", "a\t=6*7\tb", "a\n=6*7;b", 'a;"=6*7";b', "a,=6*7,b", "Größe; -5"]
    ids = ["a;=6*7;", *"bcdef"]
    project = make(ids, {"text": texts, "size": [0.5, 1234.25] * 3}, classes=["groß", "x;=6*7;"])
    expected = dict(zip(ids, ["groß", "x;=6*7;"] * 3, strict=True))
    write_form(project._workspace, Path("a.csv"), range(6), labels=list(expected.values()))
    Path("bare.csv").write_text("a;=6*7;b\n")
    calc("csv", f"--infilter=CSV:59/9,34,{GERMAN}", "a.csv", "bare.csv")
    assert [b"42" in Path("saved", name).read_bytes() for name in ("a.csv", "bare.csv")] == [False, True]
    calc(f"csv:Text - txt - csv (StarCalc):59,34,{GERMAN}", f"--infilter=CSV:44,34,{GERMAN}", "a.csv")
    code, _, said = run("teach job saved/a.csv")
    assert (code, "Changed cells" in said) == (0, False), said
    assert labels(project) == expected


def test_a_round_trip_through_libreoffice(run, calc):
    ids, texts = ["007", "1E5", *LONG], ["=6*7", "+6*7", "-6*7", "@SUM(40,2)", "é, ü"]
    project = make(ids, {"text": texts, "day": [date(2024, 1, 2)] * 5}, classes=["+", "-", "=40+2"])
    expected = dict(zip(ids, ["+", "-", "=40+2", "-", "+"], strict=True))
    for name in ("a.csv", "b.xlsx"):
        write_form(project._workspace, Path(name), range(5), labels=list(expected.values()))
    for kind in ("csv", "xlsx"):
        calc(kind, "a.csv", "b.xlsx")
    for name in ("a.csv", "b.csv", "a.xlsx", "b.xlsx"):
        code, _, said = run(f"teach job saved/{name}")
        assert (code, "Changed cells" in said) == (0, False), said
        assert labels(project) == expected
        assert [cell.lstrip("'") for cell in qf.read_table(f"saved/{name}")["text"][:4]] == texts[:4]
        project.undo()


def test_a_number_far_from_the_others_is_pointed_at_in_every_front(teach):
    project = make(ids="abcdefghijkl", task="regression")
    said = teach("id,y\n" + "".join(f"{name},{20 + at}\n" for at, name in enumerate("abcdefghij")) + "k,25000")[1]
    assert "25000 for id k" in said
    project.undo()
    learner = qf.ActiveLearner(
        pl.DataFrame({"id": list("abcdefghijkl"), "x": [0.5, 1.5] * 6}), id_column="id", task="regression"
    )
    for job in (project, learner):
        with pytest.warns(qf.QueryForestWarning, match="31000 for id l"):
            job.teach(rows=range(12), labels=[*range(20, 31), 31_000])
