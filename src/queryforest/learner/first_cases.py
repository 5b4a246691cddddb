"""Looking for a column that marks off a learner's few known cases."""

from collections import Counter

from queryforest.errors import Option, Remedy
from queryforest.labels import leaks
from queryforest.learner.snapshot import Snapshot


def warn_of_leaks(now: Snapshot, n_taught: int, named: set[str]) -> None:
    """It looks only when the labels have doubled, to keep a loop quick. Each column is `named` once."""
    known = now.answers.labels
    doubled = len(known).bit_length() > max(len(known) - n_taught, 0).bit_length()
    if now.regression or not doubled or len(known) > leaks.MOST_ROWS:
        return
    if leaks.scarce_classes(Counter(known.values())):
        codes, labels = leaks.gathered(now.pool, known, leaks.compared_rows(len(now.pool)))
        found = leaks.among_cases(now.schema.inputs, codes, labels)
        new = {name: evidence for name, evidence in found.items() if name not in named}
        named.update(leaks.warn(new, lambda name: Remedy("Leave it out with {}.", Option("ignore", [name]))))
