"""What the installed queryforest offers to a program: names, commands, routes, and the keys and columns of results."""

import inspect
from collections import defaultdict
from dataclasses import is_dataclass
from importlib import import_module

import numpy as np
import polars as pl
import typer.main
from released.fronts import columns_of, plain, printed, run, written
from released.stored import new_rows

import queryforest as qf
from queryforest.cli import app
from queryforest.integrations import label_studio

# What the manual tells users to import, besides the two `__all__`.
_DOCUMENTED = {
    "queryforest": ["__version__"],
    "queryforest.cli": ["main"],
    "queryforest.integrations.label_studio": ["config", "tasks", "teach", "Taught"],
    "queryforest.integrations.modal": ["forest_sampling", "teach"],
    "queryforest.integrations.skactiveml": ["ForestSampling"],
}
_PROTOCOLS = ("__len__", "__iter__", "__getitem__", "__contains__", "_repr_html_")
_INHERITED = ("get_params", "set_params", "score", "keys", "values", "items", "get")
_ONLY_RECEIVED = ("Candidates", "Taught")  # No program has a reason to call their constructors.
_READING = {"separator": ";", "encoding": "utf-8", "sheet": None, "decimal": ",", "date_order": "dmy"}
_KEYED_BY_DATA = ("contributions", "words", "withheld")  # Their keys depend on the model.
_SENTENCES = ("notes", "warnings", "reasons", "hints")  # These lists may well be empty another time.
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def names(job, release):
    """Each public name with its parameters, and the members of what public calls return. It changes the project."""
    modules = {"queryforest": qf.__all__, "queryforest.strategies": qf.strategies.__all__}
    found = {}
    for module, listed in [*modules.items(), *_DOCUMENTED.items()]:
        for name in listed:
            if (value := getattr(import_module(module), name, None)) is None:
                continue
            found[path := f"{module}.{name}"] = _described(value)
            if inspect.isclass(value):
                found |= _members(path, value)
            if name in _ONLY_RECEIVED:
                del found[path]["parameters"]
    for call, value in _returned(job, release).items():
        members = _members(call, value)
        if type(value).__name__ in qf.__all__:  # Its methods are listed with its class.
            members = {path: each for path, each in members.items() if each["kind"] == "attribute"}
        found |= {call: _unpacking(value)} | members
    return found


def _returned(job, release):
    """Objects by the call that gives them, since their modules are no part of the promise."""
    project, new = qf.Project.open(job), new_rows(release, "dense")
    cells = np.random.default_rng(0).normal(size=(60, 3))
    table, classes = pl.DataFrame(cells, ["a", "b", "c"]), cells[:, 0] > 0
    (explanation,), estimate = qf.explain(project, rows=[0]), qf.estimate(project)
    found = {
        "advise()": qf.advise(project),
        "doubtful_labels()[0]": qf.doubtful_labels(project, 1)[0],
        "estimate()": estimate,
        "estimate()[name]": estimate["accuracy"],
        "explain()[0]": explanation,
        "explain()[0].similar[0]": explanation.similar[0],
        "simulate()": qf.simulate(table, classes, strategies=["random"], model="forest", sizes=[4, 8], repeats=2),
        "load_model()": qf.load_model(release / "models" / "dense-forest.qf"),
        "load_model(tree)": qf.load_model(release / "models" / "dense-tree.qf"),
        "label_studio.teach()": label_studio.teach(project, job.parent / "studio-later.json"),
        "ActiveLearner()": qf.ActiveLearner(table),
        "Project.open()": project,
        "Project.create()": qf.Project.create(job.parent / "another", new, **_READING),
        "Project.schema": project.schema,
        "Project.schema.columns[0]": project.schema.columns[0],
        "Project.schema.inputs[0]": project.schema.inputs[0],
        "Project.query()": (batch := project.query(2)),
        "Project.teach()": project.teach(batch, ["good", "bad"]),
        "Project.add()": project.add(new, **_READING),
    }
    for name in qf.__all__:
        if name.endswith(("Classifier", "Regressor")):
            options = {"oob_score": True} if "Forest" in name else {}
            target = classes if name.endswith("Classifier") else cells[:, 0]
            found[f"{name}.fit()"] = getattr(qf, name)(random_state=0, **options).fit(table, target)
    return found


def _members(path, value):
    kind = value if inspect.isclass(value) else type(value)
    listed = {name for name in dir(value) if not name.startswith("_") or name in _PROTOCOLS}
    if is_dataclass(kind):
        listed |= {name for name in kind.__dataclass_fields__ if not name.startswith("_")}
    found = {}
    for name in sorted(listed):
        owner = next((base for base in kind.__mro__ if name in vars(base)), kind)
        if name in (*_INHERITED, *_PROTOCOLS):
            found[f"{path}.{name}"] = {"kind": "callable"}
        if not _ours(owner) or name in _PROTOCOLS or name.endswith("_request"):  # scikit-learn writes those.
            continue
        member = inspect.getattr_static(kind, name, None)
        method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
        found[f"{path}.{name}"] = _described(getattr(kind, name)) if method else {"kind": "attribute"}
    return found


def _ours(kind):
    return kind.__module__.split(".")[0] == "queryforest"


def _unpacking(value):
    """A named tuple is also unpacked, so its fields can neither move nor grow."""
    return {"kind": "attribute"} | ({"unpacks": list(value._fields)} if hasattr(value, "_fields") else {})


