"""A seeded random walk over two tabs and a terminal, on one lab and real Spark.

After each step no typed text is lost, the console has no error, and both tabs agree with the
commands' `--json`.
"""

import random
import re
import signal
import time
from pathlib import Path
from urllib.parse import urlsplit

from support.commands import run
from support.page import TOKEN, Screen

COURSE = Path(__file__).parents[1] / "ui/walk_course"
# By lesson: its table, and the files that its pipeline is made from.
TABLES = {1: "walk.shop.orders", 2: "walk.shop.total", 3: "walk.stream.arrivals"}
SOURCES = {
    1: ["shop/orders.sql"],
    2: ["shop/orders.sql", "shop/total.sql"],
    3: ["stream/arrivals.sql"],
}
STEPS, PATIENCE_SECONDS = 12, 60
IN_A_TAB = {
    "type": 9,
    "save": 3,
    "run": 2,
    "check": 3,
    "query": 1,
    "land": 1,
    "hint": 1,
    "solve": 1,
    "reset": 2,
    "undo": 2,
    "lesson": 3,
    "reload": 2,
    "restart": 1,
    "leave_dialog_open": 1,
}
IN_THE_TERMINAL = {"edit": 2, "run": 1, "check": 1, "land": 1, "reset": 1, "undo": 1, "lesson": 2}
# These put the lesson's files into a backup.
_REPLACING = {"solve", "reset", "undo", "leave_dialog_open"}
# Chromium logs each attempt to reach a server that has stopped, or that has a new token.
_NO_FAULT = re.compile(r"status of 403|net::ERR_(CONNECTION|EMPTY)|WebSocket connection")
_READ_TAB = """async () => {
  const { buffers, isUnsaved, textOf } = await import("./static/js/editor/buffers.js");
  const { topics } = await import("./static/js/server.js");
  const one = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const rowsIn = (panel) => one(`${panel} .grid`)?.checkVisibility()
    ? all(`${panel} .ag-cell`).map((cell) => cell.textContent).sort() : null;
  return {
    isIdle: !!topics.isOnline && one("#activity").hidden && !!topics.jobs,
    lesson: one("#lesson-picker span")?.textContent,
    standings: all("#lesson-menu small").map((each) => each.textContent || "not started"),
    hints: all(".hint").length,
    canLand: !!one("#land"),
    verdict: { ...one("[data-verdict]")?.dataset },
    outOfDate: all("[data-out-of-date]").map((notice) => notice.dataset.outOfDate),
    boxes: all("#drawing a[data-dataset]").map((box) => [box.dataset.dataset, box.classList[0]]),
    dataset: [one("#dataset h2")?.title, rowsIn("#dataset")],
    queried: rowsIn("#sql-result"),
    files: [...buffers.values()].map((each) => [each.key, textOf(each), isUnsaved(each)]),
  };
}"""
# A new socket is told all, so this does not depend on what a tab has heard yet.
_IS_SERVER_IDLE = """() => new Promise((resolve) => {
  const socket = new WebSocket(new URL("live", location.href.replace(/^http/, "ws")));
  socket.onerror = () => resolve(false);
  socket.onmessage = ({ data }) => {
    resolve(Object.values(JSON.parse(data).jobs).every((job) => !job?.isRunning));
    socket.close();
  };
})"""


