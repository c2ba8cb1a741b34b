"""From a click in the page's grid to the first page of a million rows, timed in Chromium."""

import itertools
import re
import shutil
import signal
import subprocess
from functools import partial
from typing import TYPE_CHECKING

from benchmarks.bench import Bench

if TYPE_CHECKING:
    from playwright.sync_api import Page

_COLUMNS = {
    "id": "id",
    "token": "md5(string(id))",
    "price": "CAST(id * 7919 % 100003 / 100 AS DECIMAL(12, 2))",
    "ordered_at": "timestamp_seconds(1700000000 + id * 31 % 999983)",
    "county": "concat('County ', id % 62)",
    "quantity": "nullif(id % 97, 0)",
    "day": "DATE'2020-01-01' + int(id % 900)",
    "score": "rand(1)",
}
# Clicks, and gives the seconds until the grid has its answer and has painted it.
_TIME_A_CLICK = """(button, panel) => new Promise((resolve) => {
  const [grid, started] = [document.querySelector(`${panel} .grid`), performance.now()];
  const painted = () => setTimeout(() => resolve((performance.now() - started) / 1000));
  const watch = new MutationObserver(() => {
    if (grid.ariaBusy === "true") return;
    watch.disconnect();
    requestAnimationFrame(painted);
  });
  watch.observe(grid, { attributeFilter: ["aria-busy"] });
  button.click();
})"""


def a_million_rows(bench: Bench) -> None:
    from playwright.sync_api import sync_playwright  # no other suite needs it

    columns = ", ".join(f"{expression} AS {name}" for name, expression in _COLUMNS.items())
    source = bench.folder / "orders.sql"
    source.write_text(f"CREATE MATERIALIZED VIEW orders AS SELECT {columns} FROM range(1000000)")
    bench.dltlab("run", source)
    command = bench.command("ui", source, "--no-browser", "--port", 0)
    with bench.start(command, stdout=subprocess.PIPE) as server, sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(300_000)
            page.goto(re.search(r"http\S+", server.stdout.readline())[0])
            page.locator("a[data-dataset$='.orders'] .name").click()
            print(" A table")
            _sort_and_filter(bench, page, "#dataset")
            page.get_by_role("tab", name="SQL").click()
            page.locator("#query .cm-content").fill("SELECT * FROM orders")
            page.get_by_role("button", name="Run query").click()
            foot = page.locator("#sql-result .foot", has_text="1,000,000 rows")
            seconds = re.search(r"[\d.]+ s", foot.inner_text())[0]
            print(f" A query's result, which took {seconds}")
            _sort_and_filter(bench, page, "#sql-result")
        finally:
            server.send_signal(signal.SIGINT)


def _sort_and_filter(bench: Bench, page: "Page", panel: str) -> None:
    """Each trial asks for another view than the last ones, so that none is remembered."""
    page.locator(f"{panel} .grid[aria-busy=false]").wait_for()
    numbers = itertools.count(10)

    def heading(name: str) -> str:
        return f"{panel} .ag-header-cell[col-id='{list(_COLUMNS).index(name)}']"

    def sort(name: str) -> float:
        return page.locator(f"{heading(name)} .ag-header-cell-text").evaluate(_TIME_A_CLICK, panel)

    def search() -> float:
        page.locator(f"{heading('token')} .ag-header-cell-filter-button").click()
        page.locator(".ag-filter input[type=text]").first.fill(str(next(numbers)))
        return page.get_by_role("button", name="Apply").evaluate(_TIME_A_CLICK, panel)

    bench.compare({f"Sort by {name}": partial(sort, name) for name in list(_COLUMNS)[:5]})
    bench.compare({"Filter by token, while sorted by county": search})
