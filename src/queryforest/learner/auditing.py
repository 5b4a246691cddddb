"""A snapshot's next audit: the rows that it draws, and the classes that it can expect."""

from typing import Any

from queryforest import checks
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.learner.snapshot import Snapshot
from queryforest.strategies.audit_draw import AuditPlan, draw_stratified, draw_uniform, plan_audit
from queryforest.strategies.round import Picks, Round
from queryforest.table.ids.finder import Rows


def draw_audit(snapshot: Snapshot, n: int, stratify: Any, excluded: Rows) -> Picks:
    """A row's score is the number of rows that it stands for."""
    round = snapshot.round(excluded)
    n, purpose = min(checks.whole_number("n", n), round.n_open), f"audit {len(snapshot.answers.drawn)}"
    if n and _is_asked(stratify):
        return Picks(*draw_stratified(round, n, purpose, _plan(snapshot, round, n, stratify)))
    return Picks(*draw_uniform(round, n, purpose))


def preview_audit(snapshot: Snapshot, n: int, stratify: Any) -> dict[Any, float]:
    round = snapshot.round()
    n, names = min(checks.whole_number("n", n), round.n_open), snapshot.answers.classes.names
    expected = _plan(snapshot, round, n, stratify).expected.tolist() if n else [0.0] * len(names)
    return dict(zip(names, expected, strict=True))


def _is_asked(stratify: Any) -> bool:
    """A class can be 0, which equals False."""
    return stratify is not None and stratify is not False


def _plan(snapshot: Snapshot, round: Round, n: int, stratify: Any) -> AuditPlan:
    classes, wanted = snapshot.answers.classes, None
    if snapshot.regression:
        raise QueryForestError("Regression has no classes, so its audits are uniform.")
    if not snapshot.has_model:
        raise QueryForestError(
            "There are no labels yet, so no model can score the rows. Teach some first, or draw a uniform audit."
        )
    if stratify is not None and not isinstance(stratify, bool):
        if len(named := checks.as_list(stratify, "stratify")) != 1:
            raise QueryForestError(
                "An audit can favour only one class.", Remedy("Give {} one class.", Option("stratify"))
            )
        wanted = classes.names.index(classes.named(named[0]))
    return plan_audit(round, n, _is_asked(stratify), wanted)
