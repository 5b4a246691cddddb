"""Predictions that were made elsewhere, scored on a job's audit beside the job's own."""

from typing import Any

import numpy as np

from queryforest.checks import as_list
from queryforest.evaluation.intervals import LEAST_ROWS, Figure, Sample
from queryforest.evaluation.outside_predictions import Matcher, read_predictions
from queryforest.evaluation.paired import Comparison, Paired, conclusions
from queryforest.learner.snapshot import Snapshot
from queryforest.table.ids.finder import Rows

_TOO_GOOD = "A model that was trained or tuned on the audit rows would look too good here. Ours never sees them."
_ALIKE = "Both are weighted alike, so ours can differ a little from its estimate alone, which also uses its scores."


def rival_findings(
    now: Snapshot, rows: Rows, sample: Sample, predictions: Any, positive: Any, match: Matcher | None
) -> tuple[dict[str, Figure], dict[str, str], dict[str, Comparison], list[str]]:
    """Their figures, those that are withheld, the comparisons and the notes."""
    classes, labels = now.answers.classes, [now.answers.audited[row] for row in rows.tolist()]
    theirs = read_predictions(predictions, now, rows, positive, match)
    said, outputs = theirs.said, theirs.chances  # Without a model of our own, they are paired with themselves.
    if now.has_model:
        outputs = now.outputs_at(rows)
        said = now.model().decide(outputs)
        said = said if now.regression else classes.marks(as_list(said, "the predictions", sets=now.tags))
    paired, both = Paired(sample), np.stack([theirs.said, said])
    if now.regression:
        found = paired.of_numbers(both, np.array(labels))
    elif now.tags:
        found = paired.of_tags(both, classes.marks(labels))
    else:
        chances = None if theirs.chances is None or outputs is None else np.stack([theirs.chances, outputs])
        place = None if positive is None else classes.names.index(positive)
        found = paired.of_classes(both, classes.marks(labels), chances, place)
    if len(rows) < min(2 * LEAST_ROWS, sample.sizes.sum()):
        found = dict.fromkeys(found, f"It takes {2 * LEAST_ROWS} audit rows, and about 200 are advisable.")
    known = {name: draws for name, draws in found.items() if not isinstance(draws, str)}
    compared = {name: Comparison.of(name, draws) for name, draws in known.items() if now.has_model}
    verdicts = conclusions(compared) if now.has_model else ["There is no model of ours to compare with yet."]
    notes = [*verdicts, _TOO_GOOD, *theirs.notes, *[_ALIKE] * bool(compared)]
    withheld = {name: why for name, why in found.items() if isinstance(why, str)}
    return {name: Figure.of(draws[0]) for name, draws in known.items()}, withheld, compared, notes
