"""The names that tasks, the labelling config and an export share. None of them comes from a user's table."""

import re

CELLS, STAMP = "cells", "queryforest"  # in a task's data
LABEL, TYPED, NOTE = "label", "new_class", "note"  # the controls
IDENTITY = "identity"  # among a project's settings, once it has handed out tasks

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def caption(text: str) -> str:
    """Text for a `value` attribute. Label Studio reads $name there as a variable, unless unseen marks part them."""
    return NOT_XML.sub("\ufffd", text).replace("$", "\N{WORD JOINER}$\N{WORD JOINER}")
