"""`reset`."""

from contextlib import nullcontext
from functools import partial

from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab, open_lab, tutor_for
from dltlab.cli.invocation import short_path
from dltlab.course import reset as resetting
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.operations.resets import (
    SHARED_WITH_SINK,
    consequences,
    reset_as_agreed,
    undo_named_reset,
    version_of_plan,
)


def reset(number: int | None, everything: bool, to: int | None, undo: bool, yes: bool) -> None:
    tutor = tutor_for(find_lab())
    if to is not None:
        tutor = tutor_for(open_lab())
    if not tutor.lab.exists:
        hint = "Run this in a lab, or name one with --lab."
        raise DltlabError("NO_LAB", f"There is no lab at {tutor.lab.root}", hint)
    if undo:
        _undo(tutor)
        return
    lesson = tutor.lesson(1 if everything else number if to is None else to)
    of_lesson = resetting.reset_of_lesson if to is None else resetting.reset_to

    def plan() -> resetting.Reset:
        return resetting.reset_of_all(tutor) if everything else of_lesson(tutor, lesson)

    holding_lab = partial(tutor.lab.exclusive, "a reset", tutor.on_wait)
    # A question may stay unanswered for long, so the lab is not held while it is asked.
    with holding_lab() if yes else nullcontext():
        planned = plan()
        agreed = version_of_plan(planned)
        _describe(tutor, planned)
        require_consent(yes)
        with holding_lab():
            backup = reset_as_agreed(tutor, plan, agreed)
            if to is not None:
                tutor.open(lesson)
    terminal.say(f"Done. The backup is in {backup.folder}")
    terminal.say(
        f"Start with `dltlab lesson {lesson.number}`, or take this back with `dltlab reset --undo`."
    )


def require_consent(yes: bool) -> None:
    if not yes and not terminal.can_ask():
        message = "Nothing was reset, because there is no terminal in which to ask."
        raise DltlabError("NEEDS_CONSENT", message, "Add --yes to the command.")
    if not yes and not terminal.confirm("Go ahead?", default=False):
        terminal.say("Nothing was reset.")
        raise SystemExit(2)


def _undo(tutor: Tutor) -> None:
    restored, newer = undo_named_reset(tutor, resetting.last_reset(tutor).name)
    terminal.say(f"Took back {restored.manifest.reason}.")
    terminal.say(f"What you had done since then is saved in {newer.folder}")


def _describe(tutor: Tutor, planned: resetting.Reset) -> None:
    told = consequences(tutor, planned, short_path)
    terminal.show_list(f"Resetting {planned.name} will", told.steps)
    terminal.show_list(SHARED_WITH_SINK, told.shared_with_sink)
    for remark in told.remarks:
        terminal.say(remark)
