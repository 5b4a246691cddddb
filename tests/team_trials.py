"""A team at a real `queryforest serve`. The tests run each trial briefly, and benchmarks/serving.py at length.

Each trial asserts what must hold, and returns a count of what it saw.
"""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from tempfile import TemporaryFile
from uuid import uuid4

import numpy as np
import polars as pl

import queryforest as qf

HAND, PATIENCE = 5, 300
TEAM = {"audit_share": 0.1, "double_share": 0.1, "lease_minutes": 30}


@contextmanager
def served(folder):
    """The server's process and port. It is killed at the end, and must have logged no failure."""
    command = [sys.executable, "-m", "queryforest", "serve", str(folder), "--port", "0", "--no-browser"]
    environment = os.environ | {"QUERYFOREST_TOKEN": ""}
    with TemporaryFile("w+") as log:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment) as process:
            try:
                if found := re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline()):
                    yield process, int(found[1])
            finally:
                process.kill()
        log.seek(0)
        logged = log.read()
    assert found, logged
    assert "Traceback" not in logged, logged


class Client:
    """One person. Like the page, it keeps a label until the server has confirmed it."""

    def __init__(self, name, skips=False):
        self.name, self.skips, self.random = name, skips, random.Random(name)
        self.seen, self.saved, self.hand, self.unsent = set(), [], [], None
        self.counts = Counter()

    @contextmanager
    def at(self, port):
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as self.connection:
            self.project = self.call("GET", "project")["key"]
            yield self

    def call(self, method, route, body=None, allowed=200):
        content = None if body is None else json.dumps(body).encode()
        self.connection.request(method, f"/api/v1/{route}", content, {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        text = response.read()
        assert response.status in (200, allowed), (route, response.status, text)
        return json.loads(text)

    def top_up(self):
        found = self.call("POST", "hand", {"person": self.name, "n": HAND})
        rows = [each["row"] for each in found["rows"]]
        assert rows[: len(self.hand)] == [each["row"] for each in self.hand], "A row was taken from its holder."
        assert not found["exhausted"]
        self.hand = found["rows"]
        self.seen.update(rows)

    def send(self):
        """Label the first row by its second cell, and wrongly one time in ten."""
        again = self.unsent is not None
        if not again:
            row = self.hand.pop(0)
            label = int(row["cells"][1]["text"].startswith("-") == (self.random.random() < 0.1))
            answers = [{"row": row["row"], "label": None if self.skips else str(label)}]
            self.unsent = {"key": uuid4().hex, "project": self.project, "person": self.name, "answers": answers}
        receipt = self.call("POST", "labels", self.unsent)
        assert again or not receipt["repeated"]
        sent, self.unsent = self.unsent, None
        self.saved.append((self.name, sent["answers"][0]["row"], sent["answers"][0]["label"]))
        self.counts["cut off, and found saved" if receipt["repeated"] else "cut off, and saved later"] += again
        return sent

    def step(self):
        if self.hand or self.unsent:
            sent = self.send()
            if self.random.random() < 0.05:
                assert self.call("POST", "labels", sent)["repeated"]
                self.counts["sent twice on purpose"] += 1
        self.top_up()
        if not self.hand:
            time.sleep(0.25)


def started(folder, rows):
    numbers = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 10)).round(4)).with_row_index("id")
    return qf.Project.create(folder, numbers, id_column="id", classes=[0, 1], random_state=0)


def stored(folder):
    """Straight from the file, so that the check rests on nothing that it checks."""
    with closing(sqlite3.connect(folder / "project.db")) as db:
        return Counter(db.execute("SELECT person, row, label FROM entries JOIN teachings ON number = teaching"))


def checked(folder, clients):
    saved = Counter(each for client in clients for each in client.saved)
    assert stored(folder) == saved, "A label was lost or doubled."
    assert len({(person, row) for person, row, _ in saved}) == saved.total(), "Someone got a row twice."
    with closing(sqlite3.connect(folder / "project.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        select = "SELECT row FROM handouts JOIN batches ON number = batch WHERE strategy = 'second opinion'"
        meant = Counter(row for (row,) in db.execute(select))
    seen = Counter(row for client in clients for row in client.seen)
    assert seen - Counter(set(seen)) == meant, "A row went out twice, and not for a second opinion."
    assert max(seen.values()) <= 2
    status = qf.Project.open(folder).status()
    assert status["labelled"] + status["audited"] == len({row for _, row, _ in saved})
    assert status["on_page"] == {client.name: len(client.hand) for client in clients}
    found = {
        "labels": saved.total(),
        "rows handed out": len(seen),
        "audit rows": status["audit_rows"],
        "second opinions": len(meant),
    }
    return found | sum((client.counts for client in clients), Counter())


def crowd(folder, people, seconds, least=0, rows=200_000):
    """People label without a pause, for so long and at least so many rows each, while another watches the progress."""
    started(folder, rows)
    clients = [Client(f"person {number}") for number in range(people)]
    with served(folder) as (_, port), Client("watcher").at(port) as watcher, ThreadPoolExecutor(people) as threads:
        watcher.call("PUT", "team", TEAM)
        with clients[0].at(port) as first:
            while not first.hand:
                first.step()
        end = time.monotonic() + seconds

        def label(client):
            with client.at(port):
                while time.monotonic() < end or len(client.saved) < least:
                    client.step()

        working = [threads.submit(label, client) for client in clients]
        while not all(each.done() for each in working):
            assert watcher.call("GET", "progress")["problem"] is None
            time.sleep(1)
        for each in working:
            each.result()
    return checked(folder, clients)


def kills(folder, times, seconds=float("inf"), people=4, rows=20_000):
    """The server is killed at a random moment of the work. The file is read before the next server can mend it."""
    started(folder, rows)
    clients, moments = [Client(f"person {number}") for number in range(people)], random.Random(0)

    def label(client, port, busy, killed):
        try:
            with client.at(port):
                while not killed.is_set():
                    before = len(client.saved)
                    client.step()
                    if client.hand and len(client.saved) > before:
                        busy.set()
        except (OSError, HTTPException):
            if not killed.is_set():
                raise
        finally:
            busy.set()

    done, end = 0, time.monotonic() + seconds
    while done < times and (not done or time.monotonic() < end):
        done += 1
        busy, killed = [threading.Event() for _ in clients], threading.Event()
        with ThreadPoolExecutor(people) as threads, served(folder) as (process, port):
            with Client("lead").at(port) as lead:
                lead.call("PUT", "team", TEAM)
            working = [
                threads.submit(label, *each, killed) for each in zip(clients, [port] * people, busy, strict=True)
            ]
            for each in busy:
                each.wait(PATIENCE)
            time.sleep(moments.uniform(0, 1.5))
            killed.set()
            process.kill()
        for each in working:
            each.result()
        assert not Counter(each for client in clients for each in client.saved) - stored(folder), "A label was lost."
    with served(folder) as (_, port):
        for client in clients:
            with client.at(port):
                client.step()
                while len(client.hand) < HAND:
                    client.top_up()
    return {"kills": done} | checked(folder, clients)
