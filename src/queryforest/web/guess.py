"""What the model makes of one row. It uses the predictor that is at hand, and never fits one."""

from fastapi import HTTPException

from queryforest.evaluation.reasons import quick_reasons
from queryforest.labels.classes import class_text, label_text, rounded
from queryforest.project.serving.blind import is_out_again
from queryforest.project.serving.desk import Desk
from queryforest.web import messages

_MOST_CHANCES, _MOST_REASONS = 10, 5


def guess_of(desk: Desk, row: int) -> messages.Guess:
    if desk.audit_rows([row]):
        raise HTTPException(409, "This row measures the model, so its guess stays hidden.")
    with desk.project._reading() as (db, state):
        blind = is_out_again(db, row)
    if blind:
        raise HTTPException(409, "This row waits for a second opinion, and the guess would give the first away.")
    if (model := desk.fitted()) is None:
        raise HTTPException(409, "There is no model yet. One is fitted soon after the first labels.")
    outputs, contributions = quick_reasons(model, state.blank, row, desk.column_order())
    reasons = [messages.Reason(column=name, change=change) for name, change in contributions.items()][:_MOST_REASONS]
    if not model.classes:
        return messages.Guess(label=label_text(rounded(outputs[0])), chances=[], reasons=reasons)
    likeliest = (-outputs).argsort(kind="stable")[:_MOST_CHANCES]
    chances = [messages.Chance(name=class_text(model.classes[at]), chance=outputs[at]) for at in likeliest]
    return messages.Guess(label=chances[0].name, chances=chances, reasons=reasons)
