"""A lab's export: several analytes, units, and numbers on another scale."""

from pathlib import Path

import polars as pl
import pytest

import queryforest as qf
from queryforest.reading.units import split_unit

pytestmark = pytest.mark.filterwarnings("default::queryforest.errors.QueryForestWarning")

ROWS = pl.DataFrame({"id": [f"s{n}" for n in range(30)], "x": [n % 7 + 0.5 for n in range(30)]})


@pytest.fixture
def project(run):
    return qf.Project.create("job", ROWS, "strength", id_column="id", task="regression", strategy="random")


@pytest.fixture
def teach(run, project):
    def teach(lines, *flags, head="id;strength", name="lab.csv"):
        Path(name).write_text("\n".join([head, *lines]), encoding="utf-8")
        code, shown, said = run(["teach", "job", name, *flags])
        return code, " ".join((shown + said).split())

    return teach


def labels(project):
    return dict(project.history().filter(~pl.col("undone")).select("id", "strength").rows())


def export(first="{}", second="{}"):
    pairs = (("Density", second, 2400), ("Strength", first, 30))
    return [f"s{n};{name};{n * 7};{form.format(base + n)}" for n in range(4) for name, form, base in pairs]


@pytest.mark.parametrize("column", ["Analyte", "Was"])
@pytest.mark.parametrize("flags", [(), ("--average",)])
@pytest.mark.parametrize("forms", [("{}", "{}"), ("{} MPa", "{} kg/m³")])
def test_the_column_of_analytes_is_named(teach, project, column, flags, forms):
    head = f"id;{column};Age;strength"
    code, said = teach(export(*forms), *flags, head=head)
    assert code
    assert f"--where {column}=Strength" in said.replace('"', "")
    assert "--average" not in said
    assert teach(export(*forms), "--where", f"{column}=strength", *flags, head=head)[0] == 0
    assert labels(project) == {"s0": 30, "s1": 31, "s2": 32, "s3": 33}


def test_another_condition_is_no_repeat_and_the_same_takes_no_correction_back(teach, project):
    def part(condition):
        return teach(export(), "--where", "Test=Strength", "--where", condition, head="id;Test;Age;strength")[1]

    assert "2 new labels" in part("Age<10")
    assert "2 new labels" in part("Age>=10")
    project.teach(ids=["s0"], labels=[35])
    assert "taught before" in part("Age<10")
    assert labels(project) == {"s0": 35, "s1": 31, "s2": 32, "s3": 33}
    assert '"Age" has "0", "7"' in part("Age>99")
    assert 'no column "Ages"' in part("Ages>9")


def test_replicates_are_still_averaged(teach, project):
    lines, head = ["s0;1;30", "s0;2;32", "s1;1;40", "s1;2;44"], "id;Run;strength"
    assert all(flag in teach(lines, head=head)[1] for flag in ("--average", "Run=1"))
    assert "Warning" not in teach(lines, "--average", head=head)[1]
    assert labels(project) == {"s0": 31, "s1": 42}
    assert "Their mean was taken" in teach(["s2;wet;30", "s2;dry;32"], "--average", head=head)[1]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *{"31.5 MPa": 31.5, "31,5MPa": 31.5, "2400 kg/m³": 2400, "12 µg/L": 12, "5 %": 0.05, "-4 °C": -4}.items(),
        *{"1e3": 1000, "1e3 Pa": 1000, "2E-2g": 0.02, "3eV": 3, "1 200 psi": 1200}.items(),
        *{"12 mg/kg dw": 12, "7.2 pH": 7.2, "900 cycles": 900, "5 zł": 5}.items(),
        *dict.fromkeys(["5k", "5M", "3 to 4", "12 A4", "5 million", "3-4 MPa", "<5 MPa", "5 ft 3", "2 m 3 s"]).items(),
    ],
)
def test_a_unit_is_understood_and_nothing_else_passes_for_one(teach, project, cell, value):
    assert (teach([f"s0;{cell}"])[0] == 0) == (value is not None)
    assert labels(project) == ({} if value is None else {"s0": value})


def test_spellings_of_a_unit_are_one():
    assert len({split_unit(cell)[1] for cell in ("1 µg/L", "1 μg/l", "1ug / L")}) == 1
    assert split_unit("1 kg/m³") == split_unit("1 kg/m^3")
    assert split_unit("1 mPa") != split_unit("1 MPa")


def test_units_must_agree(teach, project):
    assert '"4500 psi" is in psi' in teach(["s0;30 MPa", "s1;31 MPa", "s2;4500 psi"])[1]
    assert "has no unit" in teach(["s0;30 MPa", "s2;4500"])[1]
    assert "different units" in teach(["s0;30;MPa", "s2;4500;psi"], head="id;strength;Unit")[1]
    assert labels(project) == {}
    assert teach(["s0;30;MPa"], head="id;strength;Unit")[0] == 0
    assert "earlier ones are in MPa" in teach(["s1;4 ksi"])[1]
    assert teach(["s1;31 N/mm2"], "--checked")[0] == 0
    project.undo()
    project.undo()
    assert teach(["s1;4 ksi"])[0] == 0


def test_a_tables_target_may_have_a_unit(run):
    table = ROWS.with_columns(y=pl.format("{},5 MPa", pl.int_range(pl.len()) + 20))
    table.write_csv("data.csv", separator=";")
    assert run("init job data.csv --target y --id id --task regression")[0] == 0
    assert qf.Project.open("job").history()["y"].to_list() == [n + 20.5 for n in range(30)]
    assert qf.Project.create("other", table, "y", task="regression").history()["y"][0] == 20.5
    Path("lab.csv").write_text("id,y\ns0,4 ksi")
    assert "earlier ones are in MPa" in run("teach job lab.csv")[2]
    Path("mixed.csv").write_text("x,y\n1,30 MPa\n2,31 MPa\n3,4500 psi")
    assert "is in psi" in run("init third mixed.csv --target y --task regression")[2]


def test_another_scale_stops_a_file_and_high_values_do_not(teach, project):
    teach([f"s{n};{20 + 3 * n}" for n in range(10)])
    psi = [f"s{n};{145 * (20 + n)}" for n in range(10, 14)]
    for flags in ((), ("--dry-run",)):
        code, said = teach(psi, *flags)
        assert code
        assert "another scale" in said
        assert "--checked" in said
    assert len(labels(project)) == 10
    assert "Warning" not in teach([f"s{n};{70 + n}" for n in range(20, 24)])[1]
    assert teach(psi, "--checked")[0] == 0
    assert labels(project)["s10"] == 4350


def test_python_warns_of_another_scale(project):
    for learner in (project, qf.ActiveLearner(ROWS, id_column="id", task="regression", strategy="random")):
        learner.teach(rows=range(10), labels=range(20, 50, 3))
        with pytest.warns(qf.QueryForestWarning, match="another scale"):
            learner.teach(rows=[10, 11, 12], labels=[4000, 4500, 5000])
