"""`course new` and `course verify`."""

from collections import Counter
from pathlib import Path

from dltlab.cli import terminal
from dltlab.cli.invocation import quoted_path
from dltlab.cli.views.verdicts import mark
from dltlab.course import verifying
from dltlab.course.authoring import new_course
from dltlab.course.course import Course, Lesson
from dltlab.course.mutants import NOTES_FILE, mutants_of
from dltlab.course.mutants_trials import Fate, try_mutants
from dltlab.values.text import count_of


def new(folder: Path) -> None:
    new_course(folder)
    path = quoted_path(folder)
    terminal.say(f"Wrote a course of one lesson to {folder}", "bold")
    terminal.say(f"To test it, run `dltlab course verify {path}`.")
    terminal.say(f"To take it, in a new lab: `dltlab --course {path} --lab trial lesson 1`.")


def verify(folder: Path | None, numbers: list[int]) -> None:
    course, lessons = _chosen(folder, numbers)
    flaws = 0
    for trial in verifying.verify(course, lessons):
        outcome = "passes" if trial.answer.fails_with is None else "fails as it should"
        label = f" Lesson {trial.lesson.number}, {trial.answer.name}: {trial.flaw or outcome}"
        terminal.show(mark("failed" if trial.flaw else "passed") + terminal.plain(label))
        flaws += trial.flaw is not None
    if flaws:
        terminal.say(f"The course has {count_of(flaws, 'flaw')}.", "bold red")
        raise SystemExit(1)
    terminal.say(f"Verified {count_of(len(lessons), 'lesson')}.", "bold green")


def verify_mutants(folder: Path | None, numbers: list[int], most: int) -> None:
    course, lessons = _chosen(folder, numbers)
    mutants = {lesson: mutants_of(lesson) for lesson in lessons}
    for lesson, all_of_them in mutants.items():
        if len(all_of_them) > most:
            cut = f"Lesson {lesson.number}: trying {most} of {len(all_of_them)} mutants."
            terminal.say(f"{cut} For all, add `--most {len(all_of_them)}`.", "dim")
    tally = Counter[str]()
    for fate in try_mutants(course, {lesson: each[:most] for lesson, each in mutants.items()}):
        _show_fate(fate)
        tally[fate.status] += 1
    counts = f"{tally['caught']} caught, {tally['alike']} alike, {tally['survived']} survived"
    style = "bold red" if tally["survived"] else "bold green"
    terminal.say(f"Tried {count_of(tally.total(), 'mutant')}: {counts}.", style)
    if tally["survived"]:
        terminal.say(
            "Give the lesson a probe row or a check that catches each survivor. One that is a "
            f"right answer too goes under `[[equivalent]]` in the lesson's {NOTES_FILE}."
        )
        raise SystemExit(1)


def _show_fate(fate: Fate) -> None:
    status, outcome = {
        "caught": ("passed", f"caught ({fate.reason})"),
        "alike": ("skipped", "passes, and acts as the solution does on all rows tried"),
        "survived": ("failed", f"passes, yet changes {fate.reason}"),
    }[fate.status]
    label = f" Lesson {fate.lesson.number}, {fate.mutant.name}: {outcome}"
    terminal.show(mark(status) + terminal.plain(label))


def _chosen(folder: Path | None, numbers: list[int]) -> tuple[Course, list[Lesson]]:
    course = Course.load(folder.resolve()) if folder else Course.built_in()
    return course, [course.lesson(number) for number in numbers] or list(course.lessons)
