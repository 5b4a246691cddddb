"""`queryforest serve` as a process on loopback, and Chromium to look at it. For the browser tests and a benchmark."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

_FLAGS = "gpu", "quic", "background-networking", "component-update", "sync"


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder, self.url = Path(folder), f"http://127.0.0.1:{self.port}/"
        self._log = self.folder.with_name(f"{self.folder.name}.log")
        self.start()

    def start(self):
        """Also after `kill`, at the same address."""
        command = [sys.executable, "-m", "queryforest", "serve", self.folder, "--port", str(self.port), "--no-browser"]
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self.get("project")
            except httpx.TransportError:
                time.sleep(0.05)
            else:
                return
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self._log.read_text()}")

    @property
    def pid(self):
        return self._process.pid

    def kill(self):
        self._process.kill()
        self._process.wait()

    def get(self, route, **query):
        return self.call("GET", route, params=query)

    def call(self, method, route, **request):
        origin = {"Origin": self.url.rstrip("/")}
        url = f"{self.url}api/v1/{route}"
        return (
            httpx.request(method, url, headers=origin, timeout=60, trust_env=False, **request).raise_for_status().json()
        )


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


def launch(playwright):
    """The system's Chromium, or else the one that `playwright install chromium` fetches."""
    flags = ["--no-first-run", *(f"--disable-{flag}" for flag in _FLAGS)]
    return playwright.chromium.launch(executable_path=chromium_path(), args=flags)
