import os
import shutil
import subprocess

import postgres_server
import pytest

from queryforest.cli import main
from queryforest.errors import QueryForestError
from queryforest.table.language.text_model import TextModel

os.environ["QUERYFOREST_COMPILE_AHEAD"] = "0"  # No process outlives the tests.

collect_ignore = ["benchmarks"]  # They need the peers, and their modules' names are those of folders here.


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split() if isinstance(command, str) else command)
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def default_text_model():
    """The folder of the real one, which is downloaded once."""
    try:
        return TextModel.named("default").folder()
    except QueryForestError as error:
        stop = pytest.fail if os.environ.get("QUERYFOREST_NEEDS_TEXT_MODEL") else pytest.skip
        stop(f"The meaning of text is not tested. {error}")


@pytest.fixture(scope="session")
def postgresql_installed():
    if not postgres_server.programs():
        stop = pytest.fail if os.environ.get("QUERYFOREST_NEEDS_POSTGRESQL") else pytest.skip
        stop("PostgreSQL is not tested, since its server is not installed (apt install postgresql).")


@pytest.fixture(scope="session")
def calc(tmp_path_factory):
    """Has LibreOffice Calc open files, and save them in the folder `saved`."""
    if not shutil.which("soffice"):
        stop = pytest.fail if os.environ.get("QUERYFOREST_NEEDS_CALC") else pytest.skip
        stop("No spreadsheet opens our files, since LibreOffice is not installed (apt install libreoffice-calc).")
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('profile').as_uri()}"

    def convert(kind, *arguments):
        command = ["soffice", profile, "--headless", "--convert-to", kind, "--outdir", "saved", *arguments]
        subprocess.run(command, check=True, capture_output=True, timeout=120)

    return convert


def pytest_make_parametrize_id(val, argname):
    """A gzip or zip file holds the time, and parallel workers must agree on the tests' names."""
    return argname if isinstance(val, bytes) else None
