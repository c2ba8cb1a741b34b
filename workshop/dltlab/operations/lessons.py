"""Steps through a course. `status` loads this module, so the engine is imported on use."""

import os
from pathlib import Path

from dltlab.course.backups import Backup
from dltlab.course.course import Lesson
from dltlab.course.course_files import RUN_STEP, Batch
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.operations.subjects import SubjectChanged, version_of_files
from dltlab.project.discovery import Choices
from dltlab.project.settings import Pipeline


def warm_engine() -> None:
    """Starts it in the background, with a small pipeline, while the user reads."""
    from dltlab.engine.control import Engine, spawn_detached

    engine = Engine.warm()
    engine.start_in_background()
    if not (engine.folder.scratch / "warmed").exists():
        spawn_detached(["-m", "dltlab.runner.warm_up"], engine.folder.path, dict(os.environ))


def version_of_work(tutor: Tutor, lesson: Lesson) -> str:
    """Of the learner's files that the solution would replace."""
    return version_of_files(tutor.workbench.places(lesson, lesson.solution))


def apply_solution(tutor: Tutor, lesson: Lesson, compared: str | None = None) -> Backup | None:
    """Returns the backup of the learner's own version, if they had one.

    `compared` is the version of their work that they were shown beside the solution.
    """
    with tutor.lab.exclusive(f"applying solution {lesson.number}", tutor.on_wait):
        if compared not in (None, version_of_work(tutor, lesson)):
            raise SubjectChanged(
                "SOLUTION_CHANGED",
                f"Your files of lesson {lesson.number} have changed since you compared them with "
                "the solution, so they were not replaced.",
                "To compare them again, run `dltlab solution`.",
            )
        tutor.open(lesson)
        return tutor.solve(lesson)


def commands_before_files(lesson: Lesson) -> list[str]:
    """The solution of a lesson that is solved with commands."""
    sql = lesson.plan.solution_sql
    commands = [f'dltlab sql "{statement.strip()}"' for statement in sql.split(";")] if sql else []
    return commands + (["dltlab download"] if sql and lesson.plan.uses_download else [])


def commands_after_files(lesson: Lesson) -> list[str]:
    steps = lesson.plan.solution_steps
    return ["dltlab run" if step == RUN_STEP else f'dltlab sql "{step}"' for step in steps]


def land_batch(tutor: Tutor, lesson: Lesson, file: str | None = None) -> tuple[Batch, Path]:
    tutor.prepare(lesson)
    return tutor.land(lesson, file)


def lesson_after(tutor: Tutor, lesson: Lesson) -> Lesson | None:
    """The next that is not passed, going round to the first."""
    progress, lessons = tutor.progress.read(), tutor.course.lessons
    in_turn = [*lessons[lesson.number :], *lessons[: lesson.number]]
    return next((later for later in in_turn if progress.of(later).standing != "passed"), None)


def current_pipeline(tutor: Tutor, choices: Choices, lesson: Lesson) -> Pipeline:
    """That of the open lesson, with all that it starts from put in place."""
    if tutor.progress.read().current:
        tutor.prepare(lesson)
        if pipeline := tutor.workbench.pipeline(lesson, choices):
            return choices.applied_to(pipeline)
    raise DltlabError(
        "NO_PIPELINE",
        f"No source was named, and lesson {lesson.number} has no pipeline to run.",
        "Name a file, as in `dltlab run pipeline.py`, or go on with `dltlab lesson`.",
    )
