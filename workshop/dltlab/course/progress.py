"""Where a learner is in the course."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal
from uuid import uuid4

import msgspec
from filelock import FileLock
from msgspec import Struct, field

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.course.course import Lesson
from dltlab.course.membership import MembershipFile, Setback
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json

Standing = Literal["not started", "started", "given", "passed"]


class Reply(Struct, kw_only=True):
    """What became of one of a lesson's questions."""

    answer: str | None = None
    # The right answer, once it has been shown.
    outcome: str | None = None
    # Answered after that, and so no prediction.
    is_late: bool = False
    was_skipped: bool = False

    @property
    def result(self) -> Literal["unanswered", "waiting", "late", "right", "wrong"]:
        if self.answer is None:
            return "unanswered"
        if self.outcome is None:
            return "waiting"
        if self.is_late:
            return "late"
        return "right" if self.answer == self.outcome else "wrong"


class LessonProgress(Struct, kw_only=True):
    standing: Standing = "not started"
    attempts: int = 0
    hints: int = 0
    saw_solution: bool = False
    # The first check that failed, in each attempt that did.
    stopped_by: list[str] = []
    # By the question's name.
    replies: dict[str, Reply] = {}
    # While its last check has failed.
    setback: Setback | None = None

    def reply_to(self, question: str) -> Reply:
        return self.replies.setdefault(question, Reply())

    def after_reset(self) -> "LessonProgress":
        """An outcome that was seen cannot be predicted again."""
        seen = {name: reply for name, reply in self.replies.items() if reply.outcome is not None}
        return LessonProgress(replies=seen)


class Progress(Struct):
    # Copies of a lab share it, so it identifies only the hand-ins of earlier releases.
    lab_id: str = field(default_factory=lambda: uuid4().hex)
    current: str | None = None
    lessons: dict[str, LessonProgress] = {}
    # Since a lesson was last opened. `check N` works on a lesson without opening it.
    last_checked: str | None = None
    # How often the whole lab was reset, after which it may be another learner's.
    full_resets: int = 0

    def of(self, lesson: Lesson) -> LessonProgress:
        return self.lessons.setdefault(lesson.key, LessonProgress())


class ProgressFile:
    def __init__(self, lab: Lab) -> None:
        self._file = lab.store / "progress.json"
        self._membership = MembershipFile(lab)

    def read(self) -> Progress:
        if not self._file.exists():
            return Progress()
        try:
            return from_json(self._file.read_bytes(), Progress)
        except msgspec.DecodeError as error:
            raise DltlabError(
                "LAB_DAMAGED",
                f"The record of your progress, {self._file}, is damaged.",
                "Delete it. Your files stay, and `dltlab check` passes each finished lesson again.",
            ) from error

    @contextmanager
    def editing(self) -> Iterator[Progress]:
        """Every change of progress passes here, and so reaches the lab's live class."""
        with FileLock(self._file.with_suffix(".lock")):
            progress = self.read()
            before = to_json(progress) if self._file.exists() else None
            yield progress
            if to_json(progress) != before:
                self._membership.note_change()  # first, so that a kill cannot leave it unsent
                replace_file(self._file, to_json(progress, indent=2))
