"""What the classes mean as rows, which a predictor learns from before there are labels."""

import numpy as np

from queryforest.engine.grower import Training
from queryforest.labels.answers import Answers
from queryforest.labels.descriptions import class_meanings
from queryforest.table.coding.coder import code_block
from queryforest.table.coding.meaning import only_inputs
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table


def class_examples(schema: Schema, answers: Answers, n_jobs: int | None) -> Training | None:
    """One row for each class that says what it means, whose target is its place among all the classes.

    Every text column has the meaning and the words of that text. The other inputs, its length too, are gaps.
    """
    names = answers.classes.names
    if not schema.meaning.any() or not (texts := class_meanings(names, answers.descriptions)):
        return None
    cells = np.full((len(texts), len(schema.columns)), None)
    for place, column in enumerate(schema.columns):
        if column.kind == "text":
            cells[:, place] = list(texts.values())
    codes = only_inputs(code_block(schema, as_table(cells), n_jobs), schema.meaning)
    targets = np.array(list(texts), np.float64)
    return Training(codes, schema.nominal, schema.n_codes, targets, len(names), crowd=schema.crowd)
