"""Reading from and writing to SQLite, DuckDB and a real PostgreSQL server."""

import traceback
from datetime import UTC, date, datetime
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import polars as pl
import postgres_server
import pytest
from postgres_server import PASSWORD

import queryforest as qf
from queryforest.errors import QueryForestError
from queryforest.reading import queries
from queryforest.reading.formats import read_file
from queryforest.reading.read_options import ReadOptions
from queryforest.table.addresses import located, without_password
from queryforest.table.connecting import transaction
from queryforest.table.destinations import destination
from queryforest.table.streaming.stream import Stream
from queryforest.table.writing import write_table

ALL = "SELECT * FROM loans"
PIECES = ["Zq7", "Xk/", "Wv:", "Jy#", "Hu?", "Gt&", "Fs=", "Cp'", "Cp%27"]


def execute(url, *statements):
    with transaction(located(url), write=True) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def loans(start, stop):
    rows = (f"({n}, {n % 10}.5, 'town {n % 3}', {label(n) if n < 20 else 'NULL'})" for n in range(start, stop))
    return f"INSERT INTO loans VALUES {', '.join(rows)}"


def label(n):
    return "'good'" if n % 10 < 5 else "'bad'"


def filled(url):
    execute(url, "CREATE TABLE loans (id INTEGER, amount DOUBLE PRECISION, town TEXT, status TEXT)", loans(0, 150))
    return url


@pytest.fixture(scope="session")
def server(postgresql_installed):
    with postgres_server.running() as host:
        yield host


