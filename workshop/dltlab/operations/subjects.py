"""What a user had in front of them when they asked for something, and whether it still holds."""

from collections.abc import Iterable
from pathlib import Path

from dltlab.course.course import Lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.text import content_digest, version_of

# The page sets it for a command that it starts: the number of the lesson that its tab showed.
SHOWN_LESSON_VARIABLE = "DLTLAB_SHOWN_LESSON"


class SubjectChanged(DltlabError):
    """Another tab or terminal has changed what was asked about, so nothing was done."""


def lesson_still_open(tutor: Tutor, number: int) -> Lesson:
    lesson = tutor.lesson()
    if lesson.number != number:
        raise SubjectChanged(
            "LESSON_CHANGED",
            f"That was meant for lesson {number}, but lesson {lesson.number} has been opened "
            "since. Nothing was done.",
            f"To go back, run `dltlab lesson {number}`.",
        )
    return lesson


def version_of_files(files: Iterable[Path], *facts: object) -> str:
    """Changes when the contents of one of the files do, or one of the facts."""
    contents = [(file, file.is_file() and content_digest(file)) for file in files]
    return version_of(repr((contents, facts)).encode())
