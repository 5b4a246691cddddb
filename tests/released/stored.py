"""What the installed queryforest says of a stored project or model. A release's answers are kept, and later ones
are held to them."""

import gzip
import json
import math
import shutil
from pathlib import Path

import polars as pl
from released.fronts import plain, printed, written

import queryforest as qf

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/surface.json"))
_EXPORTS = ("", "--audit", "--history", "--cells", "--audit --cells")


def load(file):
    return json.loads(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())


def unpack(release, name, into):
    """A copy of a project, as `into/job`. The files that went out of it or came back lie beside it."""
    shutil.unpack_archive(release / "projects" / f"{name}.zip", into)
    return into / "job"


def new_rows(folder, table):
    (file,) = folder.glob(f"new-{table}.*")
    return file


def contents(job, scratch):
    """All that a project holds. None of it needs a fitted model."""
    project = qf.Project.open(job)
    pending, (rows, labels) = project.pending(), project.labelled()
    exports = {
        f"export {flags}".strip(): written(scratch / f"export-{place}.csv", "export", job, *flags.split())
        for place, flags in enumerate(_EXPORTS)
    }
    return exports | plain(
        {
            "status()": project.status(),
            "status --json": printed("status", job),
            "history()": project.history(),
            "history --json": printed("history", job),
            "pending()": {name: getattr(pending, name) for name in ("rows", "ids", "table", "scores")},
            "labelled()": {"rows": rows, "labels": labels, "types": _types(rows)},
            "classes_": project.classes_,
            "schema": _schema(project.schema),
        }
    )


def refitted(job, new, scratch):
    """What follows from the model that a project fits afresh."""
    project = qf.Project.open(job)
    said = {"pool": _predictions(project, None), "new": _predictions(project, new)}
    said["predict"] = written(scratch / "predictions.csv", "predict", job, new)
    if project.status()["audited"]:
        said["estimate"] = printed("estimate", job)
        said["estimate"].pop("time", None)
    return plain(said)


def next_batch(job):
    return plain(qf.Project.open(job).query(8).rows)


def on_page(page, people):
    """What the page shows of a project, and the rows that these people hold."""
    project = page.get("project")
    return {
        "project": {name: project[name] for name in project.keys() - {"edition", "layout"}},  # These only rise.
        "history": page.get("history"),
        "hands": {person: [[row["row"], row["id"], row["audit"]] for row in page.hand(person, 0)] for person in people},
        "labels.csv": page.download("labels.csv"),
    }


def of_model(file, new, scratch):
    model = qf.load_model(file)
    said = {"classes_": model.classes_, "target": model.target, "id_column": model.id_column}
    said |= {"schema": _schema(model.schema), **_predictions(model, new)}
    said["command"] = written(scratch / f"{file.stem}.csv", "predict", file, new)
    if hasattr(model, "to_text"):
        said["to_text"] = model.to_text()
    return plain(said)


def _predictions(predictor, new):
    said = {"predict": predictor.predict(new)}
    return said | {"predict_proba": predictor.predict_proba(new)} if len(predictor.classes_) else said


def _schema(schema):
    return {
        "columns": [[each.name, each.kind, each.ignored] for each in schema.columns],
        "inputs": [each.name for each in schema.inputs],
    }


def _types(rows):
    return {name: str(kind) for name, kind in rows.schema.items()} if isinstance(rows, pl.DataFrame) else {}


def differences(then, now, where=""):
    """Where `now` does not say what `then` did. It may have more keys. Numbers, also in a file's cells, may differ
    by 1e-9."""
    if isinstance(then, dict) and isinstance(now, dict):
        lost = [f"{where}/{key} is gone" for key in then if key not in now]
        return lost + [
            line for key in then if key in now for line in differences(then[key], now[key], f"{where}/{key}")
        ]
    if isinstance(then, list) and isinstance(now, list):
        if len(then) != len(now):
            return [f"{where} had {len(then)} items, and has {len(now)}"]
        pairs = enumerate(zip(then, now, strict=True))
        return [line for place, pair in pairs for line in differences(*pair, f"{where}/{place}")][:3]
    same = type(then) is type(now) and (then == now or _close(then, now))
    return [] if same else [f"{where} was {then!r}, and is {now!r}"]


def _close(then, now):
    try:
        return "." in str(then) and math.isclose(float(then), float(now), rel_tol=1e-9, abs_tol=1e-9)
    except ValueError:
        return False
