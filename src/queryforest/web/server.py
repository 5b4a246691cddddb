"""Listening on a port, until Ctrl-C."""

import errno
import os
import secrets
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from queryforest.errors import QueryForestError
from queryforest.web.app import application
from queryforest.web.guard import TOKEN_VARIABLE, Access, is_loopback
from queryforest.web.site import Site

_CLOSING = 5  # seconds for requests under way
_KEEP_ALIVE = 75  # seconds. It outlasts a proxy's, so that no request meets a connection that is just closing.


@dataclass(frozen=True)
class Serving:
    link: str  # with the token, if there is one
    has_project: bool
    new_token: bool  # It was made for this run.
    in_clear: bool  # Other machines reach the port without TLS.


def serve(
    folder: Path,
    host: str,
    port: int,
    public_url: str | None,
    n_jobs: int | None,
    ready: Callable[[Serving], None],
    model: object = None,
) -> None:
    """`ready` is called once connections are accepted. Port 0 takes any that is free."""
    with _listener(host, port) as listener:
        address, port = listener.getsockname()[:2]
        exposed, given = not is_loopback(address), os.environ.get(TOKEN_VARIABLE) or None
        token = given or (secrets.token_urlsafe(24) if exposed or public_url is not None else None)
        access = Access(token, public_url, any_host=exposed)
        with closing(Site(folder, n_jobs, model)) as site:
            config = uvicorn.Config(
                application(site, access),
                log_level="warning",
                access_log=False,  # It would hold the token.
                proxy_headers=False,
                server_header=False,
                lifespan="off",
                ws="none",
                timeout_keep_alive=_KEEP_ALIVE,
                timeout_graceful_shutdown=_CLOSING,
            )
            link = (public_url or _url(address, port)).rstrip("/") + (f"/?token={token}" if token else "/")
            with _until_stopped():
                ready(Serving(link, site.started is not None, token != given, exposed))
                uvicorn.Server(config).run([listener])


@contextmanager
def _until_stopped() -> Iterator[None]:
    """uvicorn shuts down on Ctrl-C or SIGTERM, and then raises the signal again. Neither may skip the cleaning up."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _listener(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise QueryForestError(f"--host {host!r} is no address. Give one such as 127.0.0.1, with no port.") from None
    except OSError as error:
        causes = {
            errno.EADDRINUSE: f"Port {port} is in use, perhaps by another `serve`. End that, or give another --port.",
            errno.EACCES: f"You may not listen on port {port}. Give a --port above 1023.",
            errno.EADDRNOTAVAIL: f"{host} is no address of this machine. --host 0.0.0.0 listens on all of them.",
        }
        raise QueryForestError(causes.get(error.errno or 0, f"Cannot listen on {host}: {error.strerror}.")) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(address: str, port: int) -> str:
    name = socket.gethostname() if address in ("0.0.0.0", "::") else f"[{address}]" if ":" in address else address
    return f"http://{name}:{port}"
