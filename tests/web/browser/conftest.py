"""A real browser on real servers. Any test fails if its page logs an error or breaks the content security policy."""

import json
import os
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from served import ServerProcess, ServerThread, chromium_path, launch

import queryforest as qf

PATIENCE_MS = 90_000  # The first round on a fresh machine compiles the kernels.
PHONE = {"width": 375, "height": 700}
AXE_OPTIONS = {"resultTypes": ["violations"], "preload": False}
COLOUR_RULES = {"runOnly": ["color-contrast", "link-in-text-block"]}  # The dark scheme changes nothing but colours.


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright's event loop would disturb other tests' own."""
    with sync_playwright() as playwright:
        if not (chromium_path() or Path(playwright.chromium.executable_path).exists()):
            stop = pytest.fail if os.environ.get("QUERYFOREST_NEEDS_BROWSER") else pytest.skip
            stop("The page is not tested: there is no Chromium. Install it, for example with `apt install chromium`.")
        expect.set_options(timeout=int(os.environ.get("QUERYFOREST_PATIENCE_MS", PATIENCE_MS)))
        yield launch(playwright)


@pytest.fixture
def loans():
    """300 rows with no labels. `late` would be "yes" where the debt is above 50."""
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "loan": [f"L{number:03}" for number in range(300)],
            "debt": random.integers(0, 100, 300),
            "income": random.lognormal(7, 0.5, 300).round(2),
            "home": random.choice(["rent", "own", "boat"], 300, p=[0.6, 0.39, 0.01]),
        }
    )


@pytest.fixture
def serve(browser, tmp_path):
    """`serve(table, target, **options)` makes a project and serves it. `serve()` serves a folder with no project."""
    servers, numbers = [], count()

    def start(table=None, target="late", process=False, **options):
        folder = tmp_path / f"project-{next(numbers)}"
        if table is not None:
            qf.Project.create(folder, table, target, random_state=0, **options)
        servers.append(ServerProcess(folder) if process else ServerThread(folder))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def visit(browser):
    """`visit(server, view, person)` opens the page in a new profile. With `person=None` the page asks for a name."""
    contexts, faults = [], []

    def logged(message):
        # Chromium logs each refused or failed API call, which the page is there to handle.
        handled = message.text.startswith("Failed to load resource") and "/api/" in message.location["url"]
        if message.type == "error" and not handled:
            faults.append(f"{message.text} {message.location['url']}")

    def open_page(server, view="label", person="Ada", **options):
        context = browser.new_context(**options)
        if person:  # A `storage_state` would cost a page of its own.
            context.add_init_script(f"if (location.host) localStorage['queryforest:person'] ??= {json.dumps(person)}")
        contexts.append(context)
        context.on("console", logged)
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page = context.new_page()
        page.goto(f"{server.url}#{view}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def accessible():
    """`accessible(page)` runs axe-core, light and dark, and checks that a phone need not scroll sideways."""

    def check(page):
        size = page.viewport_size
        if not page.evaluate("'axe' in window"):
            page.evaluate(Axe().axe_script)
        for scheme, viewport, rules in (("light", size, {}), ("dark", size, COLOUR_RULES), ("light", PHONE, {})):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(viewport)
            found = page.evaluate("options => axe.run(options).then(all => all.violations)", AXE_OPTIONS | rules)
            grave = [each for each in found if each["impact"] in ("serious", "critical")]
            assert not [
                (scheme, each["id"], node["html"], node["failureSummary"]) for each in grave for node in each["nodes"]
            ]
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        page.set_viewport_size(size)

    return check
