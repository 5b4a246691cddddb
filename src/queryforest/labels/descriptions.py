"""What classes mean: as users describe them, or as their names say."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from queryforest.errors import LabelError, Option, Remedy
from queryforest.labels.classes import Classes, label_key

_BREAKS = re.compile(r"[_\-./:|\s]+|(?<=[a-z])(?=[A-Z][a-z])")
_EMPTY_WORDS = frozenset(
    {"yes", "true", "false", "maybe", "none", "other", "others", "rest", "misc", "unknown", "unsure", "skip"}
    | {"class", "label", "category", "group", "type", "cluster", "pos", "neg"}
)


def checked_descriptions(given: Any, classes: Classes | None) -> dict[Any, str]:
    """Each text under its class's own spelling. An empty one is left out. Regression has no `classes`."""
    if not isinstance(given, Mapping):
        remedy = Remedy("Give them as in {}.", Option("descriptions", {"billing": "Invoices and refunds"}))
        raise LabelError(f"Descriptions pair classes with texts, which a {type(given).__name__} does not.", remedy)
    if classes is None and given:
        raise LabelError("Regression has no classes to describe.")
    names = [name.item() if hasattr(name, "item") else name for name in given]
    for name, text in zip(names, given.values(), strict=True):
        if label_key(name) is None:
            raise LabelError("One of the described classes is empty or missing.")
        if not isinstance(text, str):
            raise LabelError(f"The description of {name!r} must be a text, not {text!r}.")
    spelt = classes.spell(names) if classes else []
    if twice := [name for name, count in Counter(spelt).items() if count > 1]:
        raise LabelError(f"The class {twice[0]!r} is described twice.")
    return {name: text.strip() for name, text in zip(spelt, given.values(), strict=True) if text.strip()}


def class_meanings(names: Sequence[Any], descriptions: Mapping[Any, str]) -> dict[int, str]:
    """By its place, each class's description, or else its name if that says something."""
    spoken = [_BREAKS.sub(" ", name).strip() if isinstance(name, str) else "" for name in names]
    words = [_telling_words(name) for name in spoken]
    alike = Counter(words)  # "topic 1" and "topic 2" say nothing of either.
    return {
        place: descriptions.get(name) or spoken[place]
        for place, name in enumerate(names)
        if name in descriptions or (words[place] and alike[words[place]] == 1)
    }


def _telling_words(name: str) -> tuple[str, ...]:
    words = name.casefold().split()
    if words[:1] in (["not"], ["non"]):  # To a text model, "not spam" is about spam.
        return ()
    lettered = (word for word in words if any(map(str.isalpha, word)) and not any(map(str.isdigit, word)))
    return tuple(word for word in lettered if len(word) > (2 if word.isascii() else 1) and word not in _EMPTY_WORDS)
