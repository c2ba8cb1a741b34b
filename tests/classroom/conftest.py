import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from dltlab.catalog.lab import Lab
from dltlab.course.course import Course
from dltlab.course.membership import MembershipFile
from dltlab.course.tutor import Tutor
from support.live_class import Room, end_senders

TINY_COURSE = Path(__file__).parents[1] / "course/tiny_course"


@pytest.fixture
def room(project):
    running = Room(project.folder / "inbox").start()
    yield running
    running.stop()


@pytest.fixture
def tutor(project):
    """On a course that needs no Spark."""
    lab = Lab(project.lab.root).create()
    return Tutor(lab, Course.of(lab, TINY_COURSE), pytest.fail, print, print)


@pytest.fixture(autouse=True)
def no_sender_stays(tmp_path):
    """One would try for days. That of a command's own process ends when its lab has no class."""
    yield
    end_senders(tmp_path)
    for membership in tmp_path.rglob(MembershipFile(Lab(tmp_path)).path.name):
        membership.unlink()


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    """Opening a lesson starts the engine, unless it finds no Java."""
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / ".no-java"))
    monkeypatch.setenv("DLTLAB_HOME", str(tmp_path / ".home"))


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("install Chromium to test the page")
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(chromium):
    with chromium.new_page() as opened:
        yield opened
