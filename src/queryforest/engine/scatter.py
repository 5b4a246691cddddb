"""The kernel of `sparse.py`. It stands apart so that reading dense codes, as `teach` does, loads no Numba."""

from queryforest.engine.jit import kernel
from queryforest.engine.trees import Codes, Integers


@kernel
def scatter(starts: Integers, inputs: Integers, codes: Codes, lines: Integers, rows: Integers, out: Codes) -> None:
    """out[lines[input], i] becomes each stored code of rows[i]. A line of -1 is not wanted."""
    for i in range(len(rows)):
        for at in range(starts[rows[i]], starts[rows[i] + 1]):
            if lines[inputs[at]] >= 0:
                out[lines[inputs[at]], i] = codes[at]
