"""The command line and the page as a user's program meets them, and results as plain values."""

import csv
import io
import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import httpx
import numpy as np
import polars as pl
from scipy import sparse

from queryforest.cli import main


def run(*arguments):
    """The standard output of a command, which must succeed."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
    assert not status, f"{arguments} ended with {status}: {err.getvalue()}"
    return out.getvalue()


def printed(*arguments):
    return json.loads(run(*arguments, "--json"))


def written(file, *arguments):
    """The columns of the CSV file that a command writes."""
    run(*arguments, "-o", file)
    return columns_of(file.read_text("utf-8-sig"))


def columns_of(text):
    return {name: cells for name, *cells in zip(*csv.reader(io.StringIO(text.removeprefix("\ufeff"))), strict=True)}


def write_columns(file, columns):
    with file.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])
    return file


class Page:
    def __init__(self, client):
        self.client = client

    def get(self, route, **query):
        return self._answer(self.client.get(route, params=query)).json()

    def download(self, name):
        return columns_of(self._answer(self.client.get(f"downloads/{name}")).text)

    def send(self, route, body, method="POST"):
        return self._answer(self.client.request(method, route, json=body)).json()

    def hand(self, person, n):
        """The rows that a person holds, once there are n."""
        deadline = time.monotonic() + 300  # The server may have to compile the kernels.
        while len(rows := self.send("hand", {"person": person, "n": n})["rows"]) < n:
            assert time.monotonic() < deadline, f"{person} got {len(rows)} of {n} rows."
            time.sleep(0.05)
        return rows

    @staticmethod
    def _answer(response):
        assert response.is_success, f"{response.url.path} gave {response.status_code}: {response.text}"
        return response


@contextmanager
def served(folder):
    command = [sys.executable, "-m", "queryforest", "serve", folder, "--port", "0", "--no-browser"]
    environment = {name: value for name, value in os.environ.items() if name != "QUERYFOREST_TOKEN"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            line = process.stdout.readline()
            assert line, "The server did not start."
            url = f"http://127.0.0.1:{httpx.URL(line.split()[-1]).port}/api/v1/"
            # Plain HTTP needs no certificates, and loading them is slow.
            with httpx.Client(base_url=url, timeout=300, trust_env=False, verify=False) as client:
                yield Page(client)
        finally:
            process.kill()


def plain(value):
    """As JSON holds it. A frame becomes its columns, and a sparse matrix its filled cells."""
    match value:
        case pl.DataFrame():
            return plain(value.to_dict(as_series=False))
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case Mapping():
            return {str(key): plain(each) for key, each in value.items()}
        case list() | tuple():
            return [plain(each) for each in value]
        case float() if not np.isfinite(value):
            return str(value)
        case None | bool() | int() | float() | str():
            return value
        case Path():
            return value.as_posix()
    if sparse.issparse(value):
        cells = sparse.csr_array(value).sorted_indices()
        return plain({"shape": cells.shape, "starts": cells.indptr, "columns": cells.indices, "values": cells.data})
    return str(value)
