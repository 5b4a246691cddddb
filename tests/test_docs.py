"""Each page's ```python blocks run in order, in one namespace. A ```py block is a fragment, and does not run."""

import gzip
import re
import shutil
from importlib.resources import files
from pathlib import Path

import polars as pl
import pytest

import queryforest as qf

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
# A ```text block straight after the code is what the code prints.
BLOCK = re.compile(r"^```python\n((?:(?!```).*\n)*)```\n(?:\n```text\n((?:(?!```).*\n)*)```$)?", re.MULTILINE)


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that pages take a reader to have."""
    shutil.copy(ROOT / "docs/guides/sailing.csv", tmp_path)
    (tmp_path / "loans.csv").write_bytes(gzip.decompress((files(qf) / "cli/data/credit_data.csv.gz").read_bytes()))
    (tmp_path / "customers.csv").write_text("customer_id,spend\n007,12.5\n008,40\n")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_code_of_a_page_runs_and_prints_what_the_page_shows(page, capsys):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    namespace |= {"labels": ["good", "bad"] * 10} if page == README else {"qf": qf}  # what the reader brings
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python")
    for block in blocks:
        lines_before = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback names the page's own line
        exec(compile(lines_before + block[1], page, "exec"), namespace)
        printed = capsys.readouterr().out
        assert block[2] in (None, printed)


@pytest.mark.usefixtures("readers_folder")
def test_the_readmes_commands_lead_from_a_file_to_predictions(run):
    blocks = re.findall(r"^```sh\n(.*?)^```", README.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    for line in "".join(blocks).splitlines():
        program, command = line.partition("#")[0].strip().split(maxsplit=1)
        if program == "make":  # It would install, or start these tests again.
            assert f"\n{command}:" in (ROOT / "Makefile").read_text("utf-8")
            continue
        assert program == "queryforest"
        if command.startswith("teach"):
            batch = command.split()[-1]
            pl.read_excel(batch).with_columns(Risk="Status").write_excel(batch)
        status, _, told = run(command)
        assert status == 0, told
    assert qf.Project.open("job").status()["labelled"] == 20
    assert "<html" in Path("report.html").read_text("utf-8")
    assert len(pl.read_csv("predictions.csv")) == len(pl.read_csv("loans.csv"))


def test_links_and_pictures_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []


def test_the_table_of_sources_names_modules_that_exist():
    modules = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/evidence/sources.md").read_text("utf-8"))
    assert modules
    assert [name for name in modules if not (files(qf) / name).is_file()] == []


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: queryforest\.(\w+)$", (ROOT / "docs/reference/python.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(qf.__all__)
