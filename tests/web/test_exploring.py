import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import queryforest as qf
from queryforest.project.serving import explorer
from queryforest.project.storage import storing

pytestmark = pytest.mark.filterwarnings("ignore:Column .* gives the label away", "ignore:Left out as an identifier")

ODD = 'say "a=b" and (more)'


def found(api, **wanted):
    """Every stretch of a search, merged as the page does."""
    rows, start = [], 0
    while start is not None:
        stretch = api.until(bool, "explore/rows", {"person": "ann", "n": 200, "start": start} | wanted)
        rows, start = rows + stretch["rows"], stretch["next"]
    return sorted(rows, key=lambda each: -each["score"])


def positions(api, **wanted):
    return [each["row"] for each in found(api, **wanted)]


def where(*comparisons):
    return [dict(zip(("column", "sign", "value"), each, strict=True)) for each in comparisons]


def refusal(api, **wanted):
    response = api.post("explore/rows", json={"person": "ann"} | wanted)
    assert response.status_code in (400, 409)
    return response.json()["detail"]


@pytest.fixture
def notes():
    random = np.random.default_rng(0)
    words = ["late", "parcel", "box", "driver", "phone", "order", "street", "slow", "quick", "wrong", "again", "today"]
    texts = [" ".join(random.choice(words, 8)) for _ in range(200)]
    texts[7], texts[90] = "Refund please, the CAFÉ grinder exploded", "the cafe\u0301 grinder exploded (twice)"
    texts[150] = "no refund: please keep it"
    shops = ["north", "south", None, ODD] * 50
    return pl.DataFrame({"text": texts, ODD: shops, "size": np.arange(200)})


def test_words_and_conditions_find_the_same_rows_as_their_hint_however_the_table_is_cut(api_of, notes, monkeypatch):
    monkeypatch.setattr(storing, "PART_ROWS", 64)
    monkeypatch.setattr(explorer, "_SECONDS", -1)
    monkeypatch.setattr(explorer, "_PIECE_ROWS", 40)
    api = api_of(notes, classes=["no", "yes"], kinds={"size": "numeric"})
    assert sorted(api.ok("explore/choices")["levels"][ODD]) == ["north", ODD, "south"]
    for wanted, rows in [
        ({"words": "please REFUND"}, [7, 150]),
        ({"words": '"refund please"'}, [7]),
        ({"words": "café"}, [7, 90]),
        ({"words": "(twice)"}, [90]),
        ({"words": "150"}, [150]),
        ({"comparisons": where((ODD, "=", ODD), ("size", "<", "10"))}, [3, 7]),
        ({"comparisons": where((ODD, "=", ""), ("size", ">=", "190"))}, [190, 194, 198]),
        ({"comparisons": where(("size", "<", "1"), ("size", ">", "198")), "either": True}, [0, 199]),
        ({"words": "exploded", "comparisons": where(("size", "<", "9"), ("size", ">", "99")), "either": True}, [7]),
    ]:
        assert positions(api, **wanted) == rows
        condition = api.ok("explore/condition", {"person": "ann", "rows": rows} | wanted)["condition"]
        api.ok("hints", {"condition": condition, "label": "yes"})
        assert api.site.job().project.hints()[-1]["rows"] == len(rows), condition
    assert positions(api, n=7) == list(range(200))
    assert "no clear value" in refusal(api, comparisons=where(("size", ">", "many")))
    assert "north" in refusal(api, comparisons=where((ODD, "=", "nort")))
    assert "no column" in refusal(api, comparisons=where(("sise", "=", "1")))
    assert "200 rows" in refusal(api, order="alike", like=200)
    assert "for numbers" in refusal(api, order="highest")


def test_likeness_needs_no_label_and_follows_the_words(api_of, notes):
    api = api_of(notes.select("text"), classes=["no", "yes"])
    assert positions(api, order="alike", like=7)[0] in (90, 150)
    assert "no model yet" in refusal(api, guessed="yes")


