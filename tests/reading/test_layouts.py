"""Headers, quotes and totals: each file is read rightly, or gets a message whose option then works."""

import json
import re

import pandas as pd
import pytest
from typer.testing import CliRunner

from queryforest import Project, QueryForestWarning, read_table
from queryforest.cli import app
from queryforest.errors import TableError
from queryforest.reading.formats import open_file, read_file
from queryforest.reading.read_options import ReadOptions
from queryforest.table.origin import Reading

pytestmark = pytest.mark.filterwarnings("error")

ROWS = "".join(f"R{n},{n * 7 % 11}.5,{'ab'[n % 2]}\n" for n in range(30))
ANSWERS = "".join(f"R{n},{['Rome', 'Oslo'][n % 2]},{['yes', 'no', 'no'][n % 3]}\n" for n in range(30))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


def with_texts(separator, texts):
    return "".join(separator.join(row) + "\n" for row in ["xtk", *((f"{n}.5", t, "b") for n, t in enumerate(texts))])


@pytest.mark.parametrize(
    "odd", [['"Great film', "so", 'it is 12"'], ['"', '"'], ['"Heat" is long'], ['"Heat" or "Ran"'], ['"Heat"'], ['"a']]
)
@pytest.mark.parametrize("before", [3, 300])
def test_an_unquoted_tab_file_keeps_its_quotes_and_rows(saved, odd, before):
    texts = ["plain"] * before + odd + ["plain"] * 3
    assert read_table(saved(with_texts("\t", texts)))["t"].to_list() == texts


@pytest.mark.parametrize("text", ["a\tb", "a\nb", 'a "b"', "a, b"])
def test_a_quoted_tab_file_loses_its_quotes(saved, text):
    quoted = '"' + text.replace('"', '""') + '"'
    assert read_table(saved(with_texts("\t", ["x", quoted, "y", "z"])))["t"].to_list() == ["x", text, "y", "z"]


@pytest.mark.parametrize("text", ['"Heat" is long', '"Heat" or "Ran"', '12" wide'])
def test_quotes_within_a_text_are_kept(saved, text):
    assert read_table(saved(with_texts(",", ['"a, b"', text])))["t"].to_list() == ["a, b", text]


@pytest.mark.parametrize("between", [0, 40])
def test_swallowed_rows_are_reported(saved, between):
    texts = ["a"] * 300 + ['"'] + ["b"] * between + ['"', "c"]
    path = saved(with_texts(",", texts))
    with pytest.warns(QueryForestWarning, match=f'lines 302 to {303 + between}.*quoting="none"'):
        read_table(path)
    assert read_table(path, quoting="none")["t"].to_list() == texts
    assert len(read_table(path, quoting="double")) == 302


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (r'"say \"hi\", ok"', 'say "hi", ok'),
        (r'"say \"hi\" in C:\temp"', r'say "hi" in C:\temp'),
        (r"one\, two", "one, two"),
        ('"C:\\temp\\"', "C:\\temp\\"),
        ("C:\\temp\\", "C:\\temp\\"),
        (r'"{""a"": ""x\""y""}"', r'{"a": "x\"y"}'),
    ],
)
def test_a_backslash_escapes_only_where_that_makes_whole_rows(saved, cell, text):
    assert read_table(saved(with_texts(",", ["a"] * 300 + [cell])))["t"][-1] == text


@pytest.mark.parametrize("rows", [ROWS, ANSWERS, "1,25,Ann\n2,31,Bo\n3,28,Cy\n"])
def test_a_file_without_a_header(saved, rows):
    with pytest.warns(QueryForestWarning, match="looks like data.*header=False"):
        read_table(saved(rows))
    table = read_table(saved(rows), header=False)
    assert table.columns == ["column_1", "column_2", "column_3"]
    assert len(table) == rows.count("\n")


@pytest.mark.parametrize("names", ["id,2019,k", ",0,1", "id,x,a"])
def test_odd_names_are_no_data(saved, names):
    assert len(read_table(saved(f"{names}\n{ROWS}"))) == 30


@pytest.mark.parametrize("rows", [ROWS, ANSWERS])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_further_header_rows(saved, rows, count):
    further = ["Response ID,How much?,Happy?\n", "{id},{QID1},{QID2}\n", "key,open,closed\n"][:count]
    path = saved("ResponseId,Q1,Q2\n" + "".join(further) + rows)
    assert any(f"header=(1, {count + 1})" in str(each) for each in read_file(path).warnings)
    table = read_table(path, header=(1, count + 1))
    assert (table.columns, len(table)) == (["ResponseId", "Q1", "Q2"], 30)


def test_lower_rows_complete_the_names(saved):
    path = saved("Survey\n\nid,Likes,\n,tea,milk\n" + ROWS)
    assert read_table(path, header=(3, 4)).columns == ["id", "Likes tea", "Likes milk"]


@pytest.mark.parametrize("header", [0, -1, (3, 1), "first", 1.5, 99])
def test_a_wrong_header_is_refused(saved, header):
    with pytest.raises(TableError, match="counted from 1"):
        read_table(saved(ROWS), header=header)


