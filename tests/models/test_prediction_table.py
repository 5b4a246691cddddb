import polars as pl
import pytest

import queryforest as qf
from queryforest.models.fitted import read_fitted
from queryforest.models.prediction_table import of_file
from queryforest.reading.read_options import ReadOptions


def saved(path, table, labels):
    qf.DecisionTreeClassifier().fit(table, pl.Series("y", labels)).save(path)
    return read_fitted(path)


def test_a_file_s_rows_keep_their_ids_in_the_whole_and_in_its_sections(tmp_path):
    model = saved(tmp_path / "m.qf", pl.DataFrame({"x": [1, 9, 1, 9]}), ["low", "high"] * 2)
    (new := tmp_path / "new.csv").write_text("id,y,x\n007,a,8\n12,b,2\n")
    with of_file(model, new, "id", ReadOptions()) as predictions:
        for frame in (predictions.collect(), pl.concat(each.collect() for each in predictions.sections())):
            assert frame.columns == ["id", "y", "p_high", "p_low"]
            assert frame.rows() == [("007", "high", 1, 0), ("12", "low", 0, 1)]
    with pytest.raises(qf.QueryForestError, match='named "y"'), of_file(model, new, "y", ReadOptions()):
        pass


def test_a_sparse_file_s_rows_are_numbered(tmp_path):
    (new := tmp_path / "new.svm").write_text("0 0:1 1:2\n1 0:9 1:2\n" * 2)
    model = saved(tmp_path / "m.qf", new, ["low", "high"] * 2)
    with of_file(model, new, None, ReadOptions()) as predictions:
        assert predictions.collect().select("row", "y").rows() == [(0, "low"), (1, "high"), (2, "low"), (3, "high")]
    with pytest.raises(qf.QueryForestError, match="has no ids"), of_file(model, new, "id", ReadOptions()):
        pass
