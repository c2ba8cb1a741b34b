"""A command that waits, at its prompt or for the lab, does only what it was asked to."""

import os
import pty

import pytest

from dltlab.cli.actions.context import tutor_for
from dltlab.course.reset import apply_reset, last_reset, reset_of_lesson


@pytest.fixture
def tutor(project):
    tutor = tutor_for(project.lab.create())
    tutor.open(tutor.lesson(5))
    return tutor


def read_until(stream, words):
    said = ""
    while words not in said:
        more = stream.read(1)
        assert more, said
        said += more


def test_a_reset_leaves_what_came_while_it_asked(project, tutor):
    keyboard, terminal = pty.openpty()
    with project.start("reset", stdin=terminal) as process:
        read_until(process.stderr, "Go ahead?")
        with tutor.lab.if_idle() as is_idle:
            _, landed = tutor.land(tutor.lesson())
        os.write(keyboard, b"y\n")
        _, said = process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert is_idle, "an open question keeps nobody waiting"
    assert process.returncode and "RESET_CHANGED" in said
    assert landed.exists() and not list(tutor.lab.store.glob("backups/*"))


def test_an_undo_that_waited_does_not_take_back_a_later_reset(project, tutor):
    def reset():
        return apply_reset(tutor, reset_of_lesson(tutor, tutor.lesson()))

    reset()
    with tutor.lab.exclusive("a reset", print):
        process = project.start("reset", "--undo")
        read_until(process.stderr, "Waiting for")
        later = reset()
    _, said = process.communicate(timeout=60)
    assert process.returncode and "UNDO_CHANGED" in said
    assert last_reset(tutor).name == later.name
