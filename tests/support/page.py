"""`dltlab ui` for tests: in this process without a browser, or as a command with Chromium."""

import html
import json
import os
import re
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from maintenance.page_client import with_subject
from starlette.testclient import TestClient

from dltlab.events.history import History
from dltlab.project.discovery import Choices, find_pipeline
from dltlab.ui.page_state import PageState
from dltlab.ui.server.app import REFUSED, build_app
from dltlab.ui.server.guard import Guard
from support.past_updates import PastUpdate
from support.project import wait_until

TOKEN = "t" * 40
ORIGIN = "http://127.0.0.1:8600"
MARKUP = "<img src=x onerror=document.title='hacked'>"
LAPTOP, PROJECTOR = {"width": 1366, "height": 768}, {"width": 1920, "height": 1080}


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def grid_in(markup):
    return json.loads(html.unescape(re.search(r'data-grid="([^"]*)"', markup)[1]))


@contextmanager
def update_of(lab, source):
    """A PastUpdate of the pipeline that `source` names."""
    with PastUpdate(lab) as update:
        yield update
    file, pipeline = History(lab).files()[-1], find_pipeline([source], Choices())
    file.write_text(file.read_text().replace('_id":"id"', f'_id":"{pipeline.id}"'))


class Tab:
    """What a browser's tab does, over HTTP, in this process."""

    def __init__(self, context, prefix="/", hosts=(), origin=ORIGIN, state=None):
        self.state = state or PageState(context)
        app = Guard(build_app(self.state), TOKEN, prefix, hosts)
        self.client = TestClient(app, base_url=origin, follow_redirects=False)
        self.origin, self.prefix = origin, prefix

    def enter(self):
        assert self.client.get(f"{self.prefix}?token={TOKEN}").status_code == 303
        return self

    def post(self, order, /, lesson=None, **fields):
        """What is not named, such as the lesson or the batch, is as a current tab shows it."""
        if lesson is None and self.state.context.course:
            lesson = self.state.context.lesson().number
        return self.client.post(
            f"{self.prefix}do/{order}",
            params={"lesson": lesson} if lesson else {},
            json=with_subject(order, fields, self.topics, self.ask),
            headers={"Origin": self.origin},
        )

    def ask(self, order, /, **fields):
        response = self.post(order, **fields)
        assert response.status_code == 200 and REFUSED not in response.headers, response.text
        return response.json()

    def refusal(self, order, /, **fields):
        response = self.post(order, **fields)
        assert response.status_code == 200 and REFUSED in response.headers, response.text
        return response.json()["code"]

    def finish(self, order=None, /, **fields):
        """Starts a job, and gives the topics once the lab is idle."""
        if order:
            self.ask(order, **fields)
        lanes = (self.state.main, self.state.queries)
        wait_until(lambda: not any(lane.job and lane.job.is_running for lane in lanes), 60)
        return self.topics()

    def topics(self):
        return self.state.topics(at_once=True)


@contextmanager
def serving(project, *arguments, **options):
    """Gives the command's process, whose `address` is what it printed."""
    with project.start("ui", *arguments, **options) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            process.address = re.search(r"(http|unix):\S+", line)[0]
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.rest = "".join(process.communicate(timeout=60))
    assert "Traceback" not in process.rest, process.rest


class Screen:
    """The page in Chromium, used as a person would."""

    def __init__(self, context, address, seconds=20):
        self.page, self.seconds, self.faults = context.new_page(), seconds, []
        self.page.set_default_timeout(seconds * 1000)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda message: self._note(message.text))
        self.page.goto(address)
        self.until(lambda: self._topic("jobs") and not self._job().get("isRunning"))

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def until(self, condition):
        deadline = time.monotonic() + self.seconds
        while not (value := condition()):
            if time.monotonic() > deadline:
                self.picture("gave-up")
                said = self["body"].inner_text()
                raise AssertionError(f"Gave up. Faults: {self.faults}. The page says:\n{said}")
            self.page.wait_for_timeout(50)
        return value

    def sees(self, selector, text=""):
        self.until(self[selector].filter(has_text=text, visible=True).count)

    def button(self, name, within="body", exact=True):
        return self[within].get_by_role("button", name=name, exact=exact).first

    def show(self, panel):
        self.page.get_by_role("tab", name=panel).click()

    def type_over(self, text, editor="#code"):
        """As one paste, since the editor would indent each typed line by itself."""
        self[f"{editor} .cm-content"].focus()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def edit(self, name, text):
        self.button(name, "#open-files").click()
        self.sees("#open-files [aria-current=true]", name)
        self.type_over(text)
        self.sees("#file-state", "Not saved")

    @contextmanager
    def job(self, lane="main"):
        """Waits for the job that the block starts. Open questions are skipped."""
        before = self._job(lane).get("number")
        yield

        def has_ended():
            if (skip := self.button("Skip the questions")).is_visible():
                skip.click()
            job = self._job(lane)
            return job.get("number") != before and not job["isRunning"]

        self.until(has_ended)

    def press(self, name, within="#top", lane="main", exact=True):
        with self.job(lane):
            self.button(name, within, exact).click()

    def query(self, sql):
        self.show("SQL")
        self.type_over(sql, "#query")
        self.press("Run query", "#below", "queries")

    def choose(self, dataset, view):
        self[f"a[data-dataset$='.{dataset}'] .name"].click()
        self.sees("#dataset h2", dataset)
        self.button(view, "#dataset").click()
        self.sees("#dataset .segments [aria-pressed=true]", view)

    def picture(self, name):
        if folder := os.environ.get("UI_SCREENSHOTS"):
            for width, height in ((1920, 1080), (1366, 768)):
                self.page.set_viewport_size({"width": width, "height": height})
                for theme in ("dark", "light"):
                    self.page.emulate_media(color_scheme=theme)
                    self.page.wait_for_timeout(500)
                    self.page.screenshot(path=Path(folder, f"{name}-{width}-{theme}.png"))

    def serious_faults(self):
        from axe_playwright_python.sync_playwright import Axe

        self.page.wait_for_timeout(300)
        found = Axe().run(self.page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        return [(each["id"], [node["target"] for node in each["nodes"]]) for each in serious]

    def _note(self, logged):
        if "Security Policy" in logged:
            self.faults.append(logged)

    def _job(self, lane="main"):
        return (self._topic("jobs") or {}).get(lane) or {}

    def _topic(self, name):
        script = "async (name) => (await import('./static/js/server.js')).topics[name]"
        return self.page.evaluate(script, name)
