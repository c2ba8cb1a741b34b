"""`lesson`, `hint`, `solution`, `status`, and bare `dltlab`."""

from dltlab.cli import actions, terminal
from dltlab.cli.actions.context import (
    find_lab,
    mention_engine_trouble,
    mention_practice_data,
    open_lab,
    tutor_for,
)
from dltlab.cli.invocation import short_path
from dltlab.cli.views import course as views
from dltlab.cli.views.live_class import show_delivery
from dltlab.course.course import Lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.operations.lessons import apply_solution, lesson_after, warm_engine


def open_lesson(number: int | None) -> None:
    lesson = tutor_for(find_lab()).lesson(number)
    tutor = tutor_for(open_lab())
    views.show_markdown(lesson.text, tutor.lab)
    terminal.say()
    _warm_engine()
    tutor.open(lesson)
    mention_practice_data(tutor.lab, [lesson.volume.namespace])
    actions.questions.announce(tutor, lesson)
    files = tutor.workbench.files_to_edit(lesson)
    for file in files:
        terminal.say(f"Edit `{short_path(file)}`", "bold")
    terminal.say("When you are done, run `dltlab check`. If you are stuck, `dltlab hint`.")
    terminal.emit_json({"lesson": lesson.number, "title": lesson.title, "files": files})


def hint(number: int | None) -> None:
    tutor = tutor_for(open_lab())
    lesson = tutor.lesson(number)
    given, hints = tutor.next_hint(lesson), lesson.plan.hints
    terminal.say(f"Lesson {lesson.number}: {lesson.title}", "bold")
    for position, text in enumerate(hints[:given], start=1):
        terminal.heading(f"Hint {position} of {len(hints)}")
        views.show_markdown(text, tutor.lab)
    terminal.say()
    if given < len(hints):
        which = "" if lesson == tutor.lesson() else f" {number}"
        terminal.say(f"For the next one, run `dltlab hint{which}` again.", "dim")
    else:
        terminal.say(
            f"That was the last. `dltlab solution {lesson.number}` shows an answer.", "dim"
        )
    mention_engine_trouble()


def solution(number: int | None, apply: bool) -> None:
    tutor = tutor_for(open_lab())
    lesson = tutor.lesson(number)
    views.show_solution(lesson, tutor.workbench.folder(lesson))
    tutor.note_solution_seen(lesson)
    terminal.say()
    if not apply:
        terminal.say(f"To put it in place, run `dltlab solution {lesson.number} --apply`.")
        return
    backup = apply_solution(tutor, lesson)
    if backup:
        terminal.say(f"Your own version is saved in {backup.folder}")
    for file in tutor.workbench.places(lesson, lesson.solution):
        terminal.say(f"Wrote {short_path(file)}")
    mention_practice_data(tutor.lab, [lesson.volume.namespace])
    first = "`dltlab land`, then " if tutor.data.waiting(lesson) else ""
    terminal.say(f"The solution is in place. Next: {first}`dltlab check`.")


def status() -> None:
    tutor = tutor_for(find_lab())
    progress, current = tutor.progress.read(), tutor.lesson()
    views.show_progress(tutor.course, progress, current)
    terminal.say()
    is_practice = mention_practice_data(tutor.lab)
    live_class = show_delivery(tutor.lab)
    _say_next_step(tutor)
    mention_engine_trouble()
    records = [(lesson, progress.of(lesson)) for lesson in tutor.course.lessons]
    lessons = [
        {"lesson": lesson.number, "title": lesson.title, "status": record.standing}
        | {"attempts": record.attempts, "hints": record.hints, "saw_solution": record.saw_solution}
        for lesson, record in records
    ]
    terminal.emit_json(
        {"lab": tutor.lab.root, "lesson": current.number, "practice_data": is_practice}
        | {"lessons": lessons, "class": live_class}
    )


def orient() -> None:
    tutor = tutor_for(find_lab())
    progress, lesson = tutor.progress.read(), tutor.lesson()
    if progress.current is None:
        terminal.say("dltlab teaches Delta Live Tables, on real Spark and Delta Lake.", "bold")
        terminal.say("To watch the tutorial play by itself, run `dltlab demo`.")
    else:
        passed = sum(record.standing == "passed" for record in progress.lessons.values())
        terminal.say(f"You are on lesson {lesson.number}: {lesson.title}.", "bold")
        terminal.say(f"Passed: {passed} of {len(tutor.course.lessons)}. Lab: {tutor.lab.root}")
    _say_next_step(tutor)
    terminal.say("For all commands, run `dltlab --help`.", "dim")
    mention_engine_trouble()


def say_what_follows(tutor: Tutor, lesson: Lesson) -> None:
    if later := lesson_after(tutor, lesson):
        terminal.say(f"Next: `dltlab lesson {later.number}` ({later.title}).")
    else:
        terminal.say(
            "You have passed every lesson. Try a pipeline of your own: `dltlab run --help`."
        )


def _say_next_step(tutor: Tutor) -> None:
    lesson = tutor.lesson()
    standing = tutor.progress.read().of(lesson).standing
    if standing == "passed":
        say_what_follows(tutor, lesson)
    elif standing == "not started":
        terminal.say(f"Next: `dltlab lesson {lesson.number}`.")
    else:
        files = " and ".join(f"`{short_path(f)}`" for f in tutor.workbench.files_to_edit(lesson))
        work = f"edit {files}" if files else "follow the steps in `dltlab lesson`"
        terminal.say(f"Next: {work}, then run `dltlab check`.")


def _warm_engine() -> None:
    mention_engine_trouble()
    try:
        warm_engine()
    except DltlabError as error:
        message = f"You can read on, but nothing can run yet. {terminal.with_hint(error.problem)}"
        terminal.remark(message, "yellow")
