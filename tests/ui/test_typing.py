"""No typed text is lost, whatever happens while a request is on its way."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import pytest

from dltlab.course.backups import Backups
from support.page import serving


def test_a_save_waits_for_a_reset_that_has_made_its_backup(course, monkeypatch):
    course.finish("lesson", number=2)
    key, version = next(each for each in course.topics()["files"].items() if "bronze" in each[0])
    base = course.ask("save", key=key, text="# early", base=version)["version"]
    make, saves = Backups.make, []

    def make_and_then_save(*arguments):
        backup = make(*arguments)
        saves.append(pool.submit(course.refusal, "save", key=key, text="# late", base=base))
        wait(saves, timeout=0.5)
        return backup

    monkeypatch.setattr(Backups, "make", make_and_then_save)
    with ThreadPoolExecutor() as pool:
        course.finish("reset", number=2)
    # So the tab still has the typing, and shows a conflict.
    assert [save.result() for save in saves] == ["FILE_CHANGED"]


@contextmanager
def held_up(screen, order, press):
    """The block runs after `press` has sent this request, and before the server has it."""
    held = []
    screen.page.route(f"**/do/{order}", lambda route: held.append(route), times=1)
    press()
    screen.until(lambda: held)
    yield
    held[0].continue_()


def open_file(screen, name):
    screen.button(name, "#file-tree").click()
    screen.sees("#open-files [aria-current=true]", name)


@pytest.mark.slow
def test_typing_survives_slow_requests_and_other_tabs(project, shop, visit):
    orders, notes = shop / "orders.py", project.write("shop/notes.md", "")
    with serving(project, "shop", "--no-browser") as server:
        screen = visit(server.address)
        screen["#on-save"].select_option("nothing")
        screen.edit("orders.py", "# mine")
        orders.write_text("# theirs")
        open_file(screen, "notes.md")
        screen.type_over("saved beside a conflict")
        screen.page.keyboard.press("ControlOrMeta+s")
        screen.until(lambda: notes.read_text() == "saved beside a conflict")

        with held_up(screen, "set_aside", screen.button("Take theirs", "#conflict").click):
            screen.type_over("# mine, and more")
        screen.sees("#code", "# theirs")
        assert "# mine, and more" in map(Path.read_text, project.lab.root.glob("conflicts/*"))

        screen.edit("notes.md", "to be closed")
        screen.button("Close notes.md").click()
        with held_up(screen, "save", screen["dialog [value=save]"].click):
            screen.type_over("typed while it closed")
        screen.until(lambda: notes.read_text() == "to be closed")
        screen.sees("#open-files .unsaved", "notes.md")

        # A second tab leaves the typing to the first, for as long as that is open.
        other = visit(server.address, beside=screen)
        other.sees("#toasts", "Another tab has unsaved typing in notes.md")
        assert other["#open-files .unsaved"].count() == 0
        screen.page.close()
        other.page.evaluate("dispatchEvent(new Event('focus'))")
        other.sees("#code", "typed while it closed")

        # The server is away while the page loads.
        sockets = []
        other.page.route("**/do/drafts", lambda route: route.abort(), times=1)
        other.page.route_web_socket(
            "**/live", lambda socket: (sockets.append(socket), socket.connect_to_server())
        )
        with other.page.expect_event("requestfailed", lambda sent: sent.url.endswith("/drafts")):
            other.page.reload()
        sockets[0].close()
        other.sees("#code", "typed while it closed")
