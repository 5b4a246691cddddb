import polars as pl
import pytest

import queryforest as qf

TABLE = pl.DataFrame({"a": [row / 7 for row in range(40)], "y": [1, 2] * 20})


@pytest.mark.parametrize("role", ["id", "group", "cost"])
def test_the_target_can_have_no_other_job(tmp_path, role):
    project, given = qf.Project.create(tmp_path / "job", TABLE, "y"), {f"{role}_column": "y"}
    for call in (
        lambda: qf.Project.create(tmp_path / "other", TABLE, "y", **given),
        lambda: project.configure(**given),
        lambda: qf.simulate(TABLE, "y", **given),
    ):
        with pytest.raises(qf.QueryForestError, match=f'"y" cannot be both the target and the {role}. Give {role}_col'):
            call()
