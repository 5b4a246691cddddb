"""What the latest model makes of rows, as the page tells it. Nothing here waits for a fit."""

from typing import Any

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.errors import ProjectError
from queryforest.evaluation.reasons import quick_reasons
from queryforest.labels.classes import class_text, label_text, six_digits
from queryforest.models.fitted import Fitted
from queryforest.models.foreign import Foreign
from queryforest.models.predicting import Predicting
from queryforest.project.db import handouts, second_opinions
from queryforest.project.serving.desk import Desk

_MOST_CHANCES, _MOST_REASONS = 10, 5


def guess_of(desk: Desk, row: int) -> dict[str, Any]:
    """Refused for a row that must be labelled blind. A user's own estimator gives no reasons."""
    with desk.workspace.reading() as (db, state):
        if handouts.in_audits(db, [row]):
            raise ProjectError("This row measures the model, so its guess stays hidden.")
        if row in second_opinions.out_again(db):
            raise ProjectError("This row waits for a second opinion, and the guess would give the first away.")
    if isinstance(model := latest_model(desk), Fitted):
        outputs, reasons = quick_reasons(model, state.blank, row, desk.column_order())
    else:
        outputs, reasons = state.blank.outputs_at(np.array([row]), model)[0], {}
    likeliest = (-outputs).argsort(kind="stable")[: min(_MOST_CHANCES, len(model.classes))]
    return {
        "label": guess_texts(model, outputs[None])[0],
        "chances": [{"name": class_text(model.classes[at]), "chance": outputs[at]} for at in likeliest],
        "reasons": [{"column": name, "change": change} for name, change in reasons.items()][:_MOST_REASONS],
    }


def latest_model(desk: Desk) -> Fitted | Foreign:
    if (model := desk.fitted()) is None:
        raise ProjectError("There is no model yet. One is fitted soon after the first labels.")
    return model


def guess_texts(model: Predicting, outputs: Floats) -> list[str]:
    if not model.classes:
        return [label_text(six_digits(number)) for number in outputs[:, 0]]
    labels, places, _ = model.guesses(outputs)
    return [class_text(labels[place]) for place in places]
