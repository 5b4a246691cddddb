"""From a key press to the next row on the screen, in Chromium: a large project that refits, beside a small idle one."""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import print_machine, print_table
from playwright.sync_api import Browser, expect, sync_playwright
from project import COLUMNS, write_table
from served import ServerProcess, launch

import queryforest as qf

SMALL = 1_000
IDLE_PACE = 2  # keys a second

# A press ends after the first frame with another row. It has waited if that row was not there when it was handled.
_WATCH = """() => {
  const sheet = document.querySelector(".sheet");
  let open = [];
  window.presses = [];
  addEventListener("keydown", ({ timeStamp }) => open.push({ timeStamp, waited: !sheet.dataset.row }), true);
  new MutationObserver(() => {
    if (!sheet.dataset.row) return open.forEach((press) => (press.waited = true));
    const ended = open;
    open = [];
    const painted = () => presses.push(...ended.map((press) => [performance.now() - press.timeStamp, press.waited]));
    requestAnimationFrame(() => scheduler.postTask(painted, { priority: "user-blocking" }));
  }).observe(sheet, { attributeFilter: ["data-row"] });
}"""


def cpu_seconds(server: ServerProcess) -> float:
    """Only Linux tells, so elsewhere it is NaN."""
    stat = Path(f"/proc/{server.process.pid}/stat")
    return sum(map(int, stat.read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK") if stat.exists() else np.nan


def label(
    browser: Browser, server: ServerProcess, pace: float, seconds: float
) -> tuple[float, float, float, int, int, int, float]:
    """Median, p95 and most in milliseconds; the presses, those that waited, those saved; the server's busy cores."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.goto(server.url)
        page.get_by_label("Your name").fill(f"{pace} a second")
        page.keyboard.press("Enter")
        page.locator('.sheet:not([data-row=""])').wait_for(timeout=300_000)
        page.evaluate(_WATCH)
        before, n = answered(server), round(pace * seconds)
        start, cpu = time.perf_counter(), cpu_seconds(server)
        keys = page.locator(".classes kbd").all_text_contents()
        for press, key in enumerate(np.random.default_rng(0).choice(keys, n)):
            time.sleep(max(start + press / pace - time.perf_counter(), 0))
            page.keyboard.press(key)
        busy = (cpu_seconds(server) - cpu) / (time.perf_counter() - start)
        expect(page.locator("#saving")).to_have_text("All saved", timeout=300_000)
        while len(presses := page.evaluate("presses")) < n:
            time.sleep(0.1)
    times, waited = np.array(presses, float).T
    median, p95, most = np.percentile(times, [50, 95, 100])
    return median, p95, most, n, int(waited.sum()), answered(server) - before, busy


def answered(server: ServerProcess) -> int:
    counts = server.get("project")
    return counts["labelled"] + counts["audited"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--paces", type=float, nargs="+", default=[2, 8, 20], help="keys a second")
    parser.add_argument("--seconds", type=float, default=30, help="at each pace")
    arguments = parser.parse_args()
    print_machine("playwright", "uvicorn")
    runs = []
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch(playwright)
        print(f"Chromium {browser.version}")
        for name, rows, paces in (("idle", SMALL, [IDLE_PACE]), ("large", arguments.rows, arguments.paces)):
            table = write_table(Path(folder, f"{name}.csv"), rows)
            server = ServerProcess(qf.Project.create(table.with_suffix(""), table, id_column="id", random_state=0).path)
            try:
                runs += [(rows, pace, *label(browser, server, pace, arguments.seconds)) for pace in paces]
            finally:
                server.kill()
    idle = runs[0][3]
    print_table(
        f"Key press to next row, {COLUMNS} columns",
        [
            "Rows",
            "Keys a second",
            "Median, ms",
            "p95, ms",
            "Most, ms",
            "p95 ratio",
            "Waited",
            "Saved",
            "Server's cores",
        ],
        [
            [
                f"{rows:,}",
                f"{pace:g}",
                *(f"{ms:.0f}" for ms in (median, p95, most)),
                f"{p95 / idle:.1f}",
                waited,
                f"{saved} of {n}",
                f"{busy:.2f}",
            ]
            for rows, pace, median, p95, most, n, waited, saved, busy in runs
        ],
    )


if __name__ == "__main__":
    main()
