"""Sorting, filtering and paging what the page shows without Spark."""

import math
import os

import pytest

from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Kind
from dltlab.lab.query_results import new_folder
from dltlab.ui.state.results import Results
from support.grids import Grid
from support.page import serving, update_of

ROWS = 1300


def grid_of(tab, name, view="rows", **fields):
    return Grid(tab, tab.ask("dataset", name=name, view=view, **fields)["html"])


def append(project, shop, ids):
    with update_of(project.lab, shop) as update:
        rows = [{"id": n, "tie": n % 3 or None, "text": f"t{n}"} for n in ids]
        update.dataset("events", rows, Kind.STREAMING_TABLE)


@pytest.fixture
def events(project, shop, workbench):
    append(project, shop, range(700))
    append(project, shop, range(700, ROWS))
    return grid_of(workbench, "events")


def test_pages_lose_and_repeat_no_row_when_keys_tie(events):
    def all_ids(*sort, **more):
        return [n for start in (0, 500, 1000, 1500) for n in events.ids(*sort, start=start, **more)]

    assert events.first["total"] == ROWS
    assert all_ids() == list(range(ROWS))
    assert all_ids(~1) == sorted(range(ROWS), key=lambda n: -(n % 3))
    assert all_ids(2) == sorted(range(ROWS), key=str)
    assert all_ids(1, ~0, filters=[(1, "!=", "1")]) == [n for n in range(ROWS) if n % 3 == 2][::-1]
    assert events.page(0, filters=[(2, "=", "none")]) == {"rows": [], "marks": [], "total": 0}


def test_the_first_pages_and_the_later_ones_are_in_one_order(project, shop, workbench):
    """They are found in different ways. There are enough rows for DuckDB to skip some."""
    values = [1.5, -0.0, 0.0, -math.inf, math.inf] * 2000 + [None, math.nan] * 600
    with update_of(project.lab, shop) as update:
        update.dataset("floats", [{"id": n, "x": value} for n, value in enumerate(values)])
    grid, pages = grid_of(workbench, "floats"), (0, 500, 1000)
    rising, falling = ([n for at in pages for n in grid.ids(x, start=at)] for x in (1, ~1))
    assert rising == [*range(10_000, 11_200, 2), *range(3, 4500, 5)]
    assert falling == [*range(10_001, 11_200, 2), *range(4, 4500, 5)]


def test_two_conditions_on_a_column(workbench, events):
    conditions = [{"operator": "is null"}, {"operator": ">", "value": "1"}]
    for joined_by, total in (("OR", 867), ("AND", 0)):
        view = {"filters": [{"column": 1, "conditions": conditions, "joined_by": joined_by}]}
        page = workbench.ask("rows", result=events.first["result"], view=view, start=0)
        assert page["total"] == total


def test_a_request_that_makes_no_sense_is_refused(events):
    assert events.refusal(filters=[(0, "<", "NaN")]) == "INVALID_FILTER"
    assert events.refusal(3) == events.refusal(start=-1) == "INVALID_REQUEST"
    assert events.refusal(filters=[(0, "contains", "1")]) == "INVALID_REQUEST"
    assert events.page(filters=[(0, "<", "1e999999999")])["total"] == ROWS


def test_a_table_that_has_changed_is_not_paged_as_it_was(project, shop, workbench, events):
    paid = grid_of(workbench, "paid")
    assert grid_of(workbench, "events").first == events.first
    append(project, shop, [ROWS + 1])
    assert events.refusal(start=500) == "RESULT_GONE"
    assert grid_of(workbench, "events").ids(~0)[0] == ROWS + 1
    assert paid.ids(1) == [2, 1]
    with update_of(project.lab, shop) as update:
        update.dataset("paid", [{"id": 7}])
    assert paid.refusal(1) == "RESULT_GONE"


def test_a_later_page_hides_secrets(project, events):
    Secrets(project.lab).put("scope", "key", "t1299")
    assert events.page(~0)["rows"][0] == ["1299", None, "[REDACTED]"]


