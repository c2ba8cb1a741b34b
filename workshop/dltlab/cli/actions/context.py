"""The lab and the tutor that a command works with."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace
from dltlab.catalog.secrets import Secrets
from dltlab.cli import invocation, terminal
from dltlab.course.course import Course
from dltlab.course.membership import MembershipFile
from dltlab.course.tutor import Tutor
from dltlab.engine.home import warm_engine_folder
from dltlab.engine.state import ServerFolder
from dltlab.errors import DltlabError
from dltlab.lab.upkeep import bring_up_to_date
from dltlab.operations.practice_data import may_be_practice_data
from dltlab.operations.subjects import SHOWN_LESSON_VARIABLE, lesson_still_open

if TYPE_CHECKING:
    from dltlab.course.download import Download


def find_lab() -> Lab:
    lab = Lab.locate(invocation.chosen_lab)
    terminal.redactor = Secrets(lab).redactor()
    was_outdated = lab.exists and lab.is_outdated
    bring_up_to_date(lab, terminal.Waiting(is_logged=True))
    if was_outdated:
        _upgrade_hidden_tables(lab)
    MembershipFile(lab).wake_sender()  # for what a reboot has left unsent
    # Only once, since the command itself may go on to open another lesson.
    if (shown := os.environ.pop(SHOWN_LESSON_VARIABLE, None)) and not invocation.chosen_lab:
        lesson_still_open(tutor_for(lab), int(shown))
    return lab


def _upgrade_hidden_tables(lab: Lab) -> None:
    """If this fails, the next update or statement tries again."""
    from dltlab.catalog.flow_state import has_old_hidden_tables
    from dltlab.runner.runner import Runner  # slow to import

    with suppress(DltlabError):
        if not lab.is_outdated and has_old_hidden_tables(lab):
            terminal.remark("Upgrading the lab's change-capture targets, which takes Spark once.")
            Runner(lab, on_wait=terminal.Waiting(is_logged=True)).upgrade_hidden_tables()


def open_lab() -> Lab:
    lab = find_lab()
    if not lab.exists:
        lab.create()
        terminal.remark(f"Created a lab in {lab.root}")
    return lab


def tutor_for(lab: Lab, course: Course | None = None) -> Tutor:
    course = course or Course.of(lab, invocation.chosen_course)

    def obtain() -> "Download":
        from dltlab.cli.actions.baby_names import download_or_practice

        return download_or_practice(url=None)

    return Tutor(lab, course, obtain, terminal.remark, terminal.Waiting(is_logged=True))


def lesson_namespace(lab: Lab) -> Namespace | None:
    """For commands that are not the tutor's, and go on without a course."""
    try:
        return tutor_for(lab).lesson().volume.namespace
    except DltlabError:
        return None


def mention_practice_data(lab: Lab, namespaces: Iterable[Namespace] | None = None) -> bool:
    """Says so if a result from these schemas, or from any, may rest on practice data."""
    if not may_be_practice_data(lab, namespaces):
        return False
    terminal.say(
        "Practice data: these baby names are made up, and so are the figures. "
        "For the real ones, run `dltlab download`.",
        "yellow",
    )
    return True


def mention_engine_trouble() -> None:
    """For commands that do not wait for the engine, which may be starting in the background."""
    state = ServerFolder(warm_engine_folder()).status()
    if state and state.problem:
        message = f"The engine could not start. {terminal.with_hint(state.problem)}"
        terminal.remark(message, "yellow")
    elif state and state.phase == "fetching":
        terminal.remark(f"In the background: {state.detail}")
