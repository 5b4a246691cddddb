"""Each page's code runs in order, in one folder and one namespace. A ```text block straight after it is its output.

Every ```python block runs, and must print just that. A ```py block is a fragment, and does not run. The ```sh blocks of
the README and the guides run too. Their output is an excerpt, whose figures may differ from one processor to the next.
With QUERYFOREST_REWRITE_DOCS=1, each page gets the output and the pictures of this run.
"""

import gzip
import os
import re
import runpy
import shlex
import shutil
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path

import pytest
import typer

import queryforest as qf
from queryforest.cli import app, main

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
WALKS = [README, *sorted((ROOT / "docs/guides").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n((?:(?!```).*\n)*)```\n(?:\n```text\n((?:(?!```).*\n)*)```$)?", re.MULTILINE)
REWRITE = bool(os.environ.get("QUERYFOREST_REWRITE_DOCS"))


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that pages take a reader to have."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "loans.csv").write_bytes(gzip.decompress((files(qf) / "cli/data/credit_data.csv.gz").read_bytes()))
    (tmp_path / "customers.csv").write_text("customer_id,spend\n007,12.5\n008,40\n")
    monkeypatch.chdir(tmp_path)


def run_line(line):
    """In this process, since a new one would take longer to start than most commands take."""
    match words := shlex.split(line, comments=True):
        case ["make", target]:  # It would install, or start these tests again.
            assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")
        case ["head", lines, name]:
            print(*Path(name).read_text("utf-8").splitlines()[: -int(lines)], sep="\n")
        case ["queryforest", "serve", *arguments]:  # It would never end.
            typer.main.get_command(app).commands["serve"].make_context("serve", arguments)
        case ["queryforest", *arguments]:
            with pytest.raises(SystemExit, match=r"^0$"):
                main(arguments)
        case ["python", script, *arguments]:
            runpy.run_path(script)["app"](arguments, standalone_mode=False)
        case _:
            pytest.fail(f"Cannot run {line}")
    if line.endswith("# fill it in"):
        run_line(f"python practice.py fill {words[-1]}")


def wording(line):
    return re.sub(r"\d[\d,.]*", "0", line).split()


def excerpt(shown, printed):
    """The printed lines that the shown ones stand for."""
    lines = [line.rstrip() for line in printed.splitlines()]
    for line in shown.splitlines():
        yield line if line == "..." else lines.pop(lines.index(get_close_matches(line, lines, 1, 0)[0]))


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page in WALKS or "```python" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_code_of_a_page_runs_and_prints_what_the_page_shows(page, capsys, request):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    namespace |= {"labels": ["good", "bad"] * 10} if page == README else {"qf": qf}  # what the reader brings
    if page in WALKS and "--text-model default" in text:
        request.getfixturevalue("default_text_model")
    assert [block[1] for block in BLOCK.finditer(text)].count("python") == text.count("```python")

    def run_block(block):
        language, code, shown = block.groups()
        if language == "python":
            lines_before = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback names the page's own line
            exec(compile(lines_before + code, page, "exec"), namespace)
            assert shown in (None, capsys.readouterr().out)
        elif page in WALKS:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line)
            printed = "".join(capsys.readouterr())
            assert "Warning" not in printed
            if shown:
                real = list(excerpt(shown, printed))
                assert REWRITE or list(map(wording, real)) == list(map(wording, shown.splitlines())), printed
                return block[0].removesuffix(f"{shown}```") + "\n".join([*real, "```"])
        return block[0]

    rewritten = BLOCK.sub(run_block, text)
    if REWRITE and page in WALKS:
        page.write_text(rewritten, "utf-8")
        for picture in Path().glob("*.png"):
            if f"pictures/{picture}" in text:
                shutil.copy(picture, ROOT / "docs/pictures")


def test_links_and_pictures_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []


def test_the_table_of_sources_names_modules_that_exist():
    modules = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/evidence/sources.md").read_text("utf-8"))
    assert modules
    assert [name for name in modules if not (files(qf) / name).is_file()] == []


def test_the_reference_has_every_public_name():
    listed = re.findall(
        r"^::: queryforest\.(\w+)$", (ROOT / "docs/reference/python.md").read_text("utf-8"), re.MULTILINE
    )
    assert sorted(listed) == sorted(qf.__all__)
