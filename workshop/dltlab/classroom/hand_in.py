"""A learner's hand-in: a ZIP file of their sources, results and attempts."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from dltlab.catalog.secrets import Secrets
from dltlab.course.identity import Identity, IdentityFile, tag_of
from dltlab.course.membership import Setback
from dltlab.course.progress import LessonProgress, Progress, Reply
from dltlab.course.questions import questions_of
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.project.archives import read_member
from dltlab.project.notebooks import SOURCE_SUFFIXES
from dltlab.project.source.folders import files_under, left_out
from dltlab.project.source.import_graph import follow_imports
from dltlab.project.source.modules import Finder, is_installed
from dltlab.records import fields_of, from_json, to_json
from dltlab.text import read_text

LARGEST_HAND_IN_BYTES = 5 * 2**20
LONGEST_NAME = 200
_LARGEST_LIVE_RECORD_BYTES = 2**19
_MOST_LIVE_SOURCES = 2000
_RECORD = "hand-in.json"
_SOURCES = "sources/"
# Other kinds of file are where people keep data and credentials.
_SUFFIXES = (*SOURCE_SUFFIXES, ".md")
# Pasted into the source, and so not among the lab's secrets.
_PASTED_KEY = re.compile(
    r"(?i)((?:SharedAccess|Account)(?:Key|Signature)=)[^;\"'\s{\\]+|\bdapi[0-9a-f]{32}\b"
)


class LessonResult(LessonProgress):
    number: Annotated[int, Meta(ge=0, le=99)]
    title: str
    # Each question's text by its name, since a class report is made without the course.
    questions: dict[str, str] = msgspec.field(default_factory=dict)

    @property
    def mark(self) -> str:
        if self.standing == "passed":
            return "S" if self.saw_solution else "✓"
        return {"given": "=", "started": "…"}.get(self.standing, "·")


class HandIn(Struct, kw_only=True):
    format: Literal[1] = 1
    name: Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)]
    # Copies of a lab share it. With the name, it stands in for an id that a hand-in lacks.
    lab_id: str
    # These three are those of the lab's Identity. An earlier release wrote none of them.
    learner_id: str | None = None
    serial: int = 0
    continues: dict[str, int] = {}
    time: Annotated[datetime, Meta(tz=True)]
    course: str
    current_lesson: int | None
    practice_data: bool
    lessons: list[LessonResult]
    # At the lesson that the learner is working on, if its last check failed.
    setback: Setback | None = None

    @property
    def tag(self) -> str:
        return tag_of(self.learner_id or self.lab_id)

    @property
    def stopped_at(self) -> tuple[int, str] | None:
        """The lesson and the check. An earlier release kept a setback only in a live class."""
        if self.setback and self.learner_id:
            return self.setback.lesson, self.setback.check
        lesson = self.result(self.current_lesson or 1)
        is_stopped = lesson.stopped_by and lesson.standing == "started"
        return (lesson.number, lesson.stopped_by[-1]) if is_stopped else None

    @property
    def passed(self) -> list[LessonResult]:
        return [lesson for lesson in self.lessons if lesson.standing == "passed"]

    @property
    def solutions_seen(self) -> list[str]:
        return [str(lesson.number) for lesson in self.lessons if lesson.saw_solution]

    @property
    def predictions(self) -> list[Reply]:
        """Those that were made in time, and that a run has answered."""
        replies = [reply for lesson in self.lessons for reply in lesson.replies.values()]
        return [reply for reply in replies if reply.result in ("right", "wrong")]

    @property
    def predicted_right(self) -> int:
        return sum(reply.result == "right" for reply in self.predictions)

    @property
    def prediction_score(self) -> str:
        return f"{self.predicted_right} of {len(self.predictions)}" if self.predictions else "-"

    def result(self, number: int) -> LessonResult:
        blank = LessonResult(number=number, title="")
        return next((lesson for lesson in self.lessons if lesson.number == number), blank)


@dataclass(frozen=True)
class MadeHandIn:
    record: HandIn
    contents: bytes
    sources: list[Path]
    left_out: list[Path]

    @property
    def file_name(self) -> str:
        """No other learner's has it, whatever their name, so all can be put in one folder."""
        return f"{file_stem(self.record.name)}-{self.record.tag}-hand-in.zip"


