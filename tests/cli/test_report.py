import base64
import hashlib
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.display.quantities import percent, quantity
from queryforest.project.overview import overview_of

HOSTILE = "<script>'\"&{{7*7}}"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def job(**options):
    signal, noise = np.random.default_rng(0).uniform(size=(2, 300))
    table = pl.DataFrame({"noise": noise, f"column{HOSTILE}": signal})
    return qf.Project.create("job", table, f"target{HOSTILE}", model="forest", random_state=0, **options), signal


def test_a_report_finds_the_rule_and_the_wrong_label_and_keeps_names_text(run):
    project, signal = job()
    truth, wrong = np.where(signal > 0.5, f"high{HOSTILE}", "low"), int(signal[:80].argmax())
    project.teach(rows=range(80), labels=truth[:80], person=f"A{HOSTILE}")
    project.teach(rows=[wrong], labels=["low"], person="B")
    audit = project.audit(60)
    project.teach(audit, truth[audit.rows], person="B")
    assert run("report job -o report.html")[0] == 0
    page = Page("report.html")
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not page.attributes & {"style", "src", "href"}
    for name in ("column", "target", "high", "A"):
        assert name + HOSTILE in page.text
    assert "1 row in dispute" in page.text
    assert project.status()["estimate"]["audited"] == 60
    overview = json.loads(json.dumps(overview_of(project._workspace), allow_nan=False))
    assert overview["columns"][0]["name"] == f"column{HOSTILE}"
    assert float(overview["sketch"]["children"][0]["condition"]["up_to"]) == pytest.approx(0.5, abs=0.05)
    assert overview["doubts"][0]["id"] == str(wrong)
    assert overview["timeline"][-1]["labels"] == 140


def test_a_report_of_numbers_counts_every_label(run):
    project, signal = job(task="regression")
    project.teach(rows=range(40), labels=signal[:40])
    audit = project.audit(30)
    project.teach(audit, signal[audit.rows])
    assert run("report job -o report.html")[0] == 0
    assert "Average error" in Page("report.html").text
    assert sum(each["labels"] for each in overview_of(project._workspace)["ranges"]) == 40


def test_an_empty_job_says_what_to_do_and_its_policy_admits_its_style(run):
    job()
    assert run("report job -o report.html")[0] == 0
    html = Path("report.html").read_text("utf-8")
    assert "queryforest audit job -n 200" in html
    digest = hashlib.sha256(re.search("<style>(.*)</style>", html, re.DOTALL)[1].encode()).digest()
    assert f"default-src 'none'; style-src 'sha256-{base64.b64encode(digest).decode()}'" in html


def test_the_fixed_answer_is_judged_on_the_same_rows_as_the_model(run):
    project, signal = job()
    truth = np.where(signal > 0.8, "rare", "common")
    taught = [*np.flatnonzero(truth == "rare")[6:], *np.flatnonzero(truth == "common")[:20]]
    project.teach(rows=taught, labels=truth[taught])
    audit = project.audit(300)
    project.teach(audit, truth[audit.rows])
    assert overview_of(project._workspace)["baseline"] == {
        "name": "common",
        "accuracy": pytest.approx(1 - 6 / len(audit)),
    }


def test_a_finished_job_is_not_told_to_label_more(run):
    project, signal = job()
    project.teach(rows=range(300), labels=np.where(signal > 0.5, "high", "low"))
    assert run("report job -o report.html")[0] == 0
    text = Page("report.html").text
    assert not [words for words in ("are the same", "queryforest query", "queryforest audit") if words in text]


def test_a_released_audit_is_not_waited_for(run):
    project, _ = job()
    project.audit(30)
    assert run("report job -o report.html")[0] == 0
    assert "Label the 30 rows handed out" in Page("report.html").text
    project.release()
    assert run("report job -o report.html")[0] == 0
    assert "queryforest audit job" in Page("report.html").text


def test_a_report_replaces_only_an_earlier_one(run):
    job()
    Path("mine.html").write_text("mine")
    assert "--force" in run("report job -o mine.html")[2]
    assert Path("mine.html").read_text() == "mine"
    assert ".html" in run("report job -o report.csv")[2]
    assert [run("report job -o report.html")[0] for _ in range(2)] == [0, 0]


def test_numbers_are_short_and_never_round_to_none_or_all():
    assert [percent(each) for each in (0, 0.0004, 0.052, 0.5, 0.9996)] == ["0%", "0.04%", "5.2%", "50%", "99.96%"]
    assert [quantity(1234.56), quantity(0.012345), quantity(2000.25, 1)] == ["1,235", "0.0123", "2,000.25"]
