"""Records what a release offers, and has it make projects and models, for the tests beside this file.

Run it once for each release, with that release's interpreter, and commit the new folder:

    /path/to/release/.venv/bin/python tests/released/record.py NAME

A record is never made again by later code, and never edited. The tables and their labels are generated here.
"""

import argparse
import gzip
import json
import os
import shutil
import sys
import tempfile
import time
import warnings
import zipfile
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

sys.path.insert(0, str(Path(__file__).parents[1]))

from released import stored, surface
from released.fronts import run, served, write_columns, written

import queryforest as qf
from queryforest.integrations import label_studio

JOB = Path("job")
# In minutes. The leases are overdue when the record is made, as they are for any later test. A server ends none in
# its first two minutes, and `query` ends them all.
LEASE = 0.01
HOLDERS = ("dora", "emil")


def dense_table(random, n, first=0):
    """As a German spreadsheet saves it, with ids that have leading zeros."""
    amount, region = random.lognormal(7, 0.8, n), random.choice(["north", "south", "Köln", ""], n)
    days, rate = random.integers(0, 700, n), random.uniform(0, 9, n)
    risk = np.log(amount) - 7 + (region == "south") + (days - 350) / 400 + random.normal(0, 0.4, n)
    table = {
        "case": [f"{first + row:05}" for row in range(n)],
        "amount": [f"{each:,.2f}".translate(str.maketrans(",.", ".,")) for each in amount],
        "rate": [None if each < 0.5 else f"{each:.1f}".replace(".", ",") for each in rate],
        "opened": [f"{date(2021, 1, 1) + timedelta(int(each)):%d.%m.%Y}" for each in days],
        "region": [str(each) or None for each in region],
        "branch": random.integers(1, 5, n),
        "clerk": random.choice(["a", "b", "c"], n),
    }
    return pl.DataFrame(table), np.where(risk > 0.5, "bad", "good")


def text_table(random, n):
    topics = {"billing": "refund invoice charge €", "shipping": "parcel late box", "login": "password 密码 locked"}
    common = ["please", "my", "the", "today", "help", "again", "order", "Thanks!"]
    truth = random.choice(list(topics), n)
    words = [[*random.choice(topics[each].split(), 2), *random.choice(common, 4)] for each in truth]
    vectors = (random.normal(size=(n, 3)) + (truth == "login")[:, None]).round(2)
    return pl.DataFrame({"message": [" ".join(random.permutation(each)) for each in words], "v": vectors}), truth


def regression_table(random, n):
    area, kind = random.uniform(20, 200, n).round(1), random.choice(["flat", "house"], n)
    price = (2.5 * area + 80 * (kind == "house") + random.normal(0, 20, n)).round(2)
    return pl.DataFrame({"area": area, "kind": kind, "garden": random.random(n) < 0.4}), price


def sparse_table(random, n):
    cells = (random.random((n, 30)) < 0.15) * random.integers(1, 9, (n, 30)) / 2
    cells[0, -1] = 1  # An svmlight file is as wide as its last filled column.
    return sparse.csr_matrix(cells), np.where(cells[:, :4].sum(axis=1) > 1.5, 1, -1)


def dense_project(random):
    """Every way for a label to come in, from files, Python, Label Studio and the page."""
    (table, truth), (more, later) = dense_table(random, 260), dense_table(random, 40, 260)
    truth = np.concatenate([truth, later])
    old_name = {"good": "fine", "bad": "bad"}
    first = [old_name[each] if row < 90 else None for row, each in enumerate(truth[:260])]
    table.with_columns(status=pl.Series(first)).write_csv("rows.csv", separator=";")
    more.write_csv("more.csv", separator=";")
    flags = "--target status --id case --classes fine,bad --ignore clerk --kind branch=nominal --seed 3 --trees 50"
    run("init", JOB, "rows.csv", *flags.split())
    run("add", JOB, "more.csv")
    run("configure", JOB, "--rename", "fine=good")
    project = qf.Project.open(JOB)
    common_steps(project, truth, 40)

    second = written(Path("second.csv"), "review", JOB, "--blind", "--by", "bo", "-n", 6)
    second["status"] = [truth[int(case)] for case in second["case"]]
    second["status"][0] = other(second["status"][0], truth)
    run("teach", JOB, write_columns(Path("second.csv"), second), "--by", "bo")
    review = written(Path("review.csv"), "review", JOB, "-n", 3)
    review["status"] = ["", *review["status"][1:-1], other(review["status"][-1], truth)]  # The conflict stays.
    run("teach", JOB, write_columns(Path("review.csv"), review), "--by", "cy")

    tasks = label_studio.tasks(project, project.query(5, person="cy"))
    exported = [annotated(task, number, truth) for number, task in enumerate(tasks, 1)]
    exported[2]["annotations"][0] |= {"was_cancelled": True, "result": []}
    Path("studio.json").write_text(json.dumps(exported[:3]))
    Path("studio-later.json").write_text(json.dumps(exported))
    run("teach", JOB, "studio.json")
    return page_steps(truth, audit_share=0.3, double_share=0.3)


