"""`reset`."""

from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab, open_lab, tutor_for
from dltlab.cli.invocation import short_path
from dltlab.course.reset import (
    Reset,
    apply_reset,
    reset_of_all,
    reset_of_lesson,
    reset_to,
    undo_reset,
)
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError


def reset(number: int | None, everything: bool, to: int | None, undo: bool, yes: bool) -> None:
    tutor = tutor_for(find_lab())
    if to is not None:
        tutor = tutor_for(open_lab())
    if not tutor.lab.exists:
        hint = "Run this in a lab, or name one with --lab."
        raise DltlabError("NO_LAB", f"There is no lab at {tutor.lab.root}", hint)
    with tutor.lab.exclusive("a reset", tutor.on_wait):
        if undo:
            _undo(tutor)
            return
        lesson = tutor.lesson(1 if everything else number if to is None else to)
        if everything:
            planned = reset_of_all(tutor)
        else:
            planned = reset_of_lesson(tutor, lesson) if to is None else reset_to(tutor, lesson)
        _describe(planned)
        require_consent(yes)
        backup = apply_reset(tutor, planned)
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
    restored, newer = undo_reset(tutor)
    terminal.say(f"Took back {restored.manifest.reason}.")
    terminal.say(f"What you had done since then is saved in {newer.folder}")


def _describe(planned: Reset) -> None:
    terminal.say(f"Resetting {planned.name} will", "bold")
    steps = [
        f"take back your changes to {short_path(file)}" for file in planned.files if file.exists()
    ]
    steps += [f"remove {short_path(file)}" for file in planned.data_files]
    steps += [f"drop the table {table.name}" for table in planned.tables]
    for step in [*steps, f"clear the progress of {terminal.count(len(planned.lessons), 'lesson')}"]:
        terminal.out.print(terminal.plain(f"  - {step}"), soft_wrap=True)
    terminal.say("All of it is backed up first. The download stays.")
