import io
import re
import threading

import polars as pl
import pytest
from scipy import sparse

import queryforest as qf
from queryforest.cli import main
from queryforest.project.dispatch import hand_out_again
from queryforest.project.serving.desk import Desk
from queryforest.project.serving.lookups import Lookups
from queryforest.project.workspace import Workspace

TRUTH = {row: "big" if row >= 100 else "small" for row in range(0, 200, 4)}


def settled(progress):
    return not progress["refreshing"]


def test_the_history_is_searched_and_paged_newest_first(api):
    api.label({1: "small", 2: "small"})
    api.label({150: "big"}, "Émile", note="100% SURE")
    api.label({3: None})
    api.label({2: "big"}, "bob")
    api.label({9: "big"}, key="slip")
    api.ok("undo", {"person": "ann", "key": "slip"})

    def found(**query):
        return [(each["id"], each["label"]) for each in api.ok("history", **query)["entries"]]

    assert found() == [("0002", "big"), ("0003", None), ("0150", "big"), ("0001", "small")]
    assert found(offset=1, limit=2) == found()[1:3]
    assert api.ok("history", limit=1)["total"] == 4
    assert found(person="ann") == [("0003", None), ("0002", "small"), ("0001", "small")]
    assert found(label="small") == found(search="SMA") == [("0001", "small")]
    assert found(skipped=True) == [("0003", None)]
    assert found(search="émile") == found(search="% sure") == found(search="015") == [("0150", "big")]
    assert found(search="' OR 1=1 --") == found(search="_") == []


def test_the_history_withholds_a_label_that_waits_for_a_second_opinion(api):
    api.label({1: "small"})
    hand_out_again(Workspace(api.site.folder), 1, "bob", 0)
    assert api.ok("history") == {"total": 0, "withheld": 1, "entries": []}
    assert api.ok("history", person="ann", viewer="bob") == {"total": 0, "withheld": 1, "entries": []}
    assert api.ok("history", viewer="ann")["total"] == api.ok("history", person="ann", viewer="ann")["total"] == 1


def test_a_label_is_withheld_from_when_it_falls_due_until_the_second_opinion_is_in(api):
    api.set_team(double_share=1.0)
    (row,) = (each["row"] for each in api.hand("ann", 1))
    api.label({row: "small"})
    assert [api.ok("history", viewer=name)["total"] for name in ("ann", "bob")] == [1, 0]
    api.label({row: "big"}, "bob")
    assert api.ok("history", person="ann", viewer="bob")["total"] == 1


def test_a_doubt_does_not_give_away_a_label_that_waits_for_a_second_opinion(api):
    api.label(TRUTH | {192: "small"})
    api.until(settled, "progress")
    hand_out_again(Workspace(api.site.folder), len(TRUTH), "bob", 0)
    assert 192 in [each["row"] for each in api.ok("progress", viewer="ann")["doubts"]]
    assert api.ok("progress", viewer="bob")["doubts"] == []


def test_progress_lists_doubts_and_conflicts_and_keeps_text_as_text(api):
    assert "qf-report" in api.until(settled, "progress")["html"]
    api.label(TRUTH | {192: "small"}, "<script>")
    api.label({8: "big"}, "bob")
    progress = api.until(settled, "progress")
    assert (192, "0192", "small", "big") in [tuple(each.values())[:4] for each in progress["doubts"]]
    answers = [{"person": "<script>", "label": "small"}, {"person": "bob", "label": "big"}]
    assert progress["conflicts"] == [{"row": 8, "id": "0008", "answers": answers, "text": None}]
    assert "&lt;script&gt;" in progress["html"]
    assert not re.search(r'<script|<style|\sstyle=|class="command"', progress["html"])


def test_progress_is_never_waited_for_and_tells_of_a_failure(api, monkeypatch):
    go_on = threading.Event()

    def fail(*_, **__):
        go_on.wait(60)
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr("queryforest.project.serving.reports.overview_of", fail)
        assert (api.ok("progress")["html"], api.ok("progress")["refreshing"]) == (None, True)
        assert api.label({1: "big"}).status_code == 200
        go_on.set()
        assert "MemoryError" in api.until(lambda progress: progress["problem"], "progress")["problem"]
    assert api.until(lambda progress: progress["html"], "progress")["problem"] is None


@pytest.mark.parametrize(
    ("route", "command"),
    [
        ("labels.csv", "export --audit"),
        ("labels.csv?cells=true", "export --audit --cells"),
        ("predictions.csv", "predict"),
    ],
)
def test_a_download_is_the_commands_file(api, tmp_path, route, command):
    api.label(TRUTH)
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), str(api.site.folder), "-o", str(tmp_path / "out.csv")])
    response = api.get(f"downloads/{route}")
    assert response.content == (tmp_path / "out.csv").read_bytes()
    assert response.headers["content-disposition"].startswith("attachment")


