import time
from contextlib import ExitStack, closing
from uuid import uuid4

import numpy as np
import polars as pl
import pytest
from starlette.testclient import TestClient

import queryforest as qf
from queryforest.web.app import application
from queryforest.web.guard import Access
from queryforest.web.site import Site


class Api(TestClient):
    """The application in this process. A route that starts with no slash is one of the API's."""

    def __init__(self, site, access):
        super().__init__(application(site, access), "http://127.0.0.1:8765", follow_redirects=False)
        self.site = site

    def request(self, method, url, **options):
        return super().request(method, url if url.startswith(("/", "http")) else f"/api/v1/{url}", **options)

    def ok(self, route, body=None, **query):
        response = self.get(route, params=query) if body is None else self.post(route, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def until(self, wanted, route, body=None):
        deadline = time.monotonic() + 120
        while True:
            response = self.get(route) if body is None else self.post(route, json=body)
            if response.is_success and wanted(response.json()):
                return response.json()
            assert time.monotonic() < deadline, response.text
            time.sleep(0.02)

    def hand(self, person, n):
        return self.until(lambda hand: not hand["preparing"], "hand", {"person": person, "n": n})["rows"]

    def label(self, labels, person="ann", note=None, **more):
        answers = [{"row": row, "label": label, "note": note} for row, label in labels.items()]
        change = {"key": uuid4().hex, "project": self.ok("project")["key"], "person": person, "answers": answers}
        return self.post("labels", json=change | more)

    def set_team(self, **given):
        assert self.put("team", json=self.ok("project")["team"] | given).status_code == 200


@pytest.fixture
def sizes():
    """Rows from 100 on are the big ones."""
    colours = np.random.default_rng(0).choice(["red", "blue"], 200)
    return pl.DataFrame({"code": [f"{row:04}" for row in range(200)], "colour": colours, "size": np.arange(200) + 0.5})


@pytest.fixture
def api_of(tmp_path):
    """Serves the folder `job`, in which a project is made first if there is a table."""
    with ExitStack() as sites:

        def api_of(table=None, access=None, run_model=None, **options):
            if table is not None:
                qf.Project.create(tmp_path / "job", table, "kind", random_state=0, n_jobs=1, **options)
            return Api(sites.enter_context(closing(Site(tmp_path / "job", 1, run_model))), access or Access())

        yield api_of


@pytest.fixture
def api(api_of, sizes):
    return api_of(sizes, classes=["small", "big"], id_column="code")
