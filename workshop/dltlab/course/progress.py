"""Where a learner is in the course."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from uuid import uuid4

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.course.course import Lesson
from dltlab.errors import DltlabError

Standing = Literal["not started", "started", "given", "passed"]


class LessonProgress(BaseModel):
    standing: Standing = "not started"
    attempts: int = 0
    hints: int = 0
    saw_solution: bool = False
    # The first check that failed, in each attempt that did.
    stopped_by: list[str] = []


class Progress(BaseModel):
    # Tells apart the hand-ins of two learners who share a name.
    lab_id: str = Field(default_factory=lambda: uuid4().hex)
    current: str | None = None
    lessons: dict[str, LessonProgress] = {}

    def of(self, lesson: Lesson) -> LessonProgress:
        return self.lessons.setdefault(lesson.key, LessonProgress())


class ProgressFile:
    def __init__(self, lab: Lab) -> None:
        self._file = lab.store / "progress.json"

    def read(self) -> Progress:
        if not self._file.exists():
            return Progress()
        try:
            return Progress.model_validate_json(self._file.read_bytes())
        except ValidationError as error:
            raise DltlabError(
                "LAB_DAMAGED",
                f"The record of your progress, {self._file}, is damaged.",
                "Delete it. Your files stay, and `dltlab check` passes each finished lesson again.",
            ) from error

    @contextmanager
    def editing(self) -> Iterator[Progress]:
        with FileLock(self._file.with_suffix(".lock")):
            progress = self.read()
            yield progress
            replace_file(self._file, progress.model_dump_json(indent=2))
