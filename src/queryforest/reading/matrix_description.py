"""`description.describe` for a sparse file."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from queryforest.reading.matrix_files import LABELS, read_sparse
from queryforest.reading.verdicts import as_kind
from queryforest.table.coding.inference import learn_schema
from queryforest.table.values import spelling

_EXAMPLES = 3


def describe_sparse(path: str | PathLike[str], kinds: Mapping[str, str], target: str | None) -> dict[str, Any]:
    """A column's examples are of its stored cells. The empty columns of a very wide matrix are not listed."""
    file = read_sparse(path)
    table = file.table()
    given = {name: kind for name, kind in kinds.items() if name != target}
    schema = learn_schema(table, kinds=given, max_bins=None, report=False)
    counts, matrix, columns = {each.name: each.counts for each in schema.inputs}, table.data.tocsc(), []
    for column in schema.listed_columns:
        start, stop = matrix.indptr[table.position(column.name) :][:2]
        own, cells = counts.get(column.name, np.array([0, 1])), matrix.data[start:stop]
        usual = "never varies" if column.kind == "constant" else f"filled in {np.count_nonzero(cells):,} rows"
        columns.append(
            {
                "name": column.name,
                "kind": column.kind,
                "missing": int(own[0]),
                "distinct": int(np.count_nonzero(own[1:])),
                "reason": f"{column.kind}, as asked" if column.name in given else usual,
                "option": as_kind(column.name, "numeric" if column.kind == "nominal" else "nominal"),
                "examples": [f"{cell:.6g}" for cell in dict.fromkeys(cells[:_EXAMPLES].tolist())],
            }
        )
    labels = np.empty(0) if file.labels is None else file.labels
    values, sizes = np.unique(labels, return_counts=True)
    tally = {text: int(sizes[at]) for at in np.argsort(-sizes) if (text := spelling(values[at].item()))}
    filled, width = np.count_nonzero(matrix.data), len(table.names)
    form = {
        "format": file.format,
        "filled": f"{filled:,} cells, {100 * filled / len(table) / width:.2g}%",
        "labels": f'{sum(tally.values()):,} in the column "{LABELS}", {len(tally):,} different' if tally else "none",
    }
    found = {"rows": len(table), "columns": columns, "found": form, "warnings": [], "sparse": True, "width": width}
    return found | {"values": tally} if target == LABELS and tally else found
