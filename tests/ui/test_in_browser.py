"""The page in Chromium, on labs that were made without Spark."""

from urllib.parse import urlsplit

import pytest

from dltlab import events
from dltlab.catalog.secrets import Secrets
from dltlab.errors import Problem
from dltlab.events.history import History
from dltlab.project.discovery import Choices, find_pipeline
from support.page import MARKUP, PROJECTOR, serving, update_of

pytestmark = pytest.mark.slow


@pytest.fixture
def address(project, shop):
    with serving(project, "shop", "--no-browser", "--prefix", "/user/ada/lab") as server:
        yield server.address


def fail_on_line(project, line):
    source = project.folder / "shop"
    start = events.UpdateStarted("u", find_pipeline([source], Choices()).id, "shop")
    problem = Problem("BAD", f"No column {MARKUP}", None, str(source / "orders.py"), line)
    with History(project.lab).recording(start) as record:
        record(start)
        record(events.Finished("FAILED", problem))


@pytest.mark.parametrize(
    "looks", [{}, {"color_scheme": "dark", "viewport": PROJECTOR}], ids=["light", "dark"]
)
def test_the_workbench_shows_rows_as_text_and_has_no_serious_fault(project, address, visit, looks):
    screen = visit(address, **looks)
    screen.sees("#dataset .ag-cell", MARKUP)
    screen["#dataset .ag-header-cell-text"].get_by_text("total").click()
    screen.sees("#dataset [row-index='0'] [col-id='1']", "9")
    assert screen.serious_faults() == []

    screen.choose("paid", "Quality")
    screen.button("positive", "#dataset", exact=False).click()
    screen.sees("#dataset .foot", "1 row broke positive")
    screen.sees("#dataset .is-marked", "-5")
    screen.sees("#dataset canvas")
    assert screen.serious_faults() == []

    screen.show("Trace")
    screen["#condition"].fill("id = 3")
    screen.press("Trace rows", "#below", "queries")
    screen.sees("a[data-trace=drop]", "1 dropped")
    assert screen.serious_faults() == []

    fail_on_line(project, 7)
    screen.sees(".fault-note", MARKUP)
    screen.show("Problems")
    screen.button("orders.py, line 7").click()
    screen.sees(".cm-focused .cm-activeLine.at-fault", "spark.range(3)")
    assert screen.serious_faults() == []

    screen.show("Updates")
    screen["#panel-updates button"].last.click()
    screen.sees("#earlier")
    screen.sees("#update-line", "Completed")
    assert screen.serious_faults() == []
    assert screen["img[onerror]"].count() == 0 and "hacked" not in screen.page.title()
    fetched = screen.page.evaluate("performance.getEntriesByType('resource').map((e) => e.name)")
    assert [name for name in fetched if not name.startswith(address.split("?")[0])] == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_lesson_has_no_serious_fault(project, visit, scheme):
    with serving(project, "--no-browser") as server:
        screen = visit(server.address, color_scheme=scheme)
        screen.button("Hint", "#side", exact=False).click()
        screen.sees(".hint")
        screen.press("Check")
        screen.sees(".sides", "Expected")
        assert screen.serious_faults() == []

        screen["#lesson-picker"].click()
        assert screen.serious_faults() == []
        screen.press("Expectations", exact=False)
        screen.press("Land", "#lesson-tools", "queries", exact=False)
        screen.sees("#panel-volumes .ag-cell", "KAI")
        screen.edit("reports.py", "# mine\n")
        screen.button("Solution").click()
        screen.sees("dialog .removed", "# mine")
        assert screen.serious_faults() == []
        screen.press("Put it in place", "dialog")
        screen.sees("#code", "valid_year")


def test_the_keyboard_alone_reaches_the_graph_the_rows_and_the_editor(address, visit):
    screen = visit(address)
    keyboard = screen.page.keyboard
    screen.sees("#dataset .ag-cell")
    for key in ("F6", "F6", "F6"):
        keyboard.press(key)
    for _ in range(5):
        if not screen["a[data-dataset]:focus"].count():
            keyboard.press("Tab")
    for key in ("ArrowUp", "ArrowLeft", "Enter"):
        keyboard.press(key)
    screen.sees("#dataset h2", "orders")
    screen.sees("#dataset .ag-cell", "refund")

    stops = []
    while len(stops) < 80 and stops.count("Run") < 2:
        if screen[".cm-content:focus"].count():
            keyboard.press("Escape")
        keyboard.press("Tab")
        stops.append(
            screen.page.evaluate(
                "document.activeElement.ariaLabel ?? document.activeElement.textContent"
            ).strip()
        )
    assert stops.count("Run") == 2, "nothing traps the focus"
    assert {"source/orders.py", "Save", "Quality"} <= set(stops)


