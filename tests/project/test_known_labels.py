"""A weekly export repeats the rows of the week before, with their labels."""

import pytest

from queryforest import Project, QueryForestWarning

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("labels", "other", "task"), [(["yes", "no"], "No", "classification"), (["1.5", "2"], "2.0", "regression")]
)
def test_add_warns_only_of_labels_that_differ(tmp_path, labels, other, task):
    def export(name, cells):
        rows = "".join(f"r{at},{at % 3},{cell}\n" for at, cell in enumerate(cells))
        (tmp_path / name).write_text("id,x,y\n" + rows)
        return tmp_path / name

    project = Project.create(tmp_path / "job", export("1.csv", [*labels, "", ""]), "y", id_column="id", task=task)
    assert project.add(export("2.csv", [labels[0], other, "", "", ""])).rows == 1
    with pytest.warns(QueryForestWarning, match="left out in 2 rows"):
        project.add(export("3.csv", [other, other, other, ""]))
