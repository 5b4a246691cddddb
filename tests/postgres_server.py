"""A real PostgreSQL server for the tests and the benchmark: on loopback, in a temporary folder, with a password."""

import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

PASSWORD = "Zq7@Xk/Wv:Jy#Hu?Gt&Fs=Dr Cp'Bn"


def programs() -> Path | None:
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


@contextmanager
def running() -> Iterator[str]:
    """Gives HOST:PORT. The user is `tester`."""
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with TemporaryDirectory() as folder, socket.socket() as probe:

        def call(program: str, *words: str) -> None:
            command = [f"{programs()}/{program}", "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)
        call("initdb", "-U", "tester", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--locale=C", "-N")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone=Europe/Berlin"
        call("pg_ctl", "start", "--wait", "-l", "log", "-o", settings)
        try:
            yield f"127.0.0.1:{port}"
        finally:
            call("pg_ctl", "stop", "--wait", "-m", "immediate")