def make_hand_in(tutor: Tutor, name: str) -> MadeHandIn:
    name = checked_name(name)
    taken, left = work_of(tutor)
    sources = sources_of(tutor, taken)
    identify(tutor, name)
    record = record_of(tutor, name)
    return MadeHandIn(record, packed(record, sources), taken, left)


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    has_controls = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if has_controls or not 0 < len(name) <= LONGEST_NAME:
        message = f"Give your name, in at most {LONGEST_NAME} printable characters."
        raise DltlabError("INVALID_FLAGS", message)
    return name


def file_stem(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower())[:40].strip("-") or "learner"


def identify(tutor: Tutor, name: str) -> Identity:
    """For when a learner gives their name."""
    with tutor.progress.editing() as progress:
        return IdentityFile(tutor.lab).claim(name, progress.full_resets)


def record_of(tutor: Tutor, name: str) -> HandIn:
    identities, redactor = IdentityFile(tutor.lab), Secrets(tutor.lab).redactor()
    with tutor.progress.editing() as progress:  # so that a higher serial has the later progress
        identity = identities.read() or identities.claim(name, progress.full_resets)
        serial = identities.take_serial(identity)
    current = (each.number for each in tutor.course.lessons if each.key == progress.current)
    record = HandIn(
        name=name,
        lab_id=progress.lab_id,
        learner_id=identity.id,
        serial=serial,
        continues=identity.continues,
        time=datetime.now(UTC),
        course=tutor.course.about.title,
        current_lesson=next(current, None),
        practice_data=tutor.data.is_practice,
        lessons=[
            LessonResult(
                number=each.number,
                title=each.title,
                questions={q.name: " ".join(q.ask.split()) for q in questions_of(each)},
                **fields_of(progress.of(each), without="setback"),
            )
            for each in tutor.course.lessons
        ],
        setback=_setback_of(progress),
    )
    for reply in (reply for each in record.lessons for reply in each.replies.values()):
        if reply.answer and reply.answer != reply.outcome:  # which may be a slip of the clipboard
            reply.answer = redactor.text(reply.answer)
    return record


def _setback_of(progress: Progress) -> Setback | None:
    """Whoever has moved on from a lesson is not stuck in it."""
    keys = (progress.last_checked, progress.current)
    setbacks = (progress.lessons[key].setback for key in keys if key in progress.lessons)
    return next(filter(None, setbacks), None)


def sources_of(tutor: Tutor, files: list[Path]) -> dict[str, bytes]:
    """By their places in the lab, with secrets hidden."""
    redactor = Secrets(tutor.lab).redactor()
    if sum(file.stat().st_size for file in files) > LARGEST_HAND_IN_BYTES:
        raise _too_large(tutor, files)
    sources = {
        tutor.lab.portable(source): _PASTED_KEY.sub(
            r"\1[REDACTED]", redactor.text(read_text(source))
        ).encode()
        for source in files
    }
    if sum(map(len, sources.values())) > LARGEST_HAND_IN_BYTES:  # UTF-8 may take more room
        raise _too_large(tutor, files)
    return sources


def _too_large(tutor: Tutor, files: list[Path]) -> DltlabError:
    largest = tutor.lab.portable(max(files, key=lambda file: file.stat().st_size))
    message = f"Your sources are over {LARGEST_HAND_IN_BYTES // 2**20} MB, the limit of a hand-in."
    return DltlabError("FILE_TOO_LARGE", message, f"Move {largest} out of the lesson's folder.")


def packed(record: HandIn, sources: Mapping[str, bytes], comment: bytes = b"") -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = comment
        archive.writestr(_RECORD, to_json(record, indent=2))
        for source, text in sources.items():
            archive.writestr(_SOURCES + source, text)
    return stream.getvalue()


