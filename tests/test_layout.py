"""The rules of docs/code.md that no linter holds."""

from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import queryforest

SOURCE = Path(queryforest.__file__).parent
FILES = [file for file in SOURCE.rglob("*.py") if file.stem != "__init__"]


def test_no_files_import_each_other_in_a_circle():
    """Lazy imports count, and so do those for types."""
    graph = grimp.build_graph("queryforest", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > len(FILES)


def test_no_two_files_share_a_name():
    assert [name for name, count in Counter(file.name for file in FILES).items() if count > 1] == []


def test_only_the_database_folder_holds_sql():
    """But for the files that talk to a user's own database."""
    holding = [file for file in FILES if any(call in file.read_text("utf-8") for call in (".execute", ".exec_driver"))]
    outside = {file.relative_to(SOURCE).as_posix() for file in holding if file.parent != SOURCE / "project" / "db"}
    assert outside == {"reading/queries.py", "table/connecting.py", "table/inserting.py"}
