"""`check`."""

import sys

from dltlab.cli import terminal
from dltlab.cli.actions import questions
from dltlab.cli.actions.context import mention_practice_data, open_lab, tutor_for
from dltlab.cli.actions.lessons import say_what_follows
from dltlab.cli.actions.row_hints import show_dropped_rows
from dltlab.cli.views import documents
from dltlab.cli.views.live_update import LiveUpdate
from dltlab.cli.views.verdicts import show_verdicts
from dltlab.course.checking import Examiner, Outcome
from dltlab.course.course import Lesson
from dltlab.course.quiz import Quiz
from dltlab.course.tutor import Tutor


class _WithoutPandas:
    """DuckDB and pyarrow would spend half a second importing it, to ask what is a DataFrame."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def check(number: int | None) -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    tutor = tutor_for(open_lab())
    outcome = check_and_show(tutor, tutor.lesson(number))
    is_practice = tutor.data.is_practice and outcome.lesson.plan.uses_download
    terminal.emit_json(documents.outcome(outcome) | {"practice_data": is_practice})
    if not outcome.passed:
        raise SystemExit(1)


def check_and_show(tutor: Tutor, lesson: Lesson, *, is_watched: bool = False) -> Outcome:
    terminal.say(f"Checking lesson {lesson.number}: {lesson.title}", "bold")
    tutor.prepare(lesson)
    quiz = Quiz(tutor, lesson)
    if not is_watched:
        questions.ask_before_run(quiz)
    with LiveUpdate(logs_steps=False) as live:
        outcome = Examiner(tutor, live.runner(tutor.lab)).check(lesson)
    terminal.say()
    show_verdicts(outcome.verdicts)
    terminal.say()
    show_dropped_rows(tutor.lab, outcome)
    questions.show_outcomes(quiz, outcome.update, has_passed=outcome.passed)
    mention_practice_data(tutor.lab, [lesson.volume.namespace])
    which = "" if lesson == tutor.lesson() else f" {lesson.number}"
    if is_watched:
        terminal.say(
            "Passed." if outcome.passed else "Not yet.", "bold green" if outcome.passed else "bold"
        )
    elif not outcome.passed:
        terminal.say(f"Not yet. Mend it and check again, or run `dltlab hint{which}`.")
    elif tutor.progress.read().of(lesson).standing == "given":
        terminal.say(
            f"This is the given solution. To write your own: `dltlab reset {lesson.number}`."
        )
    else:
        terminal.say(f"Lesson {lesson.number} passed.", "bold green")
        say_what_follows(tutor, lesson)
    return outcome