def test_repeated_names_are_numbered(saved):
    with pytest.warns(QueryForestWarning, match='named "x". The second is now "x_3"'):
        assert read_table(saved("x,x_2,x\n1,2,3\n")).columns == ["x", "x_2", "x_3"]


@pytest.mark.parametrize(
    "content",
    [
        '"x"\t"k"\n"1"\t0.5\t"u v"\n"2"\t1.5\t"w"\n',
        '"x" "k"\n"1" 0.5 "u v"\n"2" 1.5 "w"\n',
        ' column_1   x k\n1 0.5  "u v"\n 2 1.5 w \n',
    ],
)
def test_tables_from_r_and_with_spaces(saved, content):
    assert read_table(saved(content)).to_dict(as_series=False) == {
        "column_1": [1, 2],
        "x": [0.5, 1.5],
        "k": ["u v", "w"],
    }


@pytest.mark.parametrize("content", ["Full name\nAnn Lee\nBo Ek\n", "Date of birth\n12 Jan 2020\n13 Feb 2021\n"])
def test_words_are_one_column(saved, content):
    assert read_table(saved(content)).width == 1


@pytest.mark.parametrize("total", [";Razem;1.218,75", "合計;;1.218,75", ";;1.218,75", "5;Yhteensä;1.218,75", ";Total;"])
def test_a_total_is_left_out(saved, total):
    with pytest.warns(QueryForestWarning, match="line 6.*totals"):
        table = read_table(saved(f"id;k;v\n1;a;1.200,5\n2;b;6\n3;c;7,25\n4;c;5\n{total}\n"))
    assert table["v"].to_list() == [1200.5, 6, 7.25, 5]


@pytest.mark.parametrize("rows", ["a,1\nb,2\nc,3\n", "a,1\nb,1\na,1\nb,1\na,4\n", "a,0\nb,5\n,5\n"])
def test_a_chance_sum_is_a_row(saved, rows):
    assert len(read_table(saved("k,v\n" + rows))) == rows.count("\n")


SALES = "a,x,10\nb,y,20\nc,x,30\nd,y,44\n"


@pytest.mark.parametrize(
    "rows",
    [
        SALES + "Total,,104\nAverage,,26\n",
        SALES + "Mean,,26\nSum,,104\n",
        SALES + "Razem,,104\nŚrednia,,26\n",
        SALES + "\n,,104\n\nExported today\n",
        "Total,,104\n" + SALES,
        "-,-,-\n" + SALES,
        ",,-\n" + SALES + "e,x,\n",
    ],
)
def test_summaries_and_dashes_at_either_end_are_left_out(saved, rows):
    table = read_file(saved("shop,k,v\n" + rows))
    assert table.frame["v"].drop_nulls().to_list() == [10, 20, 30, 44]
    assert table.frame["shop"].null_count() == 0
    assert all("left out" in str(each) for each in table.warnings)


@pytest.mark.parametrize("rows", [SALES + "Total,x,7\n", SALES + "All,,104\ne,x,5\n", "e,,103\n" + SALES])
def test_a_row_that_only_resembles_a_total_stays(saved, rows):
    assert len(read_table(saved("shop,k,v\n" + rows))) == rows.count("\n")


