"""A project served on loopback, and Chromium to look at it. For the browser tests and a benchmark."""

import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import uvicorn

from queryforest.web.app import application
from queryforest.web.guard import Access
from queryforest.web.site import Site

_FLAGS = "gpu", "quic", "background-networking", "component-update", "sync"


class _Served:
    """After `kill`, `start` serves at the same address."""

    def __init__(self, folder):
        self.folder, self._port = Path(folder), 0
        self.start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}/"

    def get(self, route, **query):
        return self.call("GET", route, params=query)

    def call(self, method, route, **request):
        # Plain HTTP needs no certificates, and loading them is slow.
        with httpx.Client(headers={"Origin": self.url[:-1]}, timeout=120, trust_env=False, verify=False) as client:
            return client.request(method, f"{self.url}api/v1/{route}", **request).raise_for_status().json()


class ServerProcess(_Served):
    """`queryforest serve`, which `kill` ends without warning."""

    def start(self):
        command = [sys.executable, "-m", "queryforest", "serve", self.folder, "--port", str(self._port), "--no-browser"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._port = httpx.URL(self.process.stdout.readline().split()[-1]).port

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class ServerThread(_Served):
    """The same in this process, which saves each test the loading of the kernels."""

    def start(self):
        listener = socket.create_server(("127.0.0.1", self._port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port, self._site = listener.getsockname()[1], Site(self.folder, None)
        config = uvicorn.Config(application(self._site, Access()), log_config=None, lifespan="off", ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def kill(self):
        if self._thread.is_alive():
            self._server.should_exit = True
            self._thread.join()
            self._site.close()


def chromium_path():
    """The headless shell comes first, since it builds no window for each page."""
    names = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright):
    """The system's Chromium, or else the one that `playwright install chromium` fetches."""
    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in _FLAGS)]
    return playwright.chromium.launch(executable_path=chromium_path(), args=flags)
