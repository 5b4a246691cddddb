"""A project's work toward its goal: the last claim with its frozen guesses, and the labels that were expected."""

from sqlite3 import Connection
from typing import Any

import numpy as np

from queryforest.labels.goal import Check, Claim, Goal, Pursuit
from queryforest.project.db import stored
from queryforest.project.db.database import damaged
from queryforest.project.settings import Settings

_NAME = "pursuit"


def version(db: Connection) -> str | None:
    """It differs after any change."""
    return stored.fetch(db, _NAME)


def load(db: Connection, settings: Settings) -> Pursuit | None:
    """A claim outlasts a change of the goal, so that a later one cannot spend its chance of error again."""
    if not settings.goal:
        return None
    goal, own = Goal(*next(iter(settings.goal.items()))), stored.decoded(version(db) or "{}")
    try:
        claim = _claim(db, settings, **own["claim"]) if own.get("claim") else None
        if own.get("edition") != stored.edition(db):
            return Pursuit(goal, claim, sought=settings.present_name(settings.strategy_settings.get("wanted")))
        return Pursuit(goal, claim, own["expected"], tuple(own["remarks"]), own.get("sought"))
    except (KeyError, TypeError, ValueError) as error:
        raise damaged("its proof cannot be read") from error


def save(db: Connection, pursuit: Pursuit, before: Pursuit | None) -> None:
    claim, plain = pursuit.claim, None
    if claim is not None:
        plain = {name: getattr(claim, name) for name in ("number", "measure", "n_rows", "classes", "listed", "checks")}
        plain["outside"] = list(claim.outside.items())
        if before is None or before.claim is None or before.claim.guesses is not claim.guesses:
            db.execute("DELETE FROM guesses")
            arrays = claim.guesses.astype("<u2").tobytes(), claim.confidences.astype("<f2").tobytes()
            db.execute("INSERT INTO guesses VALUES (?, ?)", arrays)
    own = {"claim": plain, "expected": pursuit.expected, "remarks": pursuit.remarks, "edition": stored.edition(db)}
    stored.put(db, _NAME, stored.encoded(own | {"sought": pursuit.sought}))


def _claim(
    db: Connection, settings: Settings, classes: list[object], checks: list[Any], outside: list[Any], **rest: Any
) -> Claim:
    places, confidences = db.execute("SELECT places, confidences FROM guesses").fetchone()
    claim = Claim(
        classes=tuple(map(settings.present_name, classes)),
        guesses=np.frombuffer(places, "<u2"),
        confidences=np.frombuffer(confidences, "<f2"),
        checks=tuple(Check(*each) for each in checks),
        outside=dict(outside),
        **rest,
    )
    size = claim.n_rows if claim.measure == "accuracy" else 0
    if not len(claim.guesses) == len(claim.confidences) == size or claim.guesses.max(initial=0) >= len(classes):
        raise ValueError("The guesses do not fit.")
    return claim
