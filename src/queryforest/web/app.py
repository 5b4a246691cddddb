"""The application: the API, the static files, and each failure as one sentence."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

import queryforest
from queryforest.display.report_page import stylesheet
from queryforest.errors import ProjectError, QueryForestError, StorageError
from queryforest.web import changing, downloads, exploring, finish, labelling, messages, outcomes, start, undoing
from queryforest.web.guard import Access, Guard, problem
from queryforest.web.page_voice import worded, worded_fault
from queryforest.web.site import Site

API = "/api/v1"
# What `openapi.json` lists is offered to programs, and has to be kept for ever. All else may change with the page.
OFFERED = (labelling.router, outcomes.router, downloads.router, start.router)
PAGES_OWN = (exploring.router, finish.router, changing.router, undoing.router)

_STATIC = Path(__file__).parent / "static"
# Not from the system's own table, which on Windows may call a script plain text. A browser would then refuse it.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_SHOWN_FAULTS = 3
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": messages.Problem, "description": "Refused, and nothing was changed."},
    "5XX": {"model": messages.Problem, "description": "It failed for now. Send it again."},
}


def application(site: Site, access: Access) -> ASGIApp:
    app = FastAPI(
        title="queryforest",
        summary="The labelling page's API. Where the server has a token, send it as `Authorization: Bearer TOKEN`.",
        description="Routes and fields that are not listed here are the page's own, and may change in any version.",
        version=queryforest.__version__,
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # Both viewers load their scripts from outside.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site = site
    for router in (*OFFERED, *PAGES_OWN):
        app.include_router(router, prefix=API, responses=_PROBLEMS, include_in_schema=router in OFFERED)
    app.add_route("/", _static)
    app.add_route("/static/report.css", lambda _: Response(stylesheet(), media_type="text/css"))
    app.add_route("/static/{name:path}", _static)
    app.state.static = {
        file.relative_to(_STATIC).as_posix(): file for file in _STATIC.rglob("*") if file.suffix in _TYPES
    }
    for kind in (HTTPException, RequestValidationError, QueryForestError, OSError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _failed)
    return Guard(app, access)


async def _static(request: Request) -> Response:
    """The name is looked up among the package's files, and never joined to a path."""
    if (file := request.app.state.static.get(request.path_params.get("name", "index.html"))) is None:
        raise HTTPException(404)
    return FileResponse(file, media_type=_TYPES[file.suffix])


async def _failed(_: Request, error: Exception) -> Response:
    """A client gives up on a 4xx, so a full disk or a locked database must not pass for one."""
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, dict(error.headers or {}))
        case RequestValidationError():
            faults = [*map(worded_fault, error.errors())]
            return problem(422, " ".join(faults[:_SHOWN_FAULTS]))
        case ProjectError():
            return problem(503 if isinstance(error, StorageError) else 409, worded(error))
        case QueryForestError():
            return problem(400, worded(error))
        case ClientDisconnect():
            return problem(400, "The request was cut short.")
        case OSError():
            return problem(503, f"The server cannot read or write a file: {error.strerror or error}.")
        case MemoryError():
            return problem(500, "The server has not enough memory for this.")
    return problem(500, "The server failed. Whoever started it can see why.")