def test_a_download_holds_no_formula(api):
    api.label({1: "big"}, "@ann", note="=1+1")
    labels = pl.read_csv(io.BytesIO(api.get("downloads/labels.csv").content))
    assert labels.select("labelled_by", "note").row(0) == ("'@ann", "'=1+1")


def test_predictions_without_labels_are_refused_with_the_cause(api):
    response = api.get("downloads/predictions.csv")
    assert (response.status_code, "label" in response.json()["detail"]) == (400, True)


def test_a_download_for_excel_keeps_its_accents(api):
    api.label({1: "big"}, "Zoë")
    assert (
        api.get("downloads/labels.csv?excel=true").content == b"\xef\xbb\xbf" + api.get("downloads/labels.csv").content
    )


def test_the_history_finds_words_in_the_rows_and_shows_the_cells_that_hold_them(api_of, sizes, monkeypatch):
    story = "filler " * 60 + "the ÉCLAIR was stale"
    texts = pl.Series([story if row in (7, 8) else f"plain cake {row}" for row in range(200)])
    api = api_of(sizes.with_columns(review=texts), classes=["small", "big"], id_column="code", ignore=["review"])
    api.label({7: "small", 9: "small"})

    def found(search):
        return [each["row"] for each in api.ok("history", search=search)["entries"]]

    assert found("éclair") == found("stale  small 7.5") == [7]
    assert found('"stale small"') == found(".5") == []  # as in Explore
    assert found('"ÉCLAIR" 7.50') == [7]
    assert found("éclair cake") == found(".*") == []
    monkeypatch.setattr("queryforest.project.serving.contents._KEPT_BYTES", 0)
    api.label({8: "big"})
    assert found("éclair") == found("éclair") == [8, 7]
    first, second = api.ok("history", search="8.5 éclair", cells=2)["entries"][0]["cells"]
    assert {first["text"], second["text"]} == {"8.5", f"…{story[-56:]}"}
    assert api.get("history", params={"search": " ".join(map(str, range(60)))}).status_code == 400


def test_what_was_reviewed_leaves_the_list_at_once_and_the_counts_follow(api, monkeypatch):
    assert api.until(settled, "progress")["doubts_need"] == 20
    api.label(TRUTH)
    api.label(dict.fromkeys(range(0, 48, 4), "big"), "bob")
    api.label(dict.fromkeys(range(0, 48, 4), "small"), "ann", review=True)
    api.label(dict.fromkeys(range(100, 148, 4), "small"), "bob")
    before = api.until(settled, "progress")
    assert (len(before["conflicts"]), before["doubts_need"]) == (10, None)
    assert before["to_review"] >= 12

    monkeypatch.setattr(api.site.job().desk, "in_background", lambda work: None)
    api.label({100: "big"}, review=True)
    api.hand("cy", 7)
    after = api.ok("progress")
    assert [each["row"] for each in after["conflicts"]] == list(range(104, 144, 4))
    assert after["to_review"] == before["to_review"] - 1
    assert "<dt>Out for labelling</dt><dd>7</dd>" in after["html"]


def test_a_correction_can_be_doubted_and_a_label_that_was_kept_is_not(api):
    api.label(TRUTH | {8: "big"})
    api.label({192: "small", 8: "big"}, review=True)
    doubted = [each["row"] for each in api.until(settled, "progress")["doubts"]]
    assert (192 in doubted, 8 in doubted) == (True, False)


def test_numbers_that_differ_only_by_rounding_are_in_no_dispute(api_of, sizes):
    api = api_of(sizes, task="regression", id_column="code")
    api.label({1: "39.58", 2: "39.4", 3: "39.6", 4: "40"})
    api.label({1: "39.6", 2: "39", 3: "39.7", 4: "40.0001"}, "bob")
    assert [each["row"] for each in api.until(settled, "progress")["conflicts"]] == [2, 3]


def test_the_history_searches_tags_odd_cells_and_a_sparse_matrix(api_of, sizes, tmp_path):
    odd = sizes.with_columns(words=pl.concat_list("colour", pl.lit("teal")), wait=pl.duration(hours=pl.col("size")))
    api = api_of(odd, task="tags", id_column="code", ignore=["words"])
    number = api.label({1: "a;b", 2: "none"}).json()["number"]
    for undone, total in ((True, 0), (False, 2)):
        assert api.put(f"history/{number}", json={"person": "bob", "undone": undone}).is_success
        assert api.ok("history", search="teal", cells=3)["total"] == total
    assert [each["label"] for each in api.ok("history")["entries"]] == ["none", "a;b"]

    qf.Project.create(tmp_path / "sparse", sparse.csr_matrix([[0, 7.5], [2.25, 0], [1, 1]]), "kind")
    lookups = Lookups(desk := Desk(Workspace(tmp_path / "sparse")))
    desk.record("k", "ann", [(0, "x"), (1, "y")])
    (entry,) = lookups.history("ann", 0, 10, "2.25", cells=1)["entries"]
    assert (entry["row"], "2.25" in entry["cells"][0]["text"]) == (1, True)