class PageWalk:
    def __init__(self, seed, project, browser):
        self.chance, self.project, self.browser = random.Random(seed), project, browser
        self.lab, self.steps, self.faults = project.lab.root, [], []
        self.tabs, self.requests = [], set()
        # Each is a word that was typed once. A reset may move those of `typed` to `backed_up`.
        self.typed, self.backed_up = set(), set()
        # Each state of a lesson's files in which it was checked, and the terminal's last verdict.
        self.checked, self.verdict = set(), None
        self.last_query = None

    def walk(self):
        self.command("--course", COURSE, "lesson", self.chance.choice(list(TABLES)))
        self.status = self.command("status", "--json").json
        self._start_server(port=0, token=TOKEN)
        try:
            self._open_tabs()
            self._settle()
            for _ in range(STEPS):
                self._step()
        except BaseException as error:
            error.add_note("\n".join(["The steps so far:", *self.steps]))
            for number, tab in enumerate(self.tabs):
                tab.page.screenshot(path=self.project.folder / f"tab-{number}.png")
            raise
        finally:
            for context in self.browser.contexts:
                context.close()
            self._stop_server(signal.SIGINT)

    def command(self, *words):
        return run(self.lab, *words)

    def type(self, tab):
        """At the end of the file. Half of the time it also mends the query, or breaks it."""
        if not tab["#code .cm-content"].is_visible():
            return
        lines = tab["#code .cm-line"].all_text_contents()
        if self.chance.random() < 0.5 and (line := _line_with_limit(lines)) is not None:
            tab["#code .cm-line"].nth(line).click()
            limit = "5" if "n > 0" in lines[line] else "0"
            for key in ("End", "ArrowLeft", "Backspace", limit):
                tab.page.keyboard.press(key)
        tab["#code .cm-content"].focus()
        tab.page.keyboard.press("ControlOrMeta+End")
        tab.page.keyboard.insert_text(self._new_comment())

    def save(self, tab):
        if tab["#conflict"].is_visible():
            tab.button(self.chance.choice(["Keep mine", "Take theirs"]), "#conflict").click()
        else:
            tab.page.keyboard.press("ControlOrMeta+s")

    def run(self, tab):
        tab.button("Run", "#top").click()

    def check(self, tab):
        tab.button("Check", "#top").click()

    def query(self, tab):
        self.last_query = None
        tab.show("SQL")
        table = TABLES[self.status["lesson"]]
        tab.type_over(f"SELECT * FROM {table}", "#query")
        tab.button("Run query", "#below").click()
        self._await_idle()
        if not tab["#conflict"].is_visible():  # or nothing was saved, and so nothing was run
            self.last_query = table

    def land(self, tab):
        if tab["#land"].count():
            tab["#land"].click()

    def hint(self, tab):
        tab.button("Hint", "#lesson-tools", exact=False).click()

    def solve(self, tab):
        if self._open_dialog(tab, "Solution"):
            tab["dialog .primary"].click()

    def reset(self, tab):
        if self._open_dialog(tab, "Reset"):
            tab["dialog .primary"].click()

    def undo(self, tab):
        """By the lesson's button, or by that of a message, which may be an old one."""
        buttons = tab["#toasts, #lesson-tools"].get_by_role("button", name="Undo")
        if count := buttons.count():
            buttons.nth(self.chance.randrange(count)).dispatch_event("click")

    def lesson(self, tab):
        tab["#lesson-picker"].click()
        tab["#lesson-menu button"].nth(self.chance.randrange(len(TABLES))).click()

    def reload(self, tab):
        tab.page.reload()

    def restart(self, tab):
        """A hosted seat keeps its token. Otherwise one tab opens the new address."""
        self._stop_server(self.chance.choice([signal.SIGINT, signal.SIGKILL]))
        tab.sees("#offline")
        self.type(tab)
        token = self.chance.choice([self.token, None])
        self._start_server(urlsplit(self.address).port, token)
        if token is None:
            self.chance.choice(self.tabs).page.goto(self.address)
        self.last_query = None

    def leave_dialog_open(self, tab):
        """It is agreed to after the terminal has moved on, and so must do nothing."""
        if self._open_dialog(tab, self.chance.choice(["Reset", "Solution"])):
            self.command("lesson", self.status["lesson"] % len(TABLES) + 1)
            before = (self.command("status", "--json").json, self._files())
            if tab["dialog .primary"].is_visible():
                tab["dialog .primary"].click()
            self._await_idle()
            assert (self.command("status", "--json").json, self._files()) == before

    def in_terminal(self, step):
        if step == "edit":
            file = self.lab / SOURCES[self.status["lesson"]][-1]
            if file.exists():
                file.write_text(file.read_text() + self._new_comment())
            return
        words = {
            "check": ["check", "--json"],
            "reset": ["reset", "--yes"],
            "undo": ["reset", "--undo"],
            "lesson": ["lesson", self.chance.choice(list(TABLES))],
        }.get(step, [step])
        ran = self.project.cli(*words)
        if step == "check":
            failed = [each["name"] for each in ran.json["checks"] if each["status"] == "failed"]
            self.verdict = f"Not yet: {failed[0]}" if failed else "Passed."

    def _step(self):
        choices = [(number, step) for step in IN_A_TAB for number in (0, 1)]
        weights = [IN_A_TAB[step] / 2 for _, step in choices] + list(IN_THE_TERMINAL.values())
        choices += [(None, step) for step in IN_THE_TERMINAL]
        [(number, step)] = self.chance.choices(choices, weights)
        self.steps.append(f"{step}, in {'the terminal' if number is None else f'tab {number}'}")
        self.verdict, before = None, self.status
        if number is None:
            self.in_terminal(step)
        else:
            self.tabs[number].page.bring_to_front()
            getattr(self, step)(self.tabs[number])
        self._await_idle()
        self.status = self.command("status", "--json").json
        for old, new in zip(before["lessons"], self.status["lessons"], strict=True):
            if new["attempts"] > old["attempts"] and step != "undo":
                self.checked.add(self._made_from(new["lesson"]))
            if new["status"] == "given" != old["status"]:
                step = "solve"
        if step in _REPLACING:
            moved = {
                word for word in self.typed if word in _text_under(self.lab / ".dltlab/backups")
            }
            self.typed, self.backed_up = self.typed - moved, self.backed_up | moved
        self._settle()

    def _settle(self):
        """A tab hears of a change a moment after it is made."""
        deadline = time.monotonic() + PATIENCE_SECONDS / 3
        while True:
            try:
                shown = [tab.page.evaluate(_READ_TAB) for tab in self.tabs]
                self._find_typing(shown)
                for each in shown:
                    self._compare(each)
                break
            except AssertionError:
                if time.monotonic() > deadline:
                    raise
                self.tabs[0].page.wait_for_timeout(150)
        assert self.faults == []

    def _find_typing(self, shown):
        in_editors = " ".join(text for tab in shown for _, text, _ in tab["files"])
        in_sight = in_editors + " ".join(self._files().values())
        assert [word for word in self.typed if word not in in_sight] == []
        kept = in_sight + _text_under(self.lab / ".dltlab/backups")
        assert [word for word in self.backed_up if word not in kept] == []

    def _compare(self, tab):
        number, files = self.status["lesson"], self._files()
        lesson = self.status["lessons"][number - 1]
        assert tab["isIdle"]
        assert tab["lesson"] == f"Lesson {number}"
        assert tab["standings"] == [each["status"] for each in self.status["lessons"]]
        assert tab["hints"] == lesson["hints"]
        assert tab["canLand"] == (number != 2 and len(self._landed(number)) < 3)
        unsaved = {key.removeprefix("lab/") for key, _, is_unsaved in tab["files"] if is_unsaved}
        for key, text, is_unsaved in tab["files"]:
            assert is_unsaved or text == files.get(key.removeprefix("lab/"))

        verdict, is_marked = tab["verdict"]["verdict"], "check" in tab["outOfDate"]
        assert int(tab["verdict"]["attempt"]) == lesson["attempts"]
        assert bool(verdict) == bool(lesson["attempts"]) or lesson["status"] == "given"
        assert verdict == (self.verdict or verdict)
        if verdict and not is_marked:
            assert self._made_from(number) in self.checked
            assert not unsaved & set(SOURCES[number])
            assert verdict != "Passed." or lesson["status"] in ("passed", "given")
        if self.verdict and not unsaved:
            assert not is_marked

        graph = self.command("graph", "--json")
        datasets = graph.json["datasets"] if graph.out else []
        statuses = {each["full_name"]: each["status"] for each in datasets}
        for name, status in tab["boxes"]:
            if self._rows(name) is None:
                assert status != "COMPLETED"
            else:
                assert status == statuses.get(name, status)
        name, rows = tab["dataset"]
        assert rows is None or rows == self._rows(name)
        if tab["queried"] is not None and self.last_query and "sql" not in tab["outOfDate"]:
            assert tab["queried"] == self._rows(self.last_query)

    def _rows(self, table):
        ran = self.command("show", table, "--json")
        rows = None if ran.status else [row["n"] for row in ran.json["rows"]]
        return rows and sorted("NULL" if n is None else str(n) for n in rows)

    def _files(self):
        files = [*self.lab.glob("s*/*.sql"), *self.lab.glob("conflicts/*")]
        return {str(file.relative_to(self.lab)): file.read_text() for file in files}

    def _landed(self, lesson):
        volume = self.lab / "Volumes/walk" / TABLES[lesson].split(".")[1] / "files"
        return tuple(sorted(file.name for file in volume.glob("*.csv")))

    def _made_from(self, lesson):
        return (lesson, *map(self._files().get, SOURCES[lesson]), self._landed(lesson))

    def _new_comment(self):
        word = f"typed_in_step_{len(self.steps):02}"
        self.typed.add(word)
        return f"-- {word}\n"

    def _open_dialog(self, tab, button):
        """None opens while the editor has a conflict."""
        tab.button(button, "#lesson-tools").click()
        tab.sees("dialog, #conflict")
        self._await_idle()
        return tab["dialog"].is_visible()

    def _await_idle(self):
        """Twice, since one action may make several requests in a row."""

        def is_idle():
            return not self.requests and self.tabs[0].page.evaluate(_IS_SERVER_IDLE)

        self.tabs[0].until(lambda: is_idle() and is_idle() and not self.requests)

    def _open_tabs(self):
        context = self.browser.new_context(viewport={"width": 1600, "height": 1000})
        context.on("weberror", lambda error: self.faults.append(error.error.stack))
        context.on("console", self._note)
        context.on("request", lambda request: self.requests.add(request))
        for ending in ("requestfinished", "requestfailed"):
            context.on(ending, lambda request: self.requests.discard(request))
        self.tabs = [Screen(context, self.address, PATIENCE_SECONDS) for _ in range(2)]
        for tab in self.tabs:
            tab.sees("#code .cm-content")
            tab["#on-save"].select_option(self.chance.choice(["check", "nothing", "nothing"]))
            tab.page.on("framenavigated", lambda _: self.requests.clear())

    def _note(self, message):
        if message.type == "error" and not _NO_FAULT.search(message.text):
            self.faults.append(message.text)

    def _start_server(self, port, token):
        environment = {"DLTLAB_UI_TOKEN": token}
        self.server = self.project.start("ui", "--no-browser", "--port", port, env=environment)
        self.address = re.search(r"http:\S+", self.server.stdout.readline())[0]
        self.token = self.address.split("token=")[1]

    def _stop_server(self, how):
        self.server.send_signal(how)
        printed = "".join(self.server.communicate(timeout=PATIENCE_SECONDS))
        assert "Traceback" not in printed, printed


def _line_with_limit(lines):
    return next((n for n, line in enumerate(lines) if re.search(r"n > \d;$", line)), None)


def _text_under(folder):
    files = [file for file in folder.rglob("*") if file.suffix in (".sql", ".txt")]
    return " ".join(file.read_text() for file in files)
