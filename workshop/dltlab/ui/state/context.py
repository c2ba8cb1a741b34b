"""What the page is open on: a lab, with either its course or a named pipeline."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace
from dltlab.course.course import Course, Lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError, did_you_mean
from dltlab.operations.downloads import or_practice, real_names
from dltlab.operations.subjects import lesson_still_open
from dltlab.project.discovery import Choices, find_pipeline
from dltlab.project.settings import Pipeline
from dltlab.web import Progress

Say = Callable[[str], None]


def _ignore(_: str) -> None:
    pass


@dataclass(frozen=True)
class PageContext:
    lab: Lab
    # None in a workbench, which has `sources` instead.
    course: Course | None
    sources: Sequence[Path] = ()
    choices: Choices = field(default_factory=Choices)
    mounts: Mapping[str, Path] = field(default_factory=dict)
    # In the copy that serves one request: the number of the lesson that its tab showed.
    named_lesson: int | None = None

    @property
    def id(self) -> str:
        """The same at each start, so that a browser finds what it kept."""
        return hashlib.sha256(repr((self.lab.root, *self.sources)).encode()).hexdigest()[:12]

    def tutor(self, tell: Say = _ignore, on_wait: Say = _ignore) -> Tutor:
        if self.course is None:
            hint = "For the lessons, run `dltlab ui` without a source."
            raise DltlabError("NO_LESSON", "This page is a pipeline's workbench.", hint)

        return Tutor(
            self.lab,
            self.course,
            lambda: or_practice(lambda: real_names(None, download_progress(on_wait)), tell),
            tell,
            on_wait,
        )

    def lesson(self) -> Lesson:
        """The open one. A request that named another is refused."""
        tutor, number = self.tutor(), self.named_lesson
        return tutor.lesson() if number is None else lesson_still_open(tutor, number)

    def pipeline(self, tell: Say = _ignore) -> Pipeline | None:
        """As the files have it now. Looking changes nothing in the lab."""
        if self.course is None:
            return find_pipeline(self.sources, self.choices, tell)
        tutor = self.tutor()
        pipeline = tutor.workbench.pipeline(tutor.lesson(self.named_lesson), self.choices)
        return pipeline and self.choices.applied_to(pipeline)

    def readable_pipeline(self) -> Pipeline | None:
        with suppress(DltlabError, OSError):  # a run says what is wrong with it
            return self.pipeline()
        return None

    def namespace(self) -> Namespace | None:
        """Where a short name is looked for first."""
        pipeline = self.readable_pipeline()
        return pipeline.namespace if pipeline else None


def existing_sources(named: Sequence[Path] | None) -> tuple[Path, ...]:
    for source in named or ():
        if not source.exists():
            hint = did_you_mean(source.name, [entry.name for entry in source.parent.glob("*")])
            raise DltlabError("SOURCE_NOT_FOUND", f"There is no file {source}.", hint)
    return tuple(source.resolve() for source in named or ())


def download_progress(on_wait: Say) -> Progress:
    on_wait("Downloading the baby names")
    return lambda done, _: on_wait(f"Downloading the baby names: {done / 2**20:.1f} MB")
