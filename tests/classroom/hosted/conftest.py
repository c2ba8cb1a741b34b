"""Real rooms, with real users. Each module shares one, and removes all of it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from importlib import util

import pytest
from maintenance.scratch_room import SYSTEM_PYTHON, scratch_room

from dltlab.classroom.hosted import installation
from dltlab.course.download import for_practice
from dltlab.engine import jars
from dltlab.errors import DltlabError
from support.page import LAPTOP, Screen
from support.project import Ran


class Host:
    """The instructor, at the server's command line."""

    def __init__(self, scratch, environment):
        self.scratch, self.environment = scratch, environment
        self.flags = [f"--names={scratch.names}", f"--port={scratch.port}", "--overbook"]

    def cli(self, *arguments, env=None):
        ran = subprocess.run(
            self.scratch.command(*arguments),
            env=os.environ | self.environment | (env or {}),
            cwd=self.scratch.top,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in ran.stderr, ran.stderr
        return Ran(ran.returncode, ran.stdout, ran.stderr)

    def up(self, *arguments):
        ran = self.cli("up", "--json", *arguments)
        assert ran.status == 0, ran.err
        return json.loads(ran.out)

    def prepared_folder(self, pinned):
        """What `room up` would spend a minute on, but for the class archive."""
        shared = self.scratch.top / "shared"
        (shared / "jars").mkdir(parents=True)
        (shared / "jars/none.jar").touch()
        for jar in pinned:
            shutil.copyfile(jar.path, shared / "jars" / jar.path.name)
        (shared / "baby-names.csv").write_bytes(for_practice().served)
        return shared


@pytest.fixture(scope="session")
def hosting():
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.skip("a room makes users, so its tests need root on Linux")
    if not util.find_spec("jupyterhub") or not installation.find_proxy():
        pytest.skip("install the extra `room`, and configurable-http-proxy")
    if not SYSTEM_PYTHON.exists():
        pytest.skip(f"seats need {SYSTEM_PYTHON}, to run the packages that are under test")

    @contextmanager
    def new_host(*, has_engine):
        if has_engine:
            jars.fetch(jars.all_jars(), print)
        with scratch_room() as scratch:
            host = Host(scratch, {"JAVA_HOME": "" if has_engine else "/nonexistent"})
            environment = scratch.readable_environment()
            try:
                installation.require_usable(environment)
            except DltlabError as error:
                pytest.skip(error.problem.message)
            host.flags.append(f"--environment={environment}")
            host.shared = host.prepared_folder(jars.all_jars() if has_engine else [])
            yield host

    return new_host


@pytest.fixture(scope="module")
def sign_in(browser):
    """In a browser profile of its own. Gives the page on which the seat lands."""

    def at_the_form(room, name, seconds=60):
        context = browser.new_context(viewport=LAPTOP)
        form = context.new_page()
        form.set_default_timeout(seconds * 1000)
        form.goto(room.plan.front.address)
        form.get_by_label("Username").fill(name)
        form.locator("#password_input").fill(room.plan.passwords[name])
        if folder := os.environ.get("UI_SCREENSHOTS"):
            form.screenshot(path=f"{folder}/room-login.png")
        form.get_by_role("button", name="Sign in").click()
        form.locator("#lesson-text h2", has_text="Raw").wait_for()
        landed = form.url
        form.close()
        return Screen(context, landed, seconds)

    return at_the_form
