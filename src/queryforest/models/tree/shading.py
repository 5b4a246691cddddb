"""The colours of a drawn tree."""

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.models.tree.branches import Reader

# Okabe and Ito's colours, which stay apart for colour-blind readers, and three more.
CLASS_COLOURS = (
    "#E69F00",
    "#0072B2",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#F0E442",
    "#7F3C8D",
    "#8C6D31",
    "#777777",
)
_STRONGEST = 0.45  # Black text stays readable on it.


def node_colours(reader: Reader) -> list[str]:
    """The colour of each node's class, paler where it is mixed. For regression, paler where the value is low."""
    values = reader.tree.values
    palette = np.array([list(bytes.fromhex(colour[1:])) for colour in CLASS_COLOURS])
    if reader.classes:
        full, strength = palette[values.argmax(axis=1) % len(palette)], values.max(axis=1) ** 2
    else:
        full, strength = palette[1], 0.1 + 0.9 * _ranks(values[:, 0])
    mixed = 255 - (255 - full) * _STRONGEST * strength[:, None]
    return [f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue in mixed.round().astype(int).tolist()]


def _ranks(values: Floats) -> Floats:
    """From 0 to 1, so that one far value does not leave all the others alike."""
    return np.asarray(np.sort(values).searchsorted(values) / max(len(values) - 1, 1))
