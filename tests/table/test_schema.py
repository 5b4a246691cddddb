import json

import pandas as pd
import pytest

from queryforest.errors import TableError
from queryforest.table.coding.inference import learn_schema
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table


@pytest.fixture
def schema():
    frame = pd.DataFrame({"x": [0.1, 0.7, float("inf")], "c": ["é", "b", None], "note": [1, 2, 3]})
    return learn_schema(as_table(frame), ignore=["note"])


def test_a_schema_survives_strict_json(schema):
    text = schema.to_json()
    json.loads(text, parse_constant=pytest.fail)
    read = Schema.from_json(text)
    assert read == schema
    assert read.inputs[0].cuts[0] == (0.1 + 0.7) / 2
    assert read.inputs[1].levels == ("b", "é")
    assert (read.n_codes.tolist(), read.nominal.tolist()) == ([4, 3], [False, True])


@pytest.mark.parametrize(
    ("position", "key", "value"),
    [
        (0, "cuts", [2.0, 1.0]),
        (0, "cuts", [1.0, float("nan")]),
        (0, "counts", [1]),
        (0, "counts", [10**30, 1, 1, 1]),
        (0, "name", "note"),
        (0, "kind", "identifier"),
        (0, "has_other", True),
        (1, "levels", ["b", "B"]),
        (1, "levels", "ab"),
    ],
)
def test_a_damaged_input_is_refused(schema, position, key, value):
    stored = json.loads(schema.to_json())
    stored["inputs"][position][key] = value
    with pytest.raises(TableError, match="damaged"):
        Schema.from_json(json.dumps(stored))


@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 9}', "format 9")])
def test_what_is_no_known_schema_is_refused(text, message):
    with pytest.raises(TableError, match=message):
        Schema.from_json(text)
