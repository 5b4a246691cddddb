import json
from datetime import date

import polars as pl
import pytest

import queryforest as qf
from queryforest.errors import TableError
from queryforest.reading.formats import read_file
from queryforest.reading.opening import open_rows, read_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.coding.inference import learn_schema
from queryforest.table.origin import Reading
from queryforest.table.schema import Schema
from queryforest.table.writing import write_table

pytestmark = pytest.mark.filterwarnings("ignore:.*is not UTF-8")

COMMAS = "a\tb\n1.200,50\t0,5\n800,00\t1,5\n"
POINTS = "a,b\n0.5,0.25\n1.5,0.75\n"
DAYS = "a,b\n31/01/2024,30/01/2024\n01/02/2024,02/02/2024\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


def stored(path, **options):
    return Schema.from_json(
        learn_schema(read_rows(path, ReadOptions(**options)), keep_counters=True).to_json(with_reading=True)
    )


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (COMMAS, "a\tb\n12.500\t1\n", 12500),
        (COMMAS, "a\tb\n12,500\t1\n", 12.5),
        (COMMAS, "a\tb\n12.5\t1\n", 12.5),
        (COMMAS, "a\tb\n12.500\t0.5\n", 12.5),
        (COMMAS, "a,b\n12.500,1\n", 12.5),
        (POINTS, 'a,b\n"12,500",1\n', 12500),
        ("a\tb\n7\t0,5\n9\t1,5\n", "a\tb\n12.500\t1\n", 12500),
        ("a\tb\n0,5\t0.5\n1,5\t1.5\n", "a\tb\n12.500\t2.5\n", 12500),
        (DAYS, "a,b\n03/04/2024,03/04/2024\n", date(2024, 4, 3)),
        (DAYS, "a,b\n04/13/2024,04/13/2024\n", date(2024, 4, 13)),
    ],
)
def test_a_later_file_is_read_as_the_first_unless_it_shows_otherwise(saved, first, later, expected):
    assert read_rows(saved(later), like=stored(saved(first))).data["a"].item() == expected


@pytest.mark.parametrize(
    ("first", "later"), [(POINTS, "a;b\n1,234;1\n"), (DAYS, "a,b\n03/04/2024,04/13/2024\n")], ids=["resaved", "dates"]
)
def test_a_file_that_is_unlike_the_first_keeps_its_doubts(saved, first, later):
    with pytest.raises(TableError, match='column "a"'):
        read_rows(saved(later), like=stored(saved(first)))


def test_options_win_over_the_first_file(saved):
    rows = read_rows(saved("a\tb\n12.500\t1\n"), ReadOptions(decimal=".", as_text=("b",)), like=stored(saved(COMMAS)))
    assert rows.data.row(0) == (12.5, "1")


@pytest.mark.parametrize("encoding", ["cp1250", "utf-8", "utf-16"])
def test_encoding_and_separator_are_remembered(saved, encoding):
    schema = stored(saved("city:n\nŁódź:1\nOpole:1\nOpole:2\n", "cp1250"), encoding="cp1250", separator=":")
    later = saved("city:n\nŁódź:2\n", encoding)
    assert read_rows(later, like=schema).data.row(0) == ("Łódź", 2)
    assert read_file(later, ReadOptions(all_text=True, like=schema.reading)).frame.row(0) == ("Łódź", "2")


def test_a_file_that_we_wrote_is_not_read_as_the_first_was(saved, tmp_path):
    write_table(pl.DataFrame({"a": [1.234, None, -12.125], "b": [1, 2, 3]}), tmp_path / "ours.tsv")
    assert read_rows(tmp_path / "ours.tsv", like=stored(saved(COMMAS))).data["a"].to_list() == [1.234, None, -12.125]


@pytest.mark.parametrize("block_rows", [20, 1000])
def test_a_learner_and_its_saved_model_remember(saved, tmp_path, monkeypatch, block_rows):
    monkeypatch.setattr(limits, "BLOCK_ROWS", block_rows)
    learner = qf.ActiveLearner(saved("a\tb\n" + "11.200,50\t1\n800,00\t1\n" * 30), model="forest", random_state=0)
    learner.teach(rows=range(60), labels=["big", "small"] * 30)
    learner.save_model(tmp_path / "model")
    later = saved("a\tb\n12.500\t1\n800\t1\n")
    assert list(learner.predict(later)) == list(qf.load_model(tmp_path / "model").predict(later)) == ["big", "small"]


def test_an_open_file_gives_its_sections_and_its_parts_keep_the_reading(saved, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_ROWS", 20)
    expected = Reading("CSV", "utf-8", ";", decimal=",", decimals={"b": ","})
    with open_rows(saved("a;b\n" + "".join(f"{n};0,5\n" for n in range(60)))) as table:
        assert [section.collect()["a"][0] for section in table.sections()] == [0, 20, 40]
        assert table.without(["a"]).reading == table.subset([1, 2]).subset([0]).without(["a"]).reading == expected


@pytest.mark.parametrize("damage", [{"encoding": "rot13"}, {"separator": ""}, {"decimals": []}, {"date_order": "x"}])
def test_a_damaged_reading_is_refused(saved, damage):
    schema = json.loads(stored(saved(POINTS)).to_json(with_reading=True))
    schema["reading"] |= damage
    with pytest.raises(TableError, match="damaged"):
        Schema.from_json(json.dumps(schema))
