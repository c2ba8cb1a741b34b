"""Downloads and charts in Chromium, on a lab that was made without Spark."""

import zipfile
from datetime import UTC, datetime

import pytest

from support.page import MARKUP, serving, update_of

pytestmark = pytest.mark.slow


def downloaded(screen, button):
    with screen.page.expect_download() as download:
        button.click()
    return download.value


def test_files_leave_the_lab_and_a_chart_shows_what_the_table_does(project, shop, visit):
    midnight = datetime(2024, 3, 1, tzinfo=UTC)
    with update_of(project.lab, shop) as update:
        update.dataset("sales", [{"at": midnight, "shop": MARKUP, "total": n} for n in (-2, 7)])
    with serving(project, "shop", "--no-browser", "--prefix", "/user/ada/lab") as server:
        screen = visit(server.address, timezone_id="Pacific/Auckland")
        screen.sees("#dataset .ag-cell", "-2")
        for _ in range(2):
            screen["#dataset .ag-header-cell-text"].get_by_text("total").click()
        screen.sees("#dataset .ag-header-cell[aria-sort=descending]")
        rows = downloaded(screen, screen.button("Download CSV", "#dataset"))
        totals = [line.split(",")[-1] for line in rows.path().read_text().splitlines()]
        assert (rows.suggested_filename, totals) == ("sales.csv", ['"total"', "7", "-2"])

        screen["#dataset .chart-kind"].select_option("bar")
        screen.sees(".chart-notes", "The sum of total for each at: 2 rows in 1 point.")
        screen["select[name=split]"].select_option(label="shop")
        screen.sees(".chart-notes", "each at and shop")
        screen[".chart-frame canvas"].hover()
        screen.sees(".chart-tip", f"2024-03-01 00:00:00{MARKUP}5")
        screen.picture("chart")

        screen.edit("orders.py", "# not saved yet")
        screen.button("Download", "#top").click()
        work = downloaded(screen, screen.button("All my work", "#top", exact=False))
        with zipfile.ZipFile(work.path()) as archive:
            assert archive.read("dltlab-work/source/orders.py") == b"# not saved yet"

        screen.button("Download", "#top").click()
        screen.button("Export…", "#top", exact=False).click()
        screen.page.get_by_label("A bundle's target").fill("prod")
        assert screen.serious_faults() == []
        screen.page.keyboard.press("Enter")
        screen.sees(".toast.refused", "for a bundle")
