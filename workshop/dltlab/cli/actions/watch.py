"""`watch`."""

from contextlib import suppress

from dltlab.cli import terminal
from dltlab.cli.actions import data, lessons
from dltlab.cli.actions.checks import check_and_show
from dltlab.cli.actions.context import open_lab, tutor_for
from dltlab.cli.actions.row_hints import show_what_changed
from dltlab.cli.keys import key_reader
from dltlab.cli.views.problems import show_problem
from dltlab.course.course import Lesson
from dltlab.course.tutor import Tutor
from dltlab.course.watching import snapshot
from dltlab.errors import DltlabError

_LOOK_SECONDS = 0.05


def watch(number: int | None) -> None:
    tutor = tutor_for(open_lab())
    lesson = tutor.lesson(number)
    tutor.open(lesson)
    checked: object = None
    with key_reader() as read_key, suppress(KeyboardInterrupt):
        while (key := read_key(_LOOK_SECONDS)) != "q":
            # Taken before the check, so that a save made during it counts as a change.
            now = snapshot(tutor, lesson)
            if key not in ("h", "l", "n", "c") and now == checked:
                continue
            try:
                if key == "h":
                    lessons.hint(lesson.number)
                elif key == "l":
                    data.land(lesson.number)
                elif key == "n":
                    lesson = tutor.course.lesson(lesson.number + 1)
                    terminal.out.clear()
                    lessons.open_lesson(lesson.number)
                    checked = snapshot(tutor, lesson)  # leave its text on the screen
                else:
                    checked = now
                    terminal.out.clear()
                    outcome = check_and_show(tutor, lesson, is_watched=True)
                    show_what_changed(tutor.lab, outcome.update)
            except DltlabError as error:
                show_problem(error.problem)
            _show_keys(tutor, lesson)


def _show_keys(tutor: Tutor, lesson: Lesson) -> None:
    keys = ["`h` hint", "`c` check again"]
    keys += ["`l` land"] if any(not batch.at_start for batch in tutor.data.waiting(lesson)) else []
    keys += ["`n` next lesson"] if lesson.number < len(tutor.course.lessons) else []
    terminal.say(f"\nWatching lesson {lesson.number}.  {'  '.join(keys)}  `q` quit", "dim")
