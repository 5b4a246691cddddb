import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import queryforest as qf

RANDOM = np.random.default_rng(0)
FRAME = pl.DataFrame({"id": range(5000), "a": RANDOM.normal(size=5000), "price": RANDOM.choice([1.5, 10.0], 5000)})
PRICES = FRAME["price"].to_numpy()


@pytest.fixture
def project(tmp_path):
    return qf.Project.create(tmp_path / "job", FRAME, id_column="id", cost_column="price", random_state=0)


def test_status_follows_labels_skips_audits_and_undo(project, tmp_path):
    written = project.write_batch(tmp_path / "batch.csv", budget=45)
    assert (written.rows > 20, 43.5 < written.cost <= 45) == (True, True)
    assert project.status()["cost"] == {"column": "price", "spent": 0, "pending": written.cost}
    rows = project.pending().rows
    project.teach(rows=rows[1:], labels=np.arange(len(rows) - 1) % 2, person="Ann")
    project.skip(rows=rows[:1])
    spent = PRICES[rows[1:]].sum()
    assert project.status()["step"]["arguments"] == ["--budget", "45"]
    audit = project.audit(50, budget=40)
    project.teach(audit, [0, 1, 0, 1])
    assert project.status()["cost"]["spent"] == spent + PRICES[audit.rows].sum()
    project.undo()
    project.release()
    again = project.write_second_opinion(tmp_path / "second.csv", 3, person="Bo")
    project.teach(project.pending(), [0, 0, 0], person="Bo")
    assert project.status()["cost"] == {"column": "price", "spent": spent + again.cost, "pending": 0}


def test_status_loads_no_polars(project):
    project.teach(rows=[0, 4999], labels=[0, 1])
    code = "import sys, queryforest as qf; print(qf.Project.open(sys.argv[1]).status()['cost']['spent'])"
    command = [sys.executable, "-c", f"{code}; assert 'polars' not in sys.modules", project.path]
    assert float(subprocess.check_output(command)) == PRICES[0] + PRICES[4999]


def test_added_rows_bring_their_costs_or_nothing_is_added(project, tmp_path):
    new = pl.DataFrame({"id": [7000, 7001], "a": [0.1, 0.2]})
    for bad in (None, -1.0, "ask"):
        with pytest.raises(qf.QueryForestError, match='cost "price" of id 7000'):
            project.add(new.with_columns(price=pl.lit(bad)))
    assert project.status()["rows"] == 5000
    (tmp_path / "new.csv").write_text("id;a;price\n7000;0,1;0,25 EUR\n7001;0,2;12,50 EUR\n")
    project.add(tmp_path / "new.csv")
    assert project.query(budget=1).ids.tolist() == [7000]
    assert project.status()["cost"]["pending"] == 0.25


def test_the_cost_column_can_be_changed_and_a_bad_one_changes_nothing(project, tmp_path):
    with pytest.raises(qf.QueryForestError, match=r'cost "a" of id \d+ is negative'):
        project.configure(cost_column="a")
    with pytest.raises(qf.QueryForestError, match=r'cost "a" of row \d+ \(from 0\) is negative'):
        qf.Project.create(tmp_path / "other", FRAME, cost_column="a")
    assert (project.settings()["cost_column"], (tmp_path / "other").exists()) == ("price", False)
    project.configure(cost_column="")
    assert project.status()["cost"] is None
    with pytest.raises(qf.QueryForestError, match="no cost column"):
        project.query(budget=5)
    project.configure(cost_column="price")
    assert len(project.query(budget=3)) == 2


def test_the_tables_own_labels_cost_nothing(tmp_path):
    table = FRAME.with_columns(label=pl.when(pl.col("id") < 4).then(pl.col("id") % 2))
    assert qf.Project.create(tmp_path / "job", table, ignore=["id"], cost_column="price").status()["cost"]["spent"] == 0