@pytest.fixture
def postgresql(server):
    url, schema = f"postgresql://tester:{PASSWORD}@{server}/postgres", f"s{uuid4().hex}"
    execute(url, f"CREATE SCHEMA {schema}")
    yield filled(f"{url}?options=-csearch_path%3D{schema}")
    execute(url, f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def sqlite(tmp_path):
    return filled(f"sqlite:///{tmp_path}/the #1 shop?.db")


@pytest.fixture
def duckdb(tmp_path):
    return filled(f"duckdb:///{tmp_path}/shop.duckdb")


@pytest.fixture(params=["sqlite", "duckdb", "postgresql"])
def url(request):
    return request.getfixturevalue(request.param)


def test_a_job_goes_from_a_database_and_back(url, run, tmp_path):
    said = []

    def ok(*words):
        status, out, err = run(list(words))
        assert status == 0, err
        said.append(out + err)
        return said[-1]

    assert "150 rows, 4 columns" in ok("inspect", url, "--sql", ALL)
    assert f"--sql '{ALL}'" in said[-1]
    ok("init", "job", url, "--sql", ALL, "--target", "status", "--id", "id", "--model", "forest")
    execute(url, loans(150, 160))
    assert "Added 10 rows, with 0 labels. Left out 150" in ok("add", "job", url, "--sql", ALL)
    assert 'Wrote 20 rows to the table "labels"' in ok("export", "job", "-o", url, "--table", "labels")
    assert qf.read_table(url, sql="SELECT id, status FROM labels WHERE id = 7").rows() == [(7, "bad")]
    assert "To replace it, give --force" in run(["export", "job", "-o", url, "--table", "labels", "--all"])[2]
    ok("export", "job", f"--output={url}", "--table", "labels", "--all", "--cells", "--force")
    assert len(qf.read_table(url, sql="SELECT * FROM labels")) == 160
    ok("predict", "job", "-o", url, "--table", "own")
    assert len(qf.read_table(url, sql="SELECT id FROM own JOIN labels USING (id) JOIN loans USING (id)")) == 160
    ok("save-model", "job", "-o", "model.qf")
    ok("predict", "job", "-o", "own.parquet")
    for at, source in enumerate(["job", "model.qf"]):
        ok("predict", source, url, "--sql", ALL, "-o", url, "--table", f"p{at}")
        written, own = qf.read_table(url, sql=f"SELECT * FROM p{at} ORDER BY id"), pl.read_parquet("own.parquet")
        assert written.columns == own.columns
        assert [row[1:] for row in written.rows()] == [pytest.approx(row[1:]) for row in own.rows()]
    ok("history", "job")
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not [piece for piece in PIECES if piece in "".join(said)]
    assert PASSWORD[:6].encode() not in stored


@pytest.mark.filterwarnings("ignore::queryforest.errors.QueryForestWarning")
def test_without_ids_a_query_is_not_added(sqlite, tmp_path):
    project = qf.Project.create(tmp_path / "job", sqlite, "status", sql=ALL)
    with pytest.raises(QueryForestError, match="no id column, so it cannot tell"):
        project.add(sqlite, sql=ALL)
    project.configure(id_column="id")
    assert project.add(sqlite, sql=ALL).known == 150
    with pytest.raises(QueryForestError, match="project's own files"):
        project.export(tmp_path / "job/project.db", table="labels", force=True)


def test_without_a_query_the_tables_are_listed(url, run):
    execute(url, 'CREATE VIEW "Odd view" AS SELECT 1 AS x')
    status, _, err = run(["inspect", url])
    assert status == 1
    assert '"Odd view"' in err
    assert "loans" in err
    assert "--sql 'SELECT * FROM" in err


@pytest.mark.parametrize("system", ["sqlite", "duckdb"])
def test_a_plain_path_works_and_a_mistyped_one_makes_no_file(system, request, tmp_path):
    file = located(request.getfixturevalue(system)).file
    assert len(qf.read_table(file, sql=ALL)) == 150
    for wrong in (tmp_path / "typo.db", f"{system}:///{tmp_path}/typo.db"):
        with pytest.raises(QueryForestError, match="There is no file"):
            qf.read_table(wrong, sql=ALL)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM loans RETURNING id",
        "DROP TABLE loans",
        "SELECT 1; COMMIT; DELETE FROM loans",
        "WITH gone AS (DELETE FROM loans RETURNING id) SELECT * FROM gone",
        "VACUUM INTO 'copy.db'",
        "COPY loans TO 'copy.db'",
    ],
)
def test_a_query_changes_nothing(url, sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(QueryForestError, match="cannot be read"):
        qf.read_table(url, sql=sql)
    assert len(qf.read_table(url, sql=ALL)) == 150
    assert not Path("copy.db").exists()


def test_a_query_is_sent_as_typed_and_runs_once(url):
    sql = "SELECT id, ':x ? %s' AS t FROM loans WHERE town LIKE '%1' ORDER BY random() LIMIT 30;"
    rows = qf.read_table(url, sql=sql)
    assert rows["id"].n_unique() == 30
    assert set(rows["t"]) == {":x ? %s"}
    with pytest.raises(QueryForestError, match="gives no rows"):
        qf.read_table(url, sql=f"{ALL} WHERE id < 0")


def test_two_columns_of_one_name_are_refused(sqlite):
    with pytest.raises(QueryForestError, match='"id"'):
        qf.read_table(sqlite, sql="SELECT id, amount AS id FROM loans")


@pytest.mark.parametrize("first_rows", [1, 40, 1000])
def test_sqlite_columns_may_change_type_or_be_empty_for_long(sqlite, first_rows, monkeypatch):
    monkeypatch.setattr(queries, "_FIRST_ROWS", first_rows)
    monkeypatch.setattr(queries, "_FETCHED_CELLS", 50)
    sql = """SELECT iif(id < 140, NULL, id) AS late, iif(id < 145, id, 0.5) AS halves, NULL AS empty,
        iif(id = 149, 'oops', 1.234) AS stray, iif(id < 50, 7, 'A' || id) AS code FROM loans"""
    read = read_file(sqlite, ReadOptions(sql=sql))
    assert read.frame.row(0) == (None, 0.0, None, 1.234, "7")
    assert read.frame.row(-1) == (149, 0.5, None, None, "A149")
    assert "row 150" in str(read.warnings[0])


@pytest.mark.parametrize("system", ["duckdb", "postgresql"])
def test_rich_types_keep_their_values(system, request):
    key = str(uuid4())
    sql = f"""SELECT 1.234::numeric(9, 3) AS price, 12345678901234567890123::numeric(30) AS long, '{key}'::uuid AS key,
        '{{"a": 1}}'::json AS record, ARRAY[0.5, 2.5] AS vector, ARRAY['a', 'b'] AS words, true AS flag,
        '2024-07-01 12:00:00+05'::timestamptz AS moment, '2024-02-01'::date AS day, 5::numeric(9) AS whole"""
    row = qf.read_table(request.getfixturevalue(system), sql=sql).row(0)
    assert row[:7] == (1.234, "12345678901234567890123", key, '{"a": 1}', "[0.5, 2.5]", '["a", "b"]', True)
    assert row[7:] == (datetime(2024, 7, 1, 7, tzinfo=UTC), date(2024, 2, 1), 5)


@pytest.mark.filterwarnings("ignore:20 rows that the project has")
def test_a_project_learns_from_rich_types(postgresql, tmp_path):
    sql = """SELECT md5(id::text)::uuid AS id, amount::numeric, ARRAY[amount, id, 1] AS vector, status,
        '2024-03-01'::timestamptz + id * interval '1 day' AS moment, id * interval '1 hour' AS wait FROM loans"""
    project = qf.Project.create(tmp_path / "job", postgresql, "status", id_column="id", sql=sql)
    kinds = {each.name: each.kind for each in project.schema.columns}
    assert [kinds[name] for name in ("amount", "vector", "moment")] == ["numeric", "vector", "date"]
    assert project.add(postgresql, sql=sql).known == 150
    assert project.export(postgresql, table="labels", cells=True) == 20


@pytest.mark.parametrize("name", ['x"; DROP TABLE loans; --', "50% :of ? %(it)s $1", "Größe.select"])
def test_odd_names_and_values_stay_text(url, name):
    values = [name, "'); DROP TABLE loans; --", "=1\t\\N\n2", None]
    frame = pl.DataFrame({name: values, "order": [1.5, float("nan"), None, 2.0], "c0": [True, False, None, True]})
    write_table(frame, destination(url, name, False))
    rows = qf.read_table(url, sql='SELECT * FROM "{}"'.format(name.replace('"', '""')))
    assert rows.columns == frame.columns
    assert rows.rows() == frame.fill_nan(None).rows()
    assert len(qf.read_table(url, sql=ALL)) == 150


@pytest.mark.parametrize("system", ["duckdb", "postgresql"])
def test_a_table_can_be_in_a_schema(system, request):
    url, schema = request.getfixturevalue(system), f"s{uuid4().hex}"
    execute(url, f"CREATE SCHEMA {schema}")
    write_table(pl.DataFrame({"x": [1]}), destination(url, f"{schema}.labels", False))
    assert qf.read_table(url, sql=f"SELECT * FROM {schema}.labels").rows() == [(1,)]
    execute(url, f"DROP SCHEMA {schema} CASCADE")


def test_postgresql_does_not_cut_a_name_short(postgresql):
    with pytest.raises(QueryForestError, match="63 bytes"):
        write_table(pl.DataFrame({"é" * 32: [1]}), destination(postgresql, "labels", True))


def test_a_failure_leaves_the_old_table_and_no_new_file(url, tmp_path):
    def blocks(names):
        yield pl.DataFrame({"x": [1]})
        raise KeyboardInterrupt

    for place in (url, tmp_path / "new.db", tmp_path / "new.duckdb"):
        with pytest.raises(KeyboardInterrupt):
            write_table(Stream({"x": pl.Int64()}, 2, blocks), destination(place, "loans", True))
    assert qf.read_table(url, sql=ALL).shape == (150, 4)
    assert not list(tmp_path.glob("new*"))


@pytest.mark.parametrize("spelt", [PASSWORD, quote(PASSWORD, safe="")])
@pytest.mark.parametrize("form", ["tester:{}@HOST/postgres", "tester@HOST/postgres?password={}&sslmode=disable"])
def test_a_password_is_used_and_never_shown(server, form, spelt, run):
    url = f"postgresql://{form.replace('HOST', server).format(spelt)}"
    assert qf.read_table(url, sql="SELECT 1 AS x").rows() == [(1,)]
    wrong = [url.replace(*pair) for pair in [("Zq7", "Zq77"), ("/postgres", "/none"), (server, "127.0.0.1:port")]]
    wrong += [url.replace("postgresql:", "mysql:"), url.replace("://", ":/"), Path(url)]
    said = ""
    for each in [url, *wrong]:
        with pytest.raises(QueryForestError) as caught:
            qf.read_table(each, sql="SELECT nothing")
        said += "".join(traceback.format_exception(caught.value))
        said += "".join(run(["inspect", str(each), "--sql", "SELECT nothing"])[1:])
    for words in (["train", url, "--target", "y", "-o", "m.qf"], ["status", url], ["inspect", "a", url], [url]):
        status, out, err = run(words)
        assert status
        said += out + err
    assert "password authentication failed" in said
    assert not [piece for piece in PIECES if piece in said]


@pytest.mark.parametrize(
    "url", ["sqlite:///a.db?password=Zq7", "duckdb:///a.duckdb?my_token=Zq7", "sqlite:///me:Zq7@a.db"]
)
def test_a_password_for_a_file_is_refused_unshown(url, run):
    status, out, err = run(["inspect", url, "--sql", ALL])
    assert (status, "without a password" in err, "Zq7" in out + err) == (1, True, False)


@pytest.mark.parametrize("system", ["sqlite", "duckdb"])
def test_a_name_in_other_capitals_is_taken_too(system, request):
    with pytest.raises(QueryForestError, match='has a table "LOANS" already'):
        write_table(pl.DataFrame({"a": [1]}), destination(request.getfixturevalue(system), "LOANS", False))


def test_a_url_without_a_password_is_left_as_it_is():
    for url in ("postgresql://me@host:5432/db?sslmode=require", "postgresql:///db?host=/run", "tcp://host:8786"):
        assert without_password(url) == (url, {})


def test_options_that_do_not_fit_are_refused(sqlite, tmp_path):
    (file := tmp_path / "a.csv").write_text("x\n1\n")
    with pytest.raises(QueryForestError, match="is no SQLite or DuckDB"):
        qf.read_table(file, sql=ALL)
    with pytest.raises(QueryForestError, match="Only a database takes a query"):
        qf.Project.create(tmp_path / "job", pl.DataFrame({"x": [1, 2]}), sql=ALL)
    with pytest.raises(QueryForestError, match="is no database"):
        destination(file, "labels", True)
    with pytest.raises(QueryForestError, match="Name the table"):
        destination(sqlite, None, True)


def test_tags_are_written_as_a_file_spells_them_and_read_again(sqlite, tmp_path):
    sql = "SELECT id, amount, CASE id WHEN 0 THEN 'b;a' WHEN 1 THEN 'none' WHEN 2 THEN 'a' END AS tags FROM loans"
    project = qf.Project.create(tmp_path / "job", sqlite, "tags", task="tags", id_column="id", sql=sql)
    project.export(sqlite, table="labels")
    assert qf.read_table(sqlite, sql="SELECT '>' || tags FROM labels").to_series().to_list() == [">a;b", ">none", ">a"]