def test_the_editor_completes_dlt_datasets_and_columns(address, visit):
    screen = visit(address)
    screen.sees("#code", "def orders")
    for typed, offered, completed in [
        ("@dlt.expect_or_d", "expect_or_drop", "@dlt.expect_or_drop"),
        ('dlt.read("pai', "paid", 'dlt.read("paid")'),
        ('x.where("tot', "total", 'x.where("total")'),
    ]:
        screen.type_over("\n")
        screen.page.keyboard.type(typed, delay=30)
        screen.sees(".cm-tooltip-autocomplete [aria-selected]", offered)
        screen.page.wait_for_timeout(200)  # the editor ignores keys that come with the list
        screen.page.keyboard.press("Tab")
        screen.sees("#code .cm-line", completed)

    screen.show("SQL")
    screen.type_over("-- sum of ", "#query")
    screen.page.keyboard.type("tot", delay=30)
    screen.page.wait_for_timeout(400)  # for a list that must not come
    screen.page.keyboard.press("Enter")
    assert screen["#query .cm-line"].all_text_contents() == ["-- sum of tot", ""]


def test_another_editors_change_reloads_and_a_conflict_loses_neither(project, shop, address, visit):
    screen, file = visit(address), shop / "orders.py"
    screen.sees("#code", "def orders")
    file.write_text("# reloaded\n")
    screen.sees("#code", "# reloaded")

    for number, (choice, kept, aside) in enumerate(
        [("Keep mine", "mine", "theirs"), ("Take theirs", "theirs", "mine")], 1
    ):
        screen.type_over(f"# mine {number}\n")
        file.write_text(f"# theirs {number}\n")
        screen.button(choice, "#conflict").click()
        screen.sees("#toasts", f"orders.py.{number}.txt")
        screen.sees("#code", f"# {kept} {number}")
        assert file.read_text() == f"# {kept} {number}\n"
        assert (
            project.lab.root / f"conflicts/orders.py.{number}.txt"
        ).read_text() == f"# {aside} {number}\n"


def test_typing_outlives_a_closed_tab_and_a_stopped_server(project, shop, visit):
    original = (shop / "orders.py").read_text()
    with serving(project, "shop", "--no-browser") as server:
        first = visit(server.address)
        first.edit("orders.py", "# typed in a tab that closes\n")
        first.until(lambda: list(project.lab.store.glob("drafts/*.json")))
        first.page.close()
        other_browser = visit(server.address)
        other_browser.sees("#code", "# typed in a tab that closes")
    other_browser.sees("#offline")
    other_browser.type_over("# typed with no server\n")
    other_browser.sees("#code", "# typed with no server")
    other_browser.page.close()

    with serving(
        project, "shop", "--no-browser", "--port", urlsplit(server.address).port
    ) as server:
        screen = visit(server.address, beside=other_browser)
        screen.sees("#code", "# typed with no server")
        assert (shop / "orders.py").read_text() == original
        with screen.job():
            screen.page.keyboard.press("ControlOrMeta+s")
        assert (shop / "orders.py").read_text() == "# typed with no server\n"
        screen.sees("#panel-problems", "declares a dataset")
        screen.until(lambda: not list(project.lab.store.glob("drafts/*.json")))


def test_a_hundred_datasets_stay_legible_and_can_be_found(project, shop, address, visit):
    with update_of(project.lab, shop) as update:
        for number in range(100):
            update.dataset(f"table_{number}", inputs=[f"table_{number // 3}"] if number else [])
    screen = visit(address)
    screen["#find"].fill("table_77")
    screen["#find"].press("Enter")
    screen.sees("#dataset h2", "table_77")
    name, frame = screen["a.found .name"].bounding_box(), screen["#drawing"].bounding_box()
    assert name["height"] >= 11 and frame["y"] < name["y"] < frame["y"] + frame["height"]
    assert screen.serious_faults() == []


def test_a_command_needs_no_terminal(project, address, visit):
    screen = visit(address)
    screen.show("Command")
    screen["#command"].fill("dltlab secrets put ward hub")
    screen["#command-input"].fill("a-key-to-keep")
    screen.press("Run command", "#below", "queries")
    screen.sees("#command-result", "Stored `hub` in the scope `ward`")
    assert screen["#command-input"].input_value() == ""
    assert Secrets(project.lab).scopes() == {"ward": {"hub": "a-key-to-keep"}}
    screen.picture("command")

    screen["#command"].fill(f'dltlab show "{MARKUP}"; touch pwned')
    screen.press("Run command", "#below", "queries")
    screen.sees("#command-result", "Failed")
    assert not (project.folder / "pwned").exists()
    assert screen.serious_faults() == []

    screen["#command"].fill("dltlab ui")
    screen.button("Run command", "#below").click()
    screen.sees("body", "any command of dltlab's except")
