"""In Chromium: an action saves first, and a button acts on what it showed when it was pressed."""

import pytest

from dltlab.cli.actions.context import tutor_for
from dltlab.course.reset import apply_reset, last_reset, reset_of_lesson
from support.page import serving

pytestmark = pytest.mark.slow


def requests_of(screen):
    """A list that gains the name of each request that the tab makes from now on."""
    names = []
    screen.page.on("request", lambda sent: names.append(sent.url.split("/")[-1].split("?")[0]))
    return names


def test_an_action_saves_first_and_stops_at_a_conflict(project, shop, visit):
    file = shop / "orders.py"
    with serving(project, "shop", "--no-browser") as server:
        screen = visit(server.address)
        sent = requests_of(screen)

        def trace():
            screen.show("Trace")
            screen["#condition"].fill("id = 3")
            screen.button("Trace rows", "#below").click()

        screen.edit("orders.py", "# before a trace\n")
        with screen.job("queries"):
            trace()
        assert file.read_text() == "# before a trace\n"

        screen.edit("orders.py", "# before a command\n")
        screen.show("Command")
        screen["#command"].fill("dltlab --version")
        screen.press("Run command", "#below", "queries")
        assert file.read_text() == "# before a command\n"

        screen.edit("orders.py", "# before its code\n")
        screen.choose("paid", "Schema")
        assert file.read_text() == "# before a command\n"
        screen.choose("paid", "Code")
        assert file.read_text() == "# before its code\n"
        assert "run" not in sent, "only the Save button starts the dry run of On save"

        screen.edit("orders.py", "# mine\n")
        file.write_text("# theirs\n")
        screen.sees("#conflict")
        sent.clear()
        for start in (
            trace,
            screen.button("Run", "#top").click,
            screen.button("Test", "#top").click,
        ):
            start()
            screen.button("Dismiss", "#toasts .refused").click()
        assert {"trace", "run", "test"}.isdisjoint(sent) and file.read_text() == "# theirs\n"


def test_old_buttons_and_open_dialogs_keep_their_subject(project, visit):
    terminal = tutor_for(project.lab.create())
    lesson, file = terminal.lesson(5), project.lab.root / "expectations/reports.py"
    terminal.open(lesson)
    starter, batches = file.read_text(), len(terminal.data.waiting(lesson))
    with serving(project, "--no-browser") as server:
        screen = visit(server.address)

        def click_twice(name, has_acted):
            """Slowly, so that the button stands for the next one at the second click."""
            screen.button(name, "#lesson-tools", exact=False).click()
            screen.until(has_acted)
            screen.page.mouse.down(click_count=2)
            screen.page.mouse.up(click_count=2)

        sent = requests_of(screen)
        click_twice("Hint", screen[".hint"].count)
        click_twice("Land", screen["#land[title*=wednesday]"].count)

        for button, agreement in [("Solution", "Put it in place"), ("Reset", "Reset the lesson")]:
            screen.button(button, "#lesson-tools").click()
            screen.sees("dialog h2", "lesson 5")
            terminal.open(terminal.lesson(6))
            screen.sees("#lesson-picker", "Lesson 6")
            screen.button(agreement, "dialog").click()
            screen.sees("#toasts .refused", "meant for lesson 5")
            with screen.job():
                screen["#toasts .refused p button"].click()
            screen.sees("#lesson-picker", "Lesson 5")
        assert (sent.count("hint"), sent.count("land")) == (1, 1)
        assert len(terminal.data.waiting(lesson)) == batches - 1 and file.read_text() == starter

        file.write_text("# saved\n")
        other = visit(server.address, beside=screen)
        other.edit("reports.py", "# typed in another tab\n")
        screen.page.bring_to_front()
        screen.button("Reset", "#lesson-tools").click()
        screen.press("Reset the lesson", "dialog")
        old_undo = screen[".toast"].filter(has_text="back at its start").locator("p button")
        old_undo.hover()  # which keeps the toast
        later = apply_reset(terminal, reset_of_lesson(terminal, lesson))
        screen.sees(f"#lesson-tools [data-act*='{later.name}']")
        with screen.job():
            old_undo.click()
        assert last_reset(terminal).name == later.name

        screen[".toast"].filter(has_text="Nothing was undone").locator("p button").click()
        screen.sees("dialog h2", "Undo the reset of lesson 5?")
        screen.picture("undo")
        assert screen.serious_faults() == []
        screen.press("Undo the reset", "dialog")
        screen.press("Undo the reset of lesson 5", "#lesson-tools")
        screen.sees("#code", "# saved")

        screen.button("Solution", "#lesson-tools").click()
        screen.press("Put it in place", "dialog")
        screen.sees("#code", "valid_year")
        other.sees("#conflict")
        other.sees("#code", "# typed in another tab")
