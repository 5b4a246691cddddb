from pathlib import Path

import nbformat
from nbclient import NotebookClient

import queryforest as qf

NOTEBOOK = Path(__file__).parents[1] / "examples" / "loans.ipynb"


def test_the_notebook_is_stored_without_outputs():
    notebook = nbformat.read(NOTEBOOK, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") or cell.metadata for cell in notebook.cells)


def test_the_notebook_runs_and_its_labels_outlive_the_kernel(tmp_path, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # Neither the developer's kernels nor their start-up files.
        monkeypatch.setenv(variable, str(tmp_path / variable))
    notebook = nbformat.read(NOTEBOOK, 4)
    # After a restart, the cells that open the project and ask for a batch run again.
    again = [cell for cell in notebook.cells if "Project.open" in cell.source or "pending()" in cell.source]
    notebook.cells += [nbformat.v4.new_code_cell(cell.source) for cell in again * 2]
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output for output in outputs if output.output_type == "error"]  # A repr that fails stops no cell.
    shown = "".join(output.data.get("text/html", "") for output in outputs if "data" in output)
    for title in ("Project loans-project", "Batch of 10 rows", "DecisionTreeClassifier(", "Simulation of 160 labels"):
        assert title in shown
    status = qf.Project.open(tmp_path / "loans-project").status()
    assert (status["labelled"], status["audited"], status["pending"]) == (160, 100, 10)