def test_broken_rows_sort_with_their_marks_unless_some_were_not_kept(project, shop, workbench):
    page = grid_of(workbench, "paid", "quality").page(~2)
    assert [row[2] for row in page["rows"]] == ["9", "-5"] and page["marks"] == [[3], [2]]
    with update_of(project.lab, shop) as update:
        rules, broken = [("small", "drop", "id < 1")], [({"id": 5}, ["small"], "dropped")]
        update.dataset("paid", [{"id": 0}], rules=rules, broken=broken, failed={"small": 2000})
    part = grid_of(workbench, "paid", "quality")
    assert not any(each["isSortable"] or each["operators"] for each in part.columns)
    assert part.refusal(2) == "INVALID_REQUEST"


def test_a_changed_cell_sorts_by_its_new_value(project, shop, workbench):
    with update_of(project.lab, shop) as update:
        update.dataset("paid", [{"id": n, "total": total} for n, total in enumerate([20, 100, 9])])
    page = grid_of(workbench, "paid", "changes", key=["id"]).page(~2)
    assert page["rows"] == [["changed", "1", "10 → 100", None], ["added", "0", "20", None]]
    assert page["marks"] == [[2], []]


def test_the_head_of_a_file_offers_no_sort(project, workbench):
    project.land("a.csv", "n\n10\n9\n")
    [column] = Grid(workbench, workbench.ask("volumes")).columns
    assert not column["isSortable"] and not column["operators"]


def test_the_catalogs_answers_sort_too_and_go_at_an_erasure(project, workbench):
    tables = Grid(workbench, workbench.finish("sql", text="SHOW TABLES")["sql-result"])
    assert [row[1] for row in tables.page(~1)["rows"]] == ["paid", "orders"]
    project.delta("paid").delete("id = 1")
    project.sql("SHOW TABLES")
    assert tables.refusal(1) == "RESULT_GONE"
    assert not list(project.lab.store.glob("results/*/*.arrow"))


def test_results_are_private_and_do_not_outlast_their_server(project, workbench):
    workbench.finish("sql", text="SHOW TABLES")
    [folder] = project.lab.store.glob("results/*")
    assert folder.stat().st_mode & 0o077 == 0
    abandoned = new_folder(project.lab)
    abandoned.rename(abandoned.with_name(abandoned.name.replace(str(os.getpid()), "99999999", 1)))
    Results(project.lab)
    assert list(project.lab.store.glob("results/*")) == [folder]
    workbench.state.results.close()
    assert not folder.exists()


@pytest.mark.slow
def test_a_person_sorts_filters_and_pages_a_table_that_changes(project, shop, visit):
    append(project, shop, range(ROWS))
    with serving(project, "shop", "--no-browser", "--port", 0) as server:
        screen = visit(server.address)
        screen.choose("events", "Rows")
        heading = screen["#dataset .ag-header-cell[col-id='0']"]

        def shows(first_id, position):
            screen.sees("#dataset .pager", position)
            cell = screen["#dataset .ag-row [col-id='0']"].first
            screen.until(lambda: cell.inner_text() == first_id)

        def filter_by(text):
            heading.focus()
            screen.page.keyboard.press("Control+Enter")
            screen[".ag-filter input[type=text]"].first.fill(text)
            screen.page.keyboard.press("Enter")

        for _ in ("rising", "falling"):
            heading.get_by_text("id").click()
        shows("1299", "500 of 1,300 rows")
        screen.button("Last page", "#dataset").click()
        shows("299", "1,300 of 1,300 rows")
        append(project, shop, [ROWS])
        shows("300", "1,301 of 1,301 rows")
        filter_by("seven")
        screen.sees("#dataset .grid-message", "seven is not a value of id")
        screen.button("Enlarge the results").click()
        filter_by("1250")
        shows("1250", "1 of 1,301 rows matches")
        assert screen.serious_faults() == []