def test_classes_are_searched_by_guess_and_answered_rows_only_on_request(api):
    api.label({row: "big" if row >= 100 else "small" for row in range(0, 200, 5)} | {1: None}, explored=True)
    big = found(api, guessed="big")
    assert {each["guess"] for each in big} == {"big"}
    assert {row for row in range(110, 200) if row % 5} <= {each["row"] for each in big} <= set(range(90, 200))
    assert min(positions(api, order="likeliest", sought="big")[:20]) > 100
    assert all(80 < row < 120 for row in positions(api, order="unsure")[:3])
    assert all(abs(row - 100) < 20 for row in positions(api, order="alike", like=100)[:5])
    first = [(each["answered"], each["label"], each["guess"]) for each in found(api, answered=True)[:3]]
    assert first == [(True, "small", None), (True, None, None), (False, None, None)]
    assert positions(api)[:4] == [2, 3, 4, 6]


def test_numbers_are_searched_by_guess(api_of, sizes):
    api = api_of(sizes.with_columns(kind=pl.when(pl.col("size") % 4 < 1).then("size")), task="regression")
    assert all(40 <= float(each["guess"]) <= 60 for each in found(api, low=40, high=60))
    assert 50 in positions(api, low=40, high=60)
    assert positions(api, order="highest")[0] > 180 > 20 > positions(api, order="lowest")[0]


def test_a_tag_is_found_among_others(api_of, sizes):
    api = api_of(sizes, task="tags", classes=["big", "red"], id_column="code")
    tags = [["big"] * (row >= 100) + ["red"] * (colour == "red") for row, colour in enumerate(sizes["colour"])]
    assert api.label({row: ";".join(tags[row]) or "none" for row in range(0, 200, 3)}).is_success
    assert {each["guess"] for each in found(api, guessed="big")} == {"big", "big;red"}
    assert all("red" in tags[row] for row in positions(api, order="likeliest", sought="red")[:20])


def test_a_sparse_matrix_is_searched_by_likeness_alone(api_of):
    cells = np.random.default_rng(0).random((100, 60)) < 0.1
    cells[70] = cells[5]
    api = api_of(csr_array(cells * 1.0), classes=["no", "yes"])
    assert api.ok("explore/choices") == {"sparse": True, "levels": {}}
    assert "sparse" in refusal(api, words="x3")
    assert positions(api, order="alike", like=5)[0] == 70


def test_rows_that_measure_or_that_others_hold_are_neither_found_nor_answered(api):
    project = api.site.job().project
    api.label({0: "small", 199: "big"}, person="bo")
    own, others = ({each["row"] for each in api.hand(person, 3)} for person in ("ann", "bo"))
    before = set(positions(api, answered=True))
    assert before == set(range(200)) - others

    audit = set(project.audit(5).rows.tolist())
    api.set_team(audit_share=1.0)
    audit |= {each["row"] for each in api.hand("ann", 5)} - own
    api.label({min(audit): "small"})
    assert len(audit) == 7
    assert set(positions(api, answered=True, order="unsure")) == before - audit
    assert "measures the model" in refusal(api, order="alike", like=max(audit))
    free = min(before - audit - own - {0})
    for row in (max(audit), min(others), 0):
        assert "Since the search" in api.label({free: "big", row: "big"}, explored=True).json()["detail"]
    assert api.label({free: "big", min(own): "big"}, explored=True).is_success
    assert (api.ok("project")["labelled"], api.ok("project")["audited"]) == (4, 1)

    api.set_team(audit_share=0.0, double_share=1.0)
    api.label(dict.fromkeys(others, "big"), person="bo")
    assert not others & set(positions(api, answered=True))
    assert others <= set(positions(api, person="bo", answered=True))
    api.until(lambda hand: others <= {each["row"] for each in hand["rows"]}, "hand", {"person": "cy", "n": 200})
    assert not others & {row for person in ("bo", "cy") for row in positions(api, person=person, answered=True)}


def test_a_goals_checks_are_neither_found_nor_answered(api_of, tmp_path):
    size = np.arange(200) + 0.5
    kinds = [("big" if row >= 100 else "small") if row % 3 == 0 else None for row in range(200)]
    table = pl.DataFrame({"size": size + 500 * (size > 100), "kind": kinds})
    project = qf.Project.create(tmp_path / "job", table, "kind", goal={"accuracy": 0.9}, random_state=0, n_jobs=1)
    project.query(10)
    project.release()
    checks = {each.row for each in project.__snapshot__().pursuit.claim.checks}
    api = api_of()
    assert checks
    assert not checks & set(positions(api, order="unsure"))
    assert api.label({min(checks): "big"}, explored=True).status_code == 400
