"""Telling a slip of the finger from a new class."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from queryforest.labels.classes import SKIP
from queryforest.table.values import level_key

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def meant_by(typed: str, known: Sequence[str]) -> str | None:
    """The known word that a new one may stand for: it is spelt nearly alike, or says yes or no in another way."""
    key = level_key(typed)
    alike = (each for each in known if _is_slip(key, level_key(each)))
    same_truth = (each for each in known if key in _TRUTHS and _TRUTHS.get(level_key(each)) == _TRUTHS[key])
    return next(alike, None) or next(same_truth, None)


def is_truth(typed: str) -> bool:
    return level_key(typed) in _TRUTHS


def _is_slip(typed: str, known: str) -> bool:
    """Grade 1 and grade 2, type A and type B, or relevant and irrelevant are no slips."""
    short, long = sorted((typed, known), key=len)
    if re.findall(r"\d+", typed) != re.findall(r"\d+", known) or not re.search(r"[^\W\d]", typed) or len(long) < 2:
        return False
    if "".join(filter(str.isalnum, typed)) == "".join(filter(str.isalnum, known)):
        return not set("+-") & {typed[-1], known[-1]}
    if len(typed) == 1 and known != SKIP:
        return known.startswith(typed) and len(known) > 2
    if len(long) < 3 or (long.endswith(short) and len(long) > len(short) + 1):
        return False
    if re.sub(r"[\W_]\w$", "", typed) == re.sub(r"[\W_]\w$", "", known):
        return False
    if sorted(typed) == sorted(known):
        return True
    if known == SKIP:
        return typed in ("skipp", "skipped", "skp")
    matcher = SequenceMatcher(None, typed, known)
    return matcher.real_quick_ratio() >= 0.75 and matcher.ratio() >= (0.65 if len(long) == len(short) == 3 else 0.75)
