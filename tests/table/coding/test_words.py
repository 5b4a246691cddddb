import zlib
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from queryforest.errors import TableError
from queryforest.table.coding import words
from queryforest.table.coding.coder import code_block, code_table
from queryforest.table.coding.inference import learn_schema
from queryforest.table.coding.terms import terms
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table

PIECES = [
    "Free",
    "free!",
    "naïve",
    "nai\u0308ve",
    "ÉTÉ",
    "0800",
    "a1",
    "退款",
    "ใหม่",
    "привет,",
    "😀",
    "\u0301x",
    "½",
    "_",
]


def learned(texts, **options):
    return learn_schema(as_table(pl.DataFrame({"note": texts})), kinds={"note": "text"}, **options)


def flags_of(schema, texts):
    codes = code_table(schema, as_table(pl.DataFrame({"note": texts}, schema={"note": pl.String})))
    return [{e.part for e, code in zip(schema.inputs, row, strict=True) if e.is_word and code == 2} for row in codes.T]


def jumble(n_rows, seed=0):
    generator = np.random.default_rng(seed)
    pieces = [*PIECES, *(f"w{a}{b}" for a in "abcdefg" for b in "abcdefg"), *[" ", "\n", "\u00a0", "\u3000"] * 15]
    return ["".join(generator.choice(pieces, generator.integers(30))) or None for _ in range(n_rows)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call NOW, call 0800!", {"call", "now", "0800", "#4", "!"}),
        ("£5 off_peak", {"£", "5", "#1", "off", "peak"}),
        ("STRASSE Straße", {"strasse"}),
        ("cafe\u0301 café \uff43\uff41\uff46é", {"café"}),
        ("Привет, мир", {"привет", "мир"}),
        ("हिन्दी भाषा", {"हिन्दी", "भाषा"}),
        ("كَتَبَ الولد", {"كَتَبَ", "الولد"}),
        ("요금 환불", {"요금", "환불"}),
        ("请退款ok", {"请退", "退款", "请", "退", "款", "ok"}),
        ("ありがと", {"あり", "りが", "がと"}),
        ("ไม่ดี", {"ไม", "ม่", "่ด", "ดี"}),
        ("good👍", {"good", "👍"}),
        ("x" * 10_000, {"x" * 30}),
        (" ... ", set()),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_text_is_cut_into_terms_in_any_script(text, expected):
    assert terms(text) == expected


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"这个包裹晚到了{n}天而且盒子是坏的" for n in range(60)], "text"),
        ([f"the parcel came {n % 300} days late" for n in range(3000)], "text"),
        ([f"agrees with statement {n % 5}" for n in range(60)], "nominal"),
        ([f"Ann Lee{n}" for n in range(60)], "identifier"),
        (["no comment"] * 200 + [f"the parcel came {n} days late" for n in range(40)], "text"),
        ([" ".join(words) for words in product(["red", "blue", "old", "new"], repeat=3)], "text"),
        ([" ".join(words) for words in product(["red", "blue", "old", "new"], repeat=3)] * 5, "nominal"),
        ([" ".join(words) for words in product("abcdefghi", repeat=3)] * 5, "text"),
        ([" ".join(words) for words in product("abcdefghi", repeat=2)], "identifier"),
        ([f"{n} Mill Lane" for n in range(60)], "identifier"),
    ],
)
def test_prose_is_text_unless_it_is_a_few_fixed_answers(cells, kind):
    assert learn_schema(as_table(pl.DataFrame({"a": cells})), report=False).columns[0].kind == kind


def test_a_word_counts_if_two_rows_have_it_and_one_lacks_it():
    schema = learned(["the red fox", "The RED hen", "the owl 42", "the hen"])
    names = ["length of note", "digits in note", "% capitals in note", "note has 'hen'", "note has 'red'"]
    assert [each.name for each in schema.inputs] == names
    assert flags_of(schema, ["Red, red wine", "unheard of", "", None]) == [{"red"}, set(), set(), set()]


