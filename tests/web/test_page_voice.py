"""No message that can reach the page names a flag, an argument or a command. The source is read for all of them."""

import ast
import re
from pathlib import Path

import pytest

import queryforest
from queryforest import errors
from queryforest.errors import Action, CodeRemedy, Option, QueryForestError, Remedy
from queryforest.strategies import BY_NAME
from queryforest.web import page_voice
from queryforest.web.page_voice import worded

SOURCE = Path(queryforest.__file__).parent
CODE = re.compile(r"`|(?<![\w-])--[a-z]|\w=(?!=)|\w\(\)|\b[a-z]+_[a-z]+\b|pip install|queryforest [a-z]+ |command line")
MESSAGES = {name for name, kind in vars(errors).items() if isinstance(kind, type) and issubclass(kind, errors.Message)}
# Fronts of their own, and what checks objects that only a program can give.
OUT_OF_REACH = (
    *("cli/", "estimators/", "integrations/", "models/tree/", "table/remote/", "web/server.py", "project/batches/"),
    *("checks.py", "models/fitting.py", "models/foreign.py", "models/model_file.py", "table/wrapping.py"),
    *(
        "table/frames.py",
        "table/connecting.py",
        "learner/active.py",
        "learner/saving.py",
        "evaluation/outside_predictions.py",
    ),
)
AT_THE_START = ("--public-url must", "max_bins must")  # of the server, or of an estimator


def calls(*names, everywhere=False):
    for file in sorted(SOURCE.rglob("*.py")):
        if everywhere or not file.relative_to(SOURCE).as_posix().startswith(OUT_OF_REACH):
            tree = ast.parse(file.read_text(encoding="utf-8"))
            named = {each.targets[0].id: each.value for each in tree.body if is_constant(each)}
            for node in ast.walk(tree):
                if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names:
                    yield f"{file.name}:{node.lineno}", node, named


def is_constant(node):
    return isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)


def texts(node, named):
    """The fixed words of an expression. Calls are judged by themselves."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Name) and node.id in named:
        yield from texts(named[node.id], {})
    elif not isinstance(node, ast.Call | ast.Subscript):
        for child in ast.iter_child_nodes(node):
            yield from texts(child, named)


def made(node):
    """An Option or Action of the source. What is known only when it runs is "x"."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("Option", "Action"):
        parts = [made(each) for each in node.args]
        return Option(*parts) if node.func.id == "Option" else Action(parts[0], *(p for p in parts[1:] if p != "x"))
    try:
        return ast.literal_eval(node)
    except ValueError:
        return "x"


def test_no_cause_or_remedy_spells_out_code():
    found = [
        (place, text)
        for place, call, named in calls(*MESSAGES, "Remedy", "HTTPException", "problem")
        for argument in call.args
        for text in texts(argument, named)
    ]
    assert len(found) > 500
    coded = [f"{place} {text}" for place, text in found if CODE.search(text) and not text.startswith(AT_THE_START)]
    assert not coded, "\n".join(coded)


def test_every_option_and_action_is_a_control_or_is_left_out():
    named = [made(call) for _, call, _ in calls("Option", "Action", everywhere=True)]
    said = {page_voice.page_voice(each) for each in named if each[0] != "header" or each[1] != "x"} - {None}
    assert len(said) > 20
    assert not [words for words in said if CODE.search(words) or re.search(r"[{}\[\]]|True|False|None", words)]


def test_each_control_that_is_named_is_on_the_page():
    scripts = "".join(file.read_text(encoding="utf-8") for file in (SOURCE / "web" / "static").rglob("*.js"))
    assert not [name for name in [*page_voice._CONTROLS.values(), "Use", "More rows"] if f'"{name}' not in scripts]
    assert page_voice._STRATEGIES.keys() == BY_NAME.keys()


@pytest.mark.parametrize(
    ("remedy", "words"),
    [
        (Remedy("Use {}.", Option("strategy", "random")), 'No. Use the field "Rows are chosen by" set to "Chance".'),
        (Remedy("Use {}.", Action("configure", Option("classes"))), 'No. Use the field "Classes" in Settings.'),
        (Remedy("Use {}.", Action("configure", Option("text_model", "FOLDER"))), "No."),
        (Remedy("Use {}.", Action("teach")), "No."),
        (CodeRemedy("Call `f()`."), "No."),
    ],
)
def test_a_remedy_names_a_control_or_nothing(remedy, words):
    assert worded(QueryForestError("No.", remedy)) == words


def test_what_was_typed_is_named_as_the_page_names_it(api):
    assert api.label({0: "big"}, note="x" * 10_001).json()["detail"] == (
        "The note: it should have at most 10000 characters."
    )
    assert api.label({0: "big"}, person="table").json()["detail"].startswith('Your name: "table" is kept')


def test_the_served_report_names_no_command(api):
    api.label({0: "small", 1: "small", 150: "big"})
    opened = queryforest.Project.open(api.site.folder)
    opened.write_batch(api.site.folder.parent / "batch.csv", 2)
    html = api.until(lambda report: report["html"], "progress")["html"]
    assert "Next, fill in" in html
    assert "<code" not in html