def text_project(random):
    table, truth = text_table(random, 120)
    project = qf.Project.create(JOB, table, "topic", strategy="margin", random_state=1)
    project.teach(rows=range(20), labels=truth[:20], person="ann")
    common_steps(project, truth, 0)
    return page_steps(truth, double_share=1.0)


def regression_project(random):
    table, truth = regression_table(random, 120)
    project = qf.Project.create(JOB, table, "price", task="regression", model="boosting", random_state=2)
    project.teach(rows=range(20), labels=truth[:20], person="ann")
    common_steps(project, truth, 15)
    return page_steps(truth)


def sparse_project(random):
    table, truth = sparse_table(random, 140)
    strategy = qf.strategies.Rare(wanted=1)
    project = qf.Project.create(JOB, table[:100], classes=[-1, 1], strategy=strategy, model="forest", random_state=4)
    project.add(table[100:])
    project.teach(rows=range(20), labels=truth[:20], person="ann")
    common_steps(project, truth, 20, stratify=1)
    return page_steps(truth)


def other(label, truth):
    return next(each for each in truth.tolist() if str(each) != str(label))


def common_steps(project, truth, audited, stratify=None):
    status = project.status()
    target, id_name = status["target"], status["id"]

    # Of this file's ten rows, seven are taught and three stay pending. Its first row is corrected afterwards.
    batch = written(Path("taught.csv"), "query", JOB, "-n", 10, "--by", "ann")
    rows = [int(each) for each in batch[id_name]]
    batch |= {target: [*truth[rows[:7]], "", "", ""], "note": ["", "unsure, café", *[""] * 8]}
    run("teach", JOB, write_columns(Path("taught.csv"), batch), "--by", "ann")
    write_columns(Path("completed.csv"), batch | {target: truth[rows]})
    project.teach(rows=rows[:1], labels=[other(truth[rows[0]], truth)], person="ann", notes=["corrected"])

    batch = project.query(6, person="bo")
    project.teach(rows=batch.rows[:3], labels=truth[batch.rows[:3]], person="bo")
    project.skip(rows=batch.rows[3:4], person="bo")
    project.teach(rows=batch.rows[4:5], labels=truth[batch.rows[4:5]], person="bo")
    project.undo(person="bo")
    project.release(rows=batch.rows[5:])
    project.teach(rows=[1], labels=[other(truth[1], truth)], person="cy")
    project.undo(person="cy")
    if audited:
        audit = project.audit(audited + 3, stratify=stratify, person="cy")
        project.teach(rows=audit.rows[:audited], labels=truth[audit.rows[:audited]], person="cy")
        project.skip(rows=audit.rows[audited : audited + 1], person="cy")

    # This one is still out.
    batch = written(Path("out.csv"), "query", JOB, "-n", 4, "--by", "bo")
    write_columns(Path("out.csv"), batch | {target: truth[[int(each) for each in batch[id_name]]]})


def annotated(task, number, truth):
    choice = {"choices": [truth[task["data"]["queryforest"]["row"]]]}
    result = [{"from_name": "label", "to_name": "cells", "type": "choices", "value": choice}]
    times = dict.fromkeys(["created_at", "updated_at"], f"2026-01-01T10:00:0{number}Z")
    annotation = {"id": number, "completed_by": 1 + number % 2, "result": result, "was_cancelled": False, **times}
    return task | {"id": number, "annotations": [annotation]}


def page_steps(truth, audit_share=0.0, double_share=0.0):
    """Two people label and leave with rows in their hands. Returns a change that the page has recorded."""
    with served(JOB) as page:
        team = {"audit_share": audit_share, "double_share": double_share, "lease_minutes": LEASE}
        page.send("team", team, "PUT")
        key = page.get("project")["key"]
        for person in HOLDERS:
            answers = [{"row": each["row"], "label": str(truth[each["row"]])} for each in page.hand(person, 8)]
            answers[0]["note"], answers[1]["label"] = "from the page", None
            change = {"key": f"{person}-1", "project": key, "person": person, "answers": answers[:4]}
            page.send("labels", change)
            page.send("labels", change | {"key": f"{person}-2", "answers": answers[4:5]})
            page.send("undo", {"person": person, "key": f"{person}-2"})
            page.send("release", {"person": person, "rows": [answers[7]["row"]]})
    time.sleep(60 * LEASE + 1)  # Times are stored in whole seconds.
    return change


