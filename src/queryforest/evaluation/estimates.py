"""How good the model is and how common each class, from the audit rows alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from queryforest.errors import QueryForestError
from queryforest.evaluation import findings
from queryforest.evaluation.audit_sample import Audit
from queryforest.evaluation.intervals import Figure
from queryforest.evaluation.paired import Comparison
from queryforest.evaluation.rivals import rival_findings
from queryforest.labels.classes import class_text, label_key
from queryforest.learner.snapshot import snapshot_of
from queryforest.strategies import Rare

_LOPSIDED = 2 / 3  # of the rows in one class


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Mapping[str, Figure]):
    """Figures by name, each with `value`, `low` and `high`.

    Attributes:
        withheld: For each figure that the audit cannot give, the reason and what would help.
        notes: What the figures speak for, and what could bias them.
        audited: The number of audit rows with a label.
        population: The number of rows that the model's figures speak for.
        positive: With two classes, the one that "precision" and "recall" are about.
        compared: Of predictions made elsewhere, for each figure `ours`, the `difference` and the `verdict`.
    """

    _figures: dict[str, Figure] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    audited: int = 0
    population: int = 0
    positive: Any = None
    compared: dict[str, Comparison] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Figure:
        if name in self.withheld:
            raise KeyError(f"{name} is withheld. {self.withheld[name]}")
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        width = max(map(len, [*self, *self.withheld]), default=0)
        lines = [
            f"{name:{width}}  {own.value:.4g} (95%: {own.low:.4g} to {own.high:.4g})"
            + (self.compared[name].beside() if name in self.compared else "")
            for name, own in self.items()
        ]
        return "\n".join([*lines, *(f"{name:{width}}  {why}" for name, why in self.withheld.items()), *self.notes])


def estimate(learner: Any, *, positive: Any = None, predictions: Any = None) -> Estimate:
    """Measure a learner's or a project's model on its audit rows. Without any, it raises an error that says so.

    For classes the figures are "accuracy", "auc", "precision" and "recall", and "share_C", "precision_C" and "recall_C"
    for each class C. With two classes, "precision" and "recall" are those of `positive`, by default the last class or
    the one that `rare` is told to seek. With more they are means over the classes, as "auc" is. For regression the
    figures are "mae" and "rmse". For tags they are "micro_f1", "micro_precision", "micro_recall", "macro_f1" and
    "accuracy", the share of rows that are wholly right. Each tag C has a class's figures, and "f1_C".

    With `predictions` that were made elsewhere, the figures are theirs, and `compared` says whether they beat the job's
    model. Give one for each row of the pool, or a frame or file with the ids of at least the audit rows.
    """
    audit = Audit.of(snapshot_of(learner))
    answers, strategy = audit.answers, audit.snapshot.strategy
    names, sought = answers.classes.names, strategy.wanted if isinstance(strategy, Rare) else None
    if positive is not None and audit.snapshot.tags:
        raise QueryForestError("Tags have no positive class: each has figures of its own. Leave it out.")
    if positive is not None and len(names) != 2:
        raise QueryForestError(
            f"A positive class is one of two, and this job has {len(names):,} classes. Leave it out."
        )
    if positive is not None:
        positive = answers.classes.named(positive)
    elif len(names) == 2 and not audit.snapshot.tags:
        positive = next((name for name in names if label_key(name) == label_key(sought)), names[-1])
    if predictions is not None:
        given = predictions, positive, getattr(learner, "__match_ids__", None)
        theirs, reasons, compared, notes = rival_findings(audit.snapshot, audit.rows, audit.whole(), *given)
        return Estimate(
            theirs, reasons, (*notes, *audit.notes(shares=False)), len(audit.rows), audit.population, positive, compared
        )
    found = findings.of_quantity(audit) if audit.snapshot.regression else findings.of_job(audit, positive)
    figures = {name: Figure.of(draws) for name, draws in found.items() if not isinstance(draws, str)}
    withheld = {name: str(reason) for name, reason in found.items() if isinstance(reason, str)}
    baseline = () if audit.snapshot.tags else _lopsided(figures, audit)
    return Estimate(figures, withheld, (*audit.notes(), *baseline), len(audit.rows), audit.population, positive)


def _lopsided(figures: dict[str, Figure], audit: Audit) -> Iterator[str]:
    """An accuracy flatters the model where most rows are of one class. Unlike a share, it leaves out training rows."""
    trained, total = audit.trained, audit.population
    for name in audit.answers.classes.names if "accuracy" in figures else ():
        share = figures[f"share_{(text := class_text(name))}"].value
        right = min((share * (total + trained.total()) - trained[name]) / total, 1)
        if right >= _LOPSIDED and share < 1:
            yield f'For comparison, always answering "{text}" would have an accuracy of about {right:.1%}.'