@pytest.mark.parametrize(
    ("above", "row", "below", "said"),
    [
        (SALES, "Total,z,17\n", "", 'line 6: "Total" starts .* \\(1 row\\)'),
        (SALES, "e,,104\n", "f,,7\ng,y,\n", 'line 6: "e" starts .* \\(3 rows\\)'),
        ("", "Total,,104\n", SALES, "line 2 was taken for a row of totals"),
        ("", "-,-,-\n", SALES, "line 2 was taken for a row of units"),
    ],
)
def test_a_row_that_was_left_out_by_mistake_stays_in_the_middle(saved, above, row, below, said):
    with pytest.warns(QueryForestWarning, match=f"{said}.* move it to the middle"):
        assert len(read_table(saved(f"shop,k,v\n{above}{row}{below}"))) == 4
    rows = (above + below).splitlines(keepends=True)
    rows.insert(len(rows) // 2, row)
    assert len(read_table(saved("shop,k,v\n" + "".join(rows)))) == len(rows)


def test_subtotals_are_reported(saved):
    table = read_file(saved("k,v\na,1\na,2\na Total,3\nb,5\nb Total,5\nGrand Total,8\n"))
    assert 'line 4: "a Total" looks like a subtotal' in str(table.warnings[1])


@pytest.mark.parametrize("text", ['"Heat" or "Ran"', '"Heat" "Ran"', '"Heat, II"/"Ran"'])
def test_quotations_are_kept_far_down(saved, text):
    assert read_table(saved(with_texts(",", ["a"] * 300 + [text])))["t"][-1] == text


def test_a_comma_in_a_text_of_two_lines_makes_no_row(saved):
    assert len(read_table(saved('text,k\nHello,a\n"Yes, I would.\nThanks",b\nBye,a\n'))) == 3


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("names", [[1, 2, 3], ["Fiat", "Audi A4", "Kia"]])
def test_one_column_from_r(saved, separator, names):
    table = read_table(saved('"x"\n' + "".join(f'"{name}"{separator}{at}.5\n' for at, name in enumerate(names))))
    assert table.to_dict(as_series=False) == {"column_1": names, "x": [0.5, 1.5, 2.5]}


def test_pandas_names_its_index_under_grouped_columns(tmp_path):
    columns = pd.MultiIndex.from_product([["n", "v"], ["sum", "max"]])
    frame = pd.DataFrame([[n, 7, n + 9, 3] for n in range(6)], pd.Index(list("abcdef"), name="shop"), columns)
    frame.to_excel(tmp_path / "t.xlsx")
    frame.to_csv(tmp_path / "t.csv")
    assert "header=(1, 3)" in str(read_file(tmp_path / "t.csv").warnings[0])
    for table in (read_table(tmp_path / "t.xlsx"), read_table(tmp_path / "t.csv", header=(1, 3))):
        assert (table.columns, len(table)) == (["shop", "n sum", "n max", "v sum", "v max"], 6)


def later(saved, first, content, **options):
    with open_file(saved(first, "first.csv"), ReadOptions(**options)) as file:
        like = Reading(**json.loads(json.dumps(vars(file.reading))))
    return read_file(saved(content), ReadOptions(like=like))


def test_a_later_file_is_read_alike_unless_it_has_our_header(saved):
    survey, bare = "id,x,k\nWho,How much,Which\n", "column_1,column_2,column_3\n"
    for first, header, starts in ((survey, (1, 2), (survey, "id,x,k\n")), ("", False, ("", bare))):
        for start in starts:
            table = later(saved, first + ROWS, start + ROWS, header=header)
            assert (len(table.frame), table.warnings) == (30, ())
    assert "the first file had 3" in str(later(saved, ROWS, "R1,a\nR2,b\n", header=False).warnings[0])
    for cell, text in (('"a"', '"a"'), ('"a, b"', "a, b")):
        assert later(saved, "x,t,k\n1,a,b\n", f"x,t,k\n1,{cell},b\n", quoting="none").frame["t"][0] == text


@pytest.mark.parametrize(("start", "header"), [("", False), ("column_1,column_2,column_3\nWho,Sum,Which\n", (1, 2))])
def test_a_project_reads_its_batches_and_later_files(saved, tmp_path, start, header):
    data = saved(start + ROWS)
    project = Project.create(tmp_path / "job", data, "label", id_column="column_1", header=header, quoting="none")
    project.teach_file(saved("column_1,label\nR1,x\nR2,y\n", "labels.csv"))
    project.add(saved(start + ROWS.replace("R", "S"), "more.csv"))
    status = project.status()
    assert (status["rows"], status["labelled"]) == (60, 2)


def test_inspect_takes_the_flags_that_it_advises(saved):
    path = str(saved(ROWS))
    assert "give --no-header" in re.sub(r"\s+", " ", CliRunner().invoke(app, ["inspect", path]).output)
    for flags, rows in (("--no-header", 30), ("--header 1-3", 27), ("--header 2 --quoting none", 28)):
        output = re.sub(r"\s+", " ", CliRunner().invoke(app, ["inspect", path, *flags.split()]).output)
        assert f"{rows} rows" in output
        assert f"--target label {flags}" in output


def test_inspect_marks_an_ignored_column(saved):
    result = CliRunner().invoke(app, ["inspect", str(saved("id,x,k\n" + ROWS)), "--ignore", "k", "--json"])
    assert json.loads(result.stdout)["columns"][2]["reason"] == "no input, as asked"


def test_notes_around_a_table(saved):
    path = saved("Some,notes,,here,too,!\n" + "a,b,c,d,e,f\n" + "p,q,1,2,r,s\n" * 9 + "More,,,,,\n,,notes,here,,\n")
    assert "give header=2" in str(read_file(path).warnings[0])
    with pytest.warns(QueryForestWarning, match='line 12: "More" starts a footer'):
        assert read_table(path, header=2).shape == (9, 6)


def test_texts_and_labels_without_a_header(saved):
    with pytest.warns(QueryForestWarning, match="looks like data"):
        read_table(saved("".join(f"where is my parcel {n},{'ab'[n % 2]}\n" for n in range(9))))


def test_addresses_of_two_lines_are_no_rows(saved):
    assert len(read_table(saved('id,place\n1,"Main St\nRome, IT"\n2,"Side St\nOslo, NO"\n'))) == 2


def test_long_notes_have_no_say_in_the_separator(saved):
    assert read_table(saved("a, note\n" * 300 + "a;b\n1;2\n"), header=301).rows() == [(1, 2)]


def test_a_row_of_choices_is_more_of_the_header(saved):
    path = saved("id,Colours?,,Age?\n,Red,Blue,Response\n" + "".join(f"{n},Red,Blue,old\n" for n in range(9)))
    assert "header=(1, 2)" in str(read_file(path).warnings[0])
