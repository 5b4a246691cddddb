"""The figures that an audit gives for numbers, classes and tags, or why it gives none."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.evaluation import intervals, tag_counts
from queryforest.evaluation.audit_sample import Audit, Strata, class_keys
from queryforest.evaluation.intervals import LEAST_ROWS, YesCounts
from queryforest.labels.classes import class_text

_LEAST_TAGGED = 20  # audit rows, for the figures of all tags together
_ONLY_ITSELF = 1e-6  # the weight of an audit row that is to stand for no other
_MOST_RAISED = 2  # times the upper half of a precision's interval, which is added to it
Findings = dict[str, Floats | str]  # each figure's draws, or why there are none
_UNTRAINED = "There is no model yet, since no training row has a label."
_OUTRUN = (
    "The audit was drawn before the search took the clearest cases away. "
    "Draw a new one of about 200 rows, stratified for the sought class."
)


def of_quantity(audit: Audit) -> Findings:
    figures: tuple[Floats | str, ...] = (_UNTRAINED,) * 2
    if len(audit.rows) < min(2 * LEAST_ROWS, audit.population):
        figures = (f"It takes {2 * LEAST_ROWS - len(audit.rows)} more audit rows, and about 200 are advisable.",) * 2
    elif audit.answers.labels:
        (strata,) = audit.stratify(np.transpose, intervals.quantity_cuts)
        figures = intervals.errors(strata.sample, np.abs(strata.keys - audit.labels))
    return dict(zip(("mae", "rmse"), figures, strict=True))


def of_job(audit: Audit, positive: Any) -> Findings:
    """Precision rests on the top scores, which a search takes away, so only later audits can speak for it."""
    measure = _of_tags if audit.snapshot.tags else partial(_of_classes, positive=positive)
    found, early = measure(audit), audit.before_search()
    if not early.any() or len(audit.rows) == audit.population or not audit.snapshot.has_model:
        return found
    later = replace(audit, weights=np.where(early, _ONLY_ITSELF, 1) * audit.weights, spent=early)
    precisions = dict.fromkeys(found, _OUTRUN) if early.all() else measure(later)
    return found | {name: precisions[name] for name in found if name.startswith("precision")}


def _of_classes(audit: Audit, positive: Any) -> Findings:
    answers, total = audit.answers, audit.population
    names, truth = answers.classes.names, answers.classes.numbers(audit.labels)
    *by_class, overall = audit.stratify(class_keys, intervals.chance_cuts)
    said = np.array([own.keys for own in by_class]).argmax(axis=0)
    if len(names) == 2:  # One question answers both, so that their figures agree.
        yes = by_class[1].tally(truth == 1)
        tallies = [YesCounts(total - yes.present, by_class[0].said - (yes.present - yes.hits), yes.auc), yes]
        right = tallies[0].hits + yes.hits
    else:
        tallies = [strata.tally(truth == place) for place, strata in enumerate(by_class)]
        right = overall.tally(said == truth).present
    if (said == truth).all():  # Strata without audit rows have imagined errors, which belong in the interval alone.
        right = np.append(total, right[1:])
    found: Findings = {"accuracy": _share(right / total) if audit.snapshot.has_model else _UNTRAINED}
    figures = [_of_class(audit, place, by_class[place], tallies[place], truth == place) for place in range(len(names))]
    used = [place for place, name in enumerate(names) if name not in audit.unused]
    averaged = [figures[place] for place in used]
    if len(names) > 2 and not all(isinstance(_mean(figure, averaged), str) for figure in ("recall", "precision")):
        shared = {place: by_class[place].tally_for_mean(truth == place, len(used)) for place in used}
        averaged = [_of_class(audit, place, by_class[place], shared[place], truth == place) for place in used]
    for figure in ("auc", "precision", "recall"):
        one = len(names) == 2 and figure != "auc"
        found[figure] = figures[names.index(positive)][figure] if one else _mean(figure, averaged)
    known = audit.trained
    # Each class has strata of its own, so the shares need this to add up.
    scale = total / sum(tally.present[0] for tally in tallies)
    for name, tally, own in zip(names, tallies, figures, strict=True):
        own["share"] = _share((scale * tally.present + known[name]) / (total + known.total()))
        found |= {f"{figure}_{class_text(name)}": own[figure] for figure in ("share", "precision", "recall")}
    return found


def _of_tags(audit: Audit) -> Findings:
    answers, total = audit.answers, audit.population
    names, truth = answers.classes.names, answers.classes.marks(audit.labels)
    keys = partial(tag_counts.tag_keys, tag_counts.rule_of(audit.snapshot))
    *by_tag, overall = audit.stratify(keys, intervals.chance_cuts)
    said = np.array([own.keys > 1.5 for own in by_tag], np.bool_).reshape(truth.T.shape).T
    found = _of_all_tags(audit, overall, truth, said)
    known = [label for row, label in answers.labels.items() if row < audit.reach]
    used: dict[int, Findings] = {}
    for place, (name, strata) in enumerate(zip(names, by_tag, strict=True)):
        tally = strata.tally(truth[:, place])
        own = _of_tag(audit, place, strata, tally, truth[:, place])
        own["share"] = _share((tally.present + sum(name in label for label in known)) / (total + len(known)))
        found |= {f"{figure}_{class_text(name)}": own[figure] for figure in ("share", "precision", "recall", "f1")}
        if name not in audit.unused:
            used[place] = own
    found["macro_f1"] = _mean("f1", [*used.values()]) if used else "No row has a tag."
    if len(used) > 2 and not isinstance(found["macro_f1"], str):
        shared = {place: by_tag[place].tally_for_mean(truth[:, place], len(used)) for place in used}
        found["macro_f1"] = _mean("f1", [_of_tag(audit, at, by_tag[at], shared[at], truth[:, at]) for at in used])
    return found


def _of_all_tags(audit: Audit, strata: Strata, truth: intervals.Flags, said: intervals.Flags) -> Findings:
    names = "micro_f1", "micro_precision", "micro_recall", "macro_f1", "accuracy"
    if not audit.snapshot.has_model:
        return dict.fromkeys(names, _UNTRAINED)
    few, unsaid = (
        _too_few(int(rows.sum()), max(rows.sum(), 0.5) / len(truth), what, audit, _LEAST_TAGGED)
        for rows, what in ((truth.any(axis=1), "are tagged"), (said.any(axis=1), "are given a tag by the model"))
    )
    micro = tag_counts.micro_figures(strata.sample, truth, said)
    found = [reason or _share(draws) for reason, draws in zip((few, unsaid, few), micro, strict=True)]
    right = _share(strata.tally((truth == said).all(axis=1)).present / audit.population)
    return dict(zip(names, [*found, "", right], strict=True))


def _of_tag(audit: Audit, place: int, strata: Strata, tally: YesCounts, truth: intervals.Flags) -> Findings:
    """A tag that the model gives to no row has an F1 of 0, however few audit rows have it."""
    own, f1 = _of_class(audit, place, strata, tally, truth), tag_counts.f1(tally.hits, tally.present, strata.said)
    unknown = isinstance(own["recall"], str) and (strata.said or not audit.snapshot.has_model)
    return own | {"f1": own["recall"] if unknown else _share(f1)}


def _of_class(audit: Audit, place: int, strata: Strata, tally: YesCounts, truth: intervals.Flags) -> Findings:
    names, total = audit.answers.classes.names, audit.population
    if not audit.snapshot.has_model:
        return dict.fromkeys(("auc", "precision", "recall"), _UNTRAINED)
    text = class_text(names[place])
    few = _too_few(int(np.sum(truth)), tally.present.mean() / total, f'are "{text}"', audit)
    what = f'are predicted as "{text}"{" and drawn since the search" if audit.spent.any() and strata.said else ""}'
    unsaid = _too_few(int(np.sum((strata.keys > 1.5) & ~audit.spent)), strata.said / total, what, audit)
    return {
        "auc": few or (_share(tally.auc) if len(names) > 1 else "Only one class is known."),
        "precision": unsaid or _share(_raised(tally.hits, audit.labelled_since(names[place]), strata) / strata.said),
        "recall": few or _share(tally.hits / np.maximum(tally.present, 1e-9)),
    }


def _raised(hits: Floats, taken: int, strata: Strata) -> Floats:
    """Queries take doubtful rows out of the pool and leave them in the audit, so the truth can be higher."""
    return np.asarray(hits + min(taken / strata.said, _MOST_RAISED) * np.maximum(hits - hits[0], 0))


def _share(draws: Floats) -> Floats:
    """Sums of weights miss 1 by a rounding error, which would read as "nearly all"."""
    return np.clip(draws, 0, 1).round(12)


def _mean(figure: str, classes: list[Findings]) -> Floats | str:
    reasons = [own for each in classes if isinstance(own := each[figure], str)]
    if reasons:
        return max(reasons, key=lambda reason: reason.more if isinstance(reason, _Need) else math.inf)
    return np.asarray(np.mean(np.array([each[figure] for each in classes]), axis=0))


class _Need(str):
    """Why a figure is withheld, where `more` audit rows would help."""

    more: int


def _too_few(count: int, share: float, what: str, audit: Audit, least: int = LEAST_ROWS) -> str | None:
    if count >= (1 if len(audit.rows) == audit.population else least):
        return None
    if share <= 1e-12:
        return f"No rows {what}."
    more = min(math.ceil((least + 1 - count) / share), audit.population - len(audit.rows))
    other = ", or far fewer in a stratified audit" if share < 0.05 and more > 200 else ""
    have = f"1 audit row is{what.removeprefix('are')}" if count == 1 else f"{count} audit rows {what}"
    need = _Need(f"{have}, and it takes {least}. About {more:,} more audit rows would help{other}.")
    need.more = more
    return need