def work_of(tutor: Tutor) -> tuple[list[Path], list[Path]]:
    """The source in the lessons' folders, and what it takes from the rest of the lab."""
    root, workbench = tutor.lab.root, tutor.workbench
    found: set[Path] = set()
    for lesson in tutor.course.lessons:
        layout = workbench.layout(lesson)
        own = [file for file in files_under(layout.folder) if file.suffix.lower() in _SUFFIXES]
        found |= set(_with_imports(own, layout.libraries.import_root, root))
        found |= set(layout.in_use)
        found |= set(filter(Path.is_file, workbench.places(lesson, lesson.files)))
        with suppress(DltlabError, OSError):  # work that does not run is handed in too
            if pipeline := workbench.pipeline(lesson):
                found |= {f for f in pipeline.imports().files if f.is_relative_to(root)}
    wanted = sorted(found)
    taken = [file for file in wanted if file.resolve() == file and file.is_relative_to(root)]
    outside = [file for file in wanted if not file.is_relative_to(root)]
    return taken, [*left_out(root, taken), *outside]


def _with_imports(files: list[Path], import_root: Path, lab_root: Path) -> list[Path]:
    """The lab's own folder is on the path only if an import cannot do without it."""
    graph = follow_imports(files, [import_root], as_notebooks=True)
    missing = {each.top for each in graph.external if not is_installed(each.top)}
    if any(Finder().top_level(name, [lab_root]) for name in missing):
        graph = follow_imports(files, [import_root, lab_root], as_notebooks=True)
    return graph.files


def read_hand_in(file: Path) -> HandIn:
    """Unpacks nothing: it reads one member, in memory, up to the limit."""
    with _explaining_faults():
        if not file.is_file():
            raise DltlabError("INVALID_HAND_IN", "is not a file")
        if file.stat().st_size > LARGEST_HAND_IN_BYTES:
            raise DltlabError("INVALID_HAND_IN", f"is over {LARGEST_HAND_IN_BYTES // 2**20} MB")
        with zipfile.ZipFile(file) as archive:
            return from_json(_member(archive, _RECORD, LARGEST_HAND_IN_BYTES), HandIn)


def unpacked(data: bytes) -> tuple[HandIn, dict[str, bytes]]:
    """All of a hand-in that came over the network, in memory, and safe to unzip later."""
    with _explaining_faults(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        record = from_json(_member(archive, _RECORD, _LARGEST_LIVE_RECORD_BYTES), HandIn)
        names = [name for name in archive.namelist() if name != _RECORD]
        if len(names) > _MOST_LIVE_SOURCES:
            raise DltlabError("INVALID_HAND_IN", f"has over {_MOST_LIVE_SOURCES:,} files")
        sources, room = {}, LARGEST_HAND_IN_BYTES
        for name in names:
            if not name.startswith(_SOURCES) or {"", ".."} & set(re.split(r"[/\\]", name)):
                raise DltlabError("INVALID_HAND_IN", "has a file outside its sources")
            text = sources[name.removeprefix(_SOURCES)] = _member(archive, name, room)
            room -= len(text)
        return record, sources


def _member(archive: zipfile.ZipFile, name: str, most_bytes: int) -> bytes:
    data = read_member(archive, archive.getinfo(name), most_bytes + 1)
    if len(data) > most_bytes:
        raise DltlabError("INVALID_HAND_IN", "is too large when unpacked")
    return data


@contextmanager
def _explaining_faults() -> Iterator[None]:
    try:
        yield
        return
    except msgspec.DecodeError as error:
        reason = f"has a record that is not valid: {error}"
    except (KeyError, NotImplementedError):
        reason = "was not made by `dltlab submit`"
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError, EOFError, ValueError):
        reason = "is not a whole ZIP file"
    raise DltlabError("INVALID_HAND_IN", reason)
