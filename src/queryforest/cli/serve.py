"""`queryforest serve`."""

import os
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show, tell
from queryforest.errors import QueryForestError

if TYPE_CHECKING:
    from queryforest.web.server import Serving

EXAMPLE = "Example: queryforest serve job --port 8765"

PORT = 8765
Port = Annotated[int, typer.Option(metavar="P", min=0, max=65_535, help="The page's port. 0 takes any that is free.")]
Browser = Annotated[bool, typer.Option(help="Open the page in a browser, when run from a terminal on a desktop.")]


def serve(
    folder: Annotated[
        Path, typer.Argument(metavar="PROJECT", help="The project's folder. If it has none, the page starts one.")
    ],
    port: Port = PORT,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Any address but loopback asks for a token.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The page's https address at a proxy. It asks for a token.")
    ] = None,
    browser: Browser = True,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="The cores to use. Default: all but one.")] = None,
    model: ModelFrom = None,
) -> None:
    """Label in the browser, alone or as a team."""
    require_web()
    import webbrowser

    from queryforest import checks
    from queryforest.web import server

    def ready(serving: "Serving") -> None:
        if not serving.has_project:
            tell(f"There is no project in {folder} yet. The page starts one from a file.")
        show(f"The labelling page is at {serving.link}")
        sys.stdout.flush()
        if serving.new_token:
            tell("Whoever has this link can read and label. Its token ends with this run: QUERYFOREST_TOKEN keeps one.")
        if serving.in_clear:
            tell("Warning: this port has no TLS, so the network can read the rows and the token. See --public-url.")
        tell("Ctrl-C ends it.")
        if browser and public_url is None and _on_desktop():
            # On a thread, since the call may wait for the browser, which waits for the page.
            threading.Thread(target=webbrowser.open, args=[serving.link], daemon=True).start()

    server.serve(folder, host, port, public_url, checks.jobs(jobs), ready, model)
    tell("Stopped. Every label that was shown as saved is in the project.")


def require_web() -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise QueryForestError('The labelling page needs the extra `web`. Install it: pip install "queryforest[web]"')


def _on_desktop() -> bool:
    """Without a display, a browser in text mode would take over the terminal."""
    display = sys.platform in ("darwin", "win32") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(display) and sys.stdout.isatty()
