"""What a user had in front of them when they asked for something, and whether it still holds."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from dltlab.course.course import Lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.text import content_digest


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


def version_of(files: Iterable[Path], *facts: object) -> str:
    """Changes when the contents of one of the files do, or one of the facts."""
    contents = [(file, file.is_file() and content_digest(file)) for file in files]
    return hashlib.sha256(repr((contents, facts)).encode()).hexdigest()[:16]
