import numpy as np
import pandas as pd
import pytest

from queryforest.errors import LabelError
from queryforest.table.ids.finder import RowFinder
from queryforest.table.wrapping import as_table

TABLE = as_table(pd.DataFrame({"id": np.array([30, -7, 0, 7], np.int8)}))


def test_without_an_id_column_digits_are_row_numbers():
    assert RowFinder(TABLE, None).find(ids=["3", " 0", 1]).tolist() == [3, 0, 1]
    with pytest.raises(LabelError, match="'x' is not a row position"):
        RowFinder(TABLE, None).find(ids=["x"])


def test_whole_ids_are_found_as_numbers_or_as_text():
    assert RowFinder(TABLE, "id").find(ids=["7", -7, 30.0, "0"]).tolist() == [3, 1, 0, 2]


@pytest.mark.parametrize("unknown", ["07", "-0", "263", "9" * 30, "", 8])
def test_no_other_spelling_finds_a_whole_id(unknown):
    with pytest.raises(LabelError, match="No row has"):
        RowFinder(TABLE, "id").find(ids=[unknown])
