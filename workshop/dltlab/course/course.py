"""A course as data: a folder of lessons, each with its text, files, hints and checks."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

import dltlab
from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.errors import DltlabError, Location
from dltlab.text import read_text

SETTINGS_FILE = "pipeline.json"


class _Strict(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Clue(_Strict, frozen=True):
    """A likely mistake, named when its query gives true."""

    when: str
    say: str


class Check(_Strict, frozen=True):
    """Two DuckDB queries that must give the same rows, in any order."""

    name: str
    expected: str
    found: str
    advice: str
    clue: tuple[Clue, ...] = ()
    # "probe" judges what the learner's source makes of the lesson's probe files instead.
    on: Literal["tables", "probe"] = "tables"


class Batch(_Strict, frozen=True):
    """A file for the lesson's volume: from the course's data, or a query on the download."""

    file: Annotated[str, Meta(pattern=r"^(\w[\w =.-]*/)*\w[\w =.-]*$")]
    source: str | None = None
    query: str | None = None
    at_start: bool = False
    about: str = ""


class Answer(_Strict, frozen=True):
    """A variation on the solution, with which the lesson is tested."""

    name: str
    # Pairs of old and new text, for whichever solution file holds the old.
    edits: tuple[tuple[str, str], ...]
    # Part of the message that a wrong answer must get. None for another right answer.
    fails_with: str | None = None


class HubEvents(_Strict, frozen=True):
    """A topic that the lesson reads. Its solution stores the secret and sends the file."""

    namespace: str
    topic: str
    file: str
    secret: tuple[str, str]


class LessonFile(_Strict, frozen=True, kw_only=True):
    title: str
    folder: Annotated[str, Meta(pattern=r"^\w[\w-]*$")]
    volume: Annotated[str, Meta(pattern=r"^[a-z0-9_]+(\.[a-z0-9_]+){2}$")]
    builds_on: tuple[int, ...] = ()
    uses_download: bool = False
    # For a lesson that is solved with commands: the learner, not the tutor, makes the volume.
    solution_sql: str | None = None
    # Who adds the lesson's files to settings that an earlier lesson made.
    listed_by: Literal["tutor", "learner"] | None = None
    probe: str | None = None
    # A file to run outside the pipeline, after the update. The checks see what it shows.
    notebook: str | None = None
    hub: HubEvents | None = None
    # Whether exporting the pipeline is part of the solution.
    exports: bool = False
    prelude: str = ""
    hints: Annotated[tuple[str, ...], Meta(min_length=1)]
    batch: tuple[Batch, ...] = ()
    check: tuple[Check, ...]
    answer: tuple[Answer, ...] = ()


class CourseFile(_Strict, frozen=True):
    format: Literal[1]
    title: str
    data: str = "data"
    demo_lessons: tuple[int, ...] = ()


@dataclass(frozen=True)
class Lesson:
    number: int
    path: Path

    @cached_property
    def plan(self) -> LessonFile:
        return _read_toml(self.path / "lesson.toml", LessonFile)

    @property
    def key(self) -> str:
        """What progress is kept under, so that lessons can be renumbered."""
        return self.path.name.split("-", 1)[1]

    @property
    def title(self) -> str:
        return self.plan.title

    @property
    def text(self) -> str:
        return read_text(self.path / "lesson.md")

    @property
    def volume(self) -> TableName:
        return TableName.parse(self.plan.volume)

    @cached_property
    def starter(self) -> dict[str, str]:
        return _files_in(self.path / "starter")

    @cached_property
    def solution(self) -> dict[str, str]:
        return _files_in(self.path / "solution")


@dataclass(frozen=True)
class Course:
    path: Path
    about: CourseFile
    lessons: tuple[Lesson, ...]

    @classmethod
    def load(cls, path: Path) -> Self:
        about = _read_toml(path / "course.toml", CourseFile)
        folders = [f for f in path.iterdir() if f.is_dir() and re.match(r"\d+-", f.name)]
        folders.sort(key=lambda folder: int(folder.name.split("-")[0]))
        lessons = tuple(Lesson(number, folder) for number, folder in enumerate(folders, start=1))
        if not lessons:
            message = f"{path} has no lesson: a folder named like `01-first-table`."
            raise DltlabError("INVALID_COURSE", message)
        return cls(path, about, lessons)

    @classmethod
    def built_in(cls) -> Self:
        package = Path(dltlab.__file__).parent
        # A wheel holds the lessons; a checkout has them at its top level.
        is_installed = (package / "lessons").is_dir()
        return cls.load((package if is_installed else package.parents[1]) / "lessons")

    @classmethod
    def of(cls, lab: Lab, chosen: Path | None = None) -> Self:
        """A lab keeps to the course that it was first used with."""
        record = lab.store / "course.txt"
        kept = lab.root / record.read_text() if record.exists() else None
        if chosen is None:
            return cls.load(kept) if kept else cls.built_in()
        course = cls.load(chosen.resolve())
        is_begun = (lab.store / "progress.json").exists()
        # A course that is no longer where it was has been moved.
        if is_begun and (kept is None or (kept.exists() and kept.resolve() != course.path)):
            message = f"The lab {lab.root} belongs to another course."
            raise DltlabError("WRONG_COURSE", message, "Choose a new lab with --lab.")
        if lab.exists and kept != course.path:
            replace_file(record, lab.portable(course.path))
        return course

    @property
    def data(self) -> Path:
        return (self.path / self.about.data).resolve()

    def lesson(self, number: int) -> Lesson:
        if not 1 <= number <= len(self.lessons):
            raise DltlabError(
                "NO_SUCH_LESSON",
                f"There is no lesson {number}: they go from 1 to {len(self.lessons)}.",
                "To list them, run `dltlab status`.",
            )
        return self.lessons[number - 1]

    def foundations(self, lesson: Lesson) -> list[Lesson]:
        return [self.lesson(number) for number in lesson.plan.builds_on]

    def built_upon(self, lesson: Lesson) -> list[Lesson]:
        return [later for later in self.lessons if lesson.number in later.plan.builds_on]


Model = TypeVar("Model", bound=Struct)


def _read_toml(file: Path, model: type[Model]) -> Model:
    try:
        return msgspec.toml.decode(read_text(file), type=model, strict=False)
    except FileNotFoundError:
        reason = "it is missing"
    except msgspec.DecodeError as error:
        reason = str(error).replace("`$.", "`")
    raise DltlabError(
        "INVALID_COURSE", f"{file.name} is not valid: {reason}.", at=Location(str(file))
    )


def _files_in(folder: Path) -> dict[str, str]:
    files = (file for file in sorted(folder.glob("[!.]*")) if file.is_file())
    return {file.name: read_text(file) for file in files}