def test_an_empty_text_is_a_gap():
    texts = ["a b", "a bc", "", "  ", None]
    assert code_table(learned(texts), as_table(pl.DataFrame({"note": texts})))[0].tolist() == [1, 2, 0, 0, 0]
    assert [each.name for each in learned(["", None]).inputs] == ["length of note"]


def test_flags_and_measures_equal_those_of_each_text_alone(monkeypatch):
    monkeypatch.setattr(words, "MOST_WORDS", 20)
    monkeypatch.setattr(words, "_LOT_CHARACTERS", 500)
    texts = jumble(400)
    schema = learned(texts)
    own, hashed = ({each.part for each in schema.inputs if each.role == role} for role in ("word", "hashed"))
    assert (len(own), len(hashed) > 20) == (20, True)
    codes = code_table(schema, as_table(pl.DataFrame({"note": texts})))
    for text, row in zip(texts, codes.T, strict=True):
        found = terms(text or "")
        expected = {("word", term) for term in found & own}
        expected |= {("hashed", at) for term in found - own if (at := str(zlib.crc32(term.encode()) % 1024)) in hashed}
        flagged = [each for each, code in zip(schema.inputs, row, strict=True) if each.is_word and code == 2]
        assert {(each.role, each.part) for each in flagged} == expected
    for each, line in zip(schema.inputs, codes, strict=True):
        assert np.bincount(line, minlength=each.n_codes).tolist() == each.counts.tolist()
    cells = as_table(pl.DataFrame({"note": ["ÉTÉ 2024 ٣x", None, "😀A"]})).column("note")
    measures = words.read_measures(cells, slice(None), ["length", "digits", "capitals"])
    np.testing.assert_array_equal(measures, [[11, np.nan, 2], [5, np.nan, 0], [27, np.nan, 50]])


def test_a_very_long_text_is_read_to_its_end():
    schema = learned(["early word", "late word", "late", "early " * 300_000 + "late"])
    assert flags_of(schema, ["pad " * 300_000 + "late"]) == [{"late"}]


def test_the_sample_of_texts_does_not_follow_a_pattern_in_the_rows(monkeypatch):
    monkeypatch.setattr(words, "_SAMPLE_TEXTS", 250)
    schema = learned(["question", "answer"] * 250)
    assert {each.part: each.counts.sum() for each in schema.inputs if each.is_word} == {"question": 250, "answer": 250}


def test_words_take_memory_only_where_they_occur():
    texts = [f"{a}{b}{c} {c}{a}{b}" for a in "abcdefghij" for b in "abcdefghij" for c in "abcdefghij"]
    block = code_block(learned(texts), as_table(pl.DataFrame({"note": texts})))
    assert block.shape[0] > 900
    assert block.nbytes < 30 * len(texts)


@pytest.mark.parametrize(
    "frame",
    [
        lambda texts: pd.DataFrame({"note": pd.Series(texts, dtype=object)}),
        lambda texts: pd.DataFrame({"note": texts}, dtype="string"),
        lambda texts: pd.DataFrame({"note": texts}, dtype="category"),
        lambda texts: pa.table({"note": texts}),
    ],
)
def test_each_library_gives_the_same_schema_and_codes(frame):
    texts = jumble(200)
    schema, table = learned(texts), as_table(frame(texts))
    assert learn_schema(table, kinds={"note": "text"}) == schema
    assert (code_table(schema, table) == code_table(schema, as_table(pl.DataFrame({"note": texts})))).all()


def test_a_column_may_have_the_name_of_a_measure():
    table = as_table(pl.DataFrame({"note": ["a", "bb"], "length of note": [2.5, 1.5]}))
    schema = Schema.from_json(learn_schema(table, kinds={"note": "text"}).to_json())
    assert code_table(schema, table).tolist() == [[1, 2], [2, 1]]


@pytest.mark.parametrize(("old", "new"), [('"part": "length"', '"part": "x"'), ('"role": "word"', '"role": "place"')])
def test_a_stored_schema_with_unknown_parts_is_refused(old, new):
    stored = learned(["a b", "a c", "dd"]).to_json()
    with pytest.raises(TableError, match='the inputs of "note" do not fit it'):
        Schema.from_json(stored.replace(old, new))
