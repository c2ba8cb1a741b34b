from pathlib import Path

import pytest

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


@pytest.fixture
def page(browser):
    with browser.new_page() as opened:
        yield opened
