"""What every request must pass before a route sees it, and the headers of every answer."""

import ipaddress
import json
import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from queryforest.errors import QueryForestError

TOKEN_VARIABLE = "QUERYFOREST_TOKEN"
UPLOAD_PATHS = ("/api/v1/start/file", "/api/v1/more/file")
MAX_BODY = 16 * 10**6  # bytes
MAX_UPLOAD = 4 * 10**9

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,200}")
_HOST = re.compile(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+))(?::\d{1,5})?", re.ASCII)
_PUBLIC = re.compile(rf"https://{_HOST.pattern}(/[\w.~%/-]*)?", re.ASCII | re.IGNORECASE)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")
_AT_PROXY = "Behind a proxy, whoever serves the page must name its public address."
_COOKIE_DAYS = 30
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True)
class Access:
    """Who may come in. Without a token, only this machine. `public_url` is the address at a TLS proxy."""

    token: str | None = field(default=None, repr=False)
    public_url: str | None = None
    any_host: bool = False  # A server that listens beyond loopback cannot know by which names it is reached.

    def __post_init__(self) -> None:
        if self.token is None and (self.public_url or self.any_host):
            raise QueryForestError("A page that other machines can reach needs a token.")
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise QueryForestError(f"{TOKEN_VARIABLE} must be 16 to 200 letters, digits or signs out of ._~+/=-")
        if self.public_url is not None and not _PUBLIC.fullmatch(self.public_url):
            raise QueryForestError("--public-url must be the proxy's address, such as https://labels.example.org/")

    @property
    def public_host(self) -> str | None:
        return self.public_url and urlsplit(self.public_url).netloc.lower().removesuffix(":443")


def is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    """It is written as ASCII, since a message may quote text that UTF-8 cannot hold."""
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


class Guard:
    """It stands outside the whole application, so that the answer to a crash has the headers too."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        limit = MAX_UPLOAD if scope["path"] in UPLOAD_PATHS else MAX_BODY
        answer = self._misdirected(request) or self._foreign(request) or self._unproven(request)
        if answer is None and int(request.headers.get("content-length", 0)) > limit:
            answer = problem(413, _too_large(limit))
        await (answer or self._app)(scope, _limited(receive, limit), send_with_headers)

    def _misdirected(self, request: Request) -> Response | None:
        """A site can point a name of its own at 127.0.0.1, and a proxy makes the whole world look local."""
        access, host = self._access, _HOST.fullmatch(request.headers.get("host", "").lower())
        local = host is not None and is_loopback(host["six"] or host["name"])
        if not (local or (host and (access.any_host or host[0].removesuffix(":443") == access.public_host))):
            return problem(403, f"The page is not served under this host name. {_AT_PROXY}")
        # No browser speaks HTTP/1.0, but a proxy that adds no header of its own may.
        proxied = any(name in request.headers for name in _PROXY_HEADERS) or request.scope["http_version"] == "1.0"
        if proxied and access.token is None:
            return problem(403, f"This request came through a proxy. {_AT_PROXY}")
        return None

    def _foreign(self, request: Request) -> Response | None:
        """Another site may link to the page, and do no more. A program that is no browser names no origin."""
        headers, public = request.headers, self._access.public_host
        if request.method in ("GET", "HEAD") and request.scope["path"] == "/":
            return None
        direct = f"http://{headers['host'].lower()}"
        own = {None, direct} if public is None else {None, direct, f"https://{public}"} - {f"http://{public}"}
        if headers.get("origin") in own and headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
            return None
        return problem(403, f"This request came from another site. {_AT_PROXY}")

    def _unproven(self, request: Request) -> Response | None:
        token, public = self._access.token, self._access.public_url
        if token is None:
            return None
        # A browser sends a host's cookies to all its ports, so two servers on one machine need two names.
        cookie = f"queryforest-{(request.scope.get('server') or ('', 0))[1]}"
        if request.scope["path"] == "/" and _equal(request.query_params.get("token", "").replace(" ", "+"), token):
            onward = RedirectResponse("./", 303)  # which takes the token out of the address bar
            path = urlsplit(public or "").path.rstrip("/") + "/"
            onward.set_cookie(cookie, token, _COOKIE_DAYS * 86_400, path=path, secure=bool(public), httponly=True)
            return onward
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if (scheme.lower() == "bearer" and _equal(bearer, token)) or _equal(request.cookies.get(cookie, ""), token):
            return None
        detail = "The token is missing or wrong. Open the link that ends in ?token=, from whoever serves this page."
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})


def _equal(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def _limited(receive: Receive, limit: int) -> Receive:
    """A chunked body states no length, so it is counted as it comes."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise HTTPException(413, _too_large(limit))
        return message

    return counted


def _too_large(limit: int) -> str:
    remedy = (
        "Split the table, and add its parts one by one in Settings." if limit == MAX_UPLOAD else "Send less at a time."
    )
    return f"This is more than the limit of {limit / 10**6:,g} MB. {remedy}"
