"""A tree of a job's labels that is small enough to read."""

from dataclasses import replace
from typing import Any

import numpy as np

from queryforest.engine.randomness import make_key
from queryforest.labels.classes import Classes, class_text
from queryforest.learner.snapshot import Snapshot
from queryforest.models.fitting import Labelled
from queryforest.models.tree.branches import Branch, Reader
from queryforest.models.tree.growing import TreeSettings, fit_tree
from queryforest.models.tree.single import reader_of
from queryforest.table.coding.meaning import only_inputs
from queryforest.table.comparison import ROLE

_DEPTH = 3
_LEAST_LEAF = 3


def sketch(snapshot: Snapshot) -> dict[str, Any]:
    """The root, as plain values. A node has `rows`, `answer`, `share`, `condition` and `children`.

    Of tags it tells one, which the root names as `tag`: the one that parts the labels most evenly.
    """
    if snapshot.tags:
        tags = snapshot.answers.classes
        tag = tags.names[np.abs(tags.marks(snapshot.answers.values).mean(axis=0) - 0.5).argmin()]
        labels = {row: "yes" if tag in label else "no" for row, label in snapshot.answers.labels.items()}
        answers = replace(snapshot.answers, labels=labels, classes=Classes(("no", "yes")))
        return sketch(replace(snapshot, answers=answers)) | {"tag": class_text(tag)}
    answers = snapshot.answers
    rows, classes = answers.rows, tuple(answers.classes.names[place] for place in snapshot.taught)
    table, kept = snapshot.table.subset(rows), np.ones(len(rows), np.bool_)
    shown = np.array([each.role not in ("meaning", ROLE) for each in snapshot.schema.inputs])
    readable = only_inputs(snapshot.training.codes, shown)
    labelled = Labelled(table, snapshot.schema, replace(snapshot.training, codes=readable), classes, kept)
    settings = TreeSettings(max_depth=_DEPTH, min_leaf=max(_LEAST_LEAF, len(rows) // 100))
    return _node(reader_of(fit_tree(labelled, settings, make_key(snapshot.seed, "sketch"))), Branch(0))


def _node(reader: Reader, branch: Branch) -> dict[str, Any]:
    values, asked = reader.tree.values[branch.node], branch.condition
    return {
        "rows": int(reader.tree.nodes[branch.node]["rows"]),
        "answer": class_text(reader.classes[values.argmax()]) if reader.classes else float(values[0]),
        "share": float(values.max()) if reader.classes else None,
        "condition": asked
        and {
            "column": asked.name,
            "is_date": reader.schema.inputs[reader.tree.nodes[branch.parent]["column"]].kind == "date",
            "word": asked.word,
            "levels": list(asked.levels.values()),
            "above": asked.least and asked.least.value,
            "up_to": asked.most and asked.most.value,
            "strict": bool(reader.strict[branch.parent]),
            "takes_gaps": asked.takes_gaps,
        },
        "children": [_node(reader, child) for child in reader.children(branch)],
    }