def _described(value):
    if not callable(value):
        return {"kind": "attribute"}
    if inspect.isclass(value) and issubclass(value, BaseException):
        return {"kind": "callable", "bases": [base.__name__ for base in value.__mro__[1:] if not _ours(base)]}
    parameters = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.VAR_KEYWORD and each.name == "reading":
            parameters += [{"name": name, "kind": "KEYWORD_ONLY", "default": None} for name in _READING]
        elif each.name != "self":
            default = {} if each.default is each.empty else {"default": plain(each.default)}
            parameters.append({"name": each.name, "kind": each.kind.name, **default})
    return {"kind": "callable", "parameters": parameters}


def commands():
    """Each command's arguments by their place, and its flags by each of their spellings."""
    group, found = typer.main.get_command(app), {}
    for name, command in {"queryforest": group, **group.commands}.items():
        found[name], place = {}, 0
        for each in command.params:
            described = {"required": each.required, "default": plain(each.default)}
            described["many"] = each.multiple or each.nargs == -1
            if each.opts[0].startswith("-"):
                described["switch"] = each.is_flag
                found[name] |= dict.fromkeys([*each.opts, *each.secondary_opts], described)
            else:
                found[name][f"argument {(place := place + 1)}"] = described
    return found


def routes(page):
    """Each route's parameters and the keys of its bodies, from the OpenAPI document."""
    document, found = page.get("openapi.json"), {}
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            takes, gives = {}, {}
            for each in route.get("parameters", []):
                _fields(document, each["schema"], f"{each['in']} {each['name']}", each.get("required", False), takes)
            for media, body in route.get("requestBody", {}).get("content", {}).items():
                _fields(document, body["schema"], media, route["requestBody"].get("required", False), takes)
            for status, response in route["responses"].items():
                for media, body in response.get("content", {}).items():
                    _fields(document, body.get("schema", {}), f"{status} {media}", True, gives)
            found[f"{method.upper()} {path}"] = {"takes": takes, "gives": {key: gives[key]["types"] for key in gives}}
    return found


def _fields(document, schema, path, required, found):
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rsplit("/", 1)[1]] | schema
    field = found.setdefault(path, {"required": required, "types": []})
    field["types"] = sorted({*field["types"], *([schema["type"]] if "type" in schema else [])})
    field |= {name: schema[name] for name in ("default", "enum") if name in schema}
    for each in schema.get("anyOf", []) + schema.get("oneOf", []):
        _fields(document, each, path, required, found)
    for name, each in schema.get("properties", {}).items():
        _fields(document, each, f"{path}.{name}", name in schema.get("required", []), found)
    if "items" in schema:
        _fields(document, schema["items"], f"{path}[]", False, found)


def results(job, release, table, scratch):
    """The keys of what commands print, and the columns of the files that they write. It changes the project."""
    project, new = qf.Project.open(job), new_rows(release, table)
    first = project.history()[0, project.status()["id"]]
    said = {
        "status()": project.status(),
        "status --json": printed("status", job),
        "history --json": printed("history", job),
        "inspect --json": printed("inspect", new),
        "review --json": printed("review", job),
        "explain --json": printed("explain", job, first),
        "label_studio.tasks()": label_studio.tasks(project, project.pending()),
    }
    if project.status()["audited"]:
        said["estimate --json"] = printed("estimate", job)
    writing = ["export", "export --audit", "export --history", "export --cells", "predict", "review"]
    writing += ["review --blind --by nobody -n 2", "query -n 2", "audit -n 2"]
    columns = {
        command: list(written(scratch / f"written-{place}.csv", command.split()[0], job, *command.split()[1:]))
        for place, command in enumerate(writing)
    }
    columns["history()"] = project.history().columns
    if table == "dense":
        said["status --refresh --json"] = printed("status", job, "--refresh")
        said["explain --new --json"] = printed("explain", job, "--new", new)
        columns |= _simulated(job, scratch)
    return {"keys": {command: _keys(plain(value)) for command, value in said.items()}, "columns": columns}


def _simulated(job, scratch):
    rows, labels = qf.Project.open(job).labelled()
    rows.select("amount", "region", status=pl.Series(labels.tolist())).write_csv(file := scratch / "labelled.csv")
    options = {"strategies": ["random", "sqbf"], "model": "forest", "sizes": [4, 8], "repeats": 2, "random_state": 0}
    flags = ["--target", "status", "--model", "forest", "--budget", 8, "--repeats", 2]
    run("simulate", file, *flags, "-o", curves := scratch / "curves.csv")
    return {
        "simulate": list(columns_of(curves.read_text("utf-8"))),
        "simulate().summary()": qf.simulate(file, "status", **options).summary().columns,
    }


def _keys(value):
    """The path of each key, with the types of JSON that it holds."""
    found = defaultdict(set)

    def visit(value, path):
        found[path] |= set() if value is None else {_JSON_TYPES[type(value)]}
        if isinstance(value, dict) and not path.endswith(_KEYED_BY_DATA):
            for key, each in value.items():
                visit(each, f"{path}.{key}")
        elif isinstance(value, list) and not path.endswith(_SENTENCES):
            for each in value:
                visit(each, f"{path}[]")

    visit(value, "")
    return {path: sorted(kinds) for path, kinds in found.items()}
