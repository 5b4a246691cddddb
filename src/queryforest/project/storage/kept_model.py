"""The last model of a project's labels, in `cache/`, so that the next command need not fit it again."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from queryforest.errors import QueryForestError
from queryforest.labels.answers import Answers
from queryforest.learner.snapshot import Snapshot
from queryforest.models.fitted import Fitted, read_fitted
from queryforest.project.state import State
from queryforest.project.storage.cache import FOLDER

_LIBRARIES = ("numba", "numpy", "scikit-learn", "scipy")


@cache
def _code_digest() -> str:
    """Of all the code that fits a model. Our own version's number would miss an edit between releases."""
    digest = hashlib.sha256(ascii([sys.version, *map(version, _LIBRARIES)]).encode())
    for path in sorted(map(str, Path(__file__).parents[2].rglob("*.py"))):
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def _spelt(label: Any) -> Any:
    """The order of a set differs from one process to the next."""
    return sorted(map(repr, label)) if isinstance(label, frozenset) else label


@dataclass(frozen=True, eq=False)
class KeptModel:
    """A file's name is a hash of all that its model was fitted from. One that fails costs a fit, and nothing else."""

    state: State
    answers: Answers

    def __call__(self, snapshot: Snapshot, fit: Callable[[], Any]) -> Any:
        """A user's estimator is not kept, nor is the model of a fold or of earlier labels."""
        if snapshot.answers is not self.answers or not isinstance(snapshot.model_choice, str):
            return fit()
        path = self._path(snapshot)
        with suppress(QueryForestError):
            return replace(read_fitted(path), schema=snapshot.schema, n_jobs=snapshot.n_jobs)
        model: Fitted = fit()
        with suppress(QueryForestError, OSError):
            for older in path.parent.glob(f"{snapshot.model_choice}.*.qf"):
                older.unlink(missing_ok=True)
            model.save(path)
        return model

    def _path(self, snapshot: Snapshot) -> Path:
        state, answers = self.state, self.answers
        labels = [(row, _spelt(label)) for row, label in sorted(answers.labels.items())]
        taught = answers.classes, answers.hints, answers.descriptions, labels
        source = _code_digest(), state.parts, state.schema_text, state.settings, snapshot.seed, taught
        digest = hashlib.sha256(ascii(source).encode()).hexdigest()[:32]
        return state.folder / FOLDER / f"{snapshot.model_choice}.{digest}.qf"
