import pytest

from queryforest.cli import main

collect_ignore = ["benchmarks"]  # They need the peers, and their modules' names are those of folders here.


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, *capsys.readouterr()

    return run


def pytest_make_parametrize_id(val, argname):
    """A gzip or zip file holds the time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