def record_project(release, name, make, random):
    change = make(random)
    run("status", JOB, "--refresh")
    kept = [*JOB.rglob("*"), *map(Path, ["taught.csv", "completed.csv", "out.csv"]), *Path().glob("studio*.json")]
    with zipfile.ZipFile(release / "projects" / f"{name}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for file in sorted(filter(Path.is_file, kept)):
            archive.writestr(file.as_posix(), file.read_bytes())

    def copy(purpose):
        return stored.unpack(release, name, Path(purpose).resolve())

    said = {"contents": stored.contents(job := copy("contents"), job.parent), "change": change}
    said["predictions"] = stored.refitted(job := copy("refitted"), stored.new_rows(release, name), job.parent)
    said["next batch"] = stored.next_batch(copy("queried"))
    with served(copy("page")) as page:
        said["page"] = stored.on_page(page, HOLDERS)
    save(release / "projects" / f"{name}.json.gz", said, depth=2)


def make_new_rows(release, random):
    dense = dense_table(random, 12, 1000)[0]
    dense[0, "region"] = "unseen"
    dense.write_csv(release / "new-dense.csv", separator=";")
    text_table(random, 12)[0].write_parquet(release / "new-text.parquet")
    regression_table(random, 12)[0].write_csv(release / "new-regression.csv")
    dump_svmlight_file(*sparse_table(random, 12), str(release / "new-sparse.svm"))


def record_models(release, random):
    """A file is named for its table and its model. Few labels keep it small."""
    folder = release / "models"
    table, truth = dense_table(random, 60)
    table.with_columns(status=truth).write_csv("dense.csv", separator=";")
    for model, flags in {"tree": [], "forest": ["--n-estimators", 20], "boosting": ["--n-estimators", 20]}.items():
        named = ["--target", "status", "--id", "case", "--model", model, "--min-samples-leaf", 2]
        run("train", "dense.csv", *named, *flags, "-o", folder / f"dense-{model}.qf")
    table[:24].with_columns(status=truth[:24]).write_csv("few.csv", separator=";")
    for model in ("auto", "cv"):
        run("init", model, "few.csv", "--target", "status", "--id", "case", "--model", model)
        run("save-model", model, "-o", folder / f"dense-{model}.qf")
    for name, make in {"text": text_table, "regression": regression_table, "sparse": sparse_table}.items():
        table, truth = make(random, 60)
        task = "regression" if name == "regression" else "classification"
        learner = qf.ActiveLearner(table, task=task, random_state=0)
        learner.teach(range(12), truth[:12])
        learner.save_model(folder / f"{name}-auto.qf")
        ending = "Regressor" if name == "regression" else "Classifier"
        for model, kind in {"tree": "DecisionTree", "forest": "RandomForest", "boosting": "GradientBoosting"}.items():
            options = {} if model == "tree" else {"n_estimators": 8}
            estimator = getattr(qf, kind + ending)(min_samples_leaf=2, random_state=0, **options)
            estimator.fit(table, truth).save(folder / f"{name}-{model}.qf")
    said = {
        file.stem: stored.of_model(file, stored.new_rows(release, file.stem.split("-")[0]), Path())
        for file in sorted(folder.glob("*.qf"))
    }
    save(release / "models.json", said, depth=2)


def record_surface(release, projects):
    found = {"names": surface.names(stored.unpack(release, "dense", Path("names")), release)}
    found["commands"] = surface.commands()
    with served("empty") as page:
        found["routes"] = surface.routes(page)
    save(release / "surface.json", found, depth=2)
    results = {
        name: surface.results(stored.unpack(release, name, Path(name)), release, name, Path(name)) for name in projects
    }
    save(release / "results.json", results, depth=3)


def save(file, value, depth):
    text = f"{_lines(value, depth)}\n".encode()
    file.write_bytes(gzip.compress(text, mtime=0) if file.suffix == ".gz" else text)


def _lines(value, depth, indent=""):
    """JSON with a line for each key down to this depth, so that a search shows one whole entry."""
    if not (depth and isinstance(value, dict) and value):
        return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    lines = [f"{indent} {json.dumps(key)}: {_lines(each, depth - 1, indent + ' ')}" for key, each in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="The release's version or commit, which names the new folder.")
    release = Path(__file__).resolve().parent / parser.parse_args().name
    if release.exists():
        parser.error(f"{release.name} is recorded already.")
    os.environ["LOGNAME"] = "someone"  # The default person is the login name.
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    projects = {"dense": dense_project, "text": text_project, "regression": regression_project}
    projects["sparse"] = sparse_project
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        made = Path(scratch) / release.name
        for folder in ("projects", "models"):
            (made / folder).mkdir(parents=True)
        make_new_rows(made, random)
        for name, make in projects.items():
            with chdir(tempfile.mkdtemp(dir=scratch)):
                record_project(made, name, make, random)
        record_models(made, random)
        record_surface(made, projects)
        shutil.copytree(made, release)


if __name__ == "__main__":
    main()
