"""How each lesson's last check went, and what it was made from. It keeps no rows."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.course.course import Lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.lab.stamps import Listing, Stamp, Versions
from dltlab.project.pipeline_files import files_of_tests
from dltlab.records import from_json, to_json


class CheckStatus(Struct, frozen=True):
    name: str
    status: Literal["passed", "failed", "skipped"]


class LastCheck(Struct, frozen=True):
    attempt: int
    # In seconds since the epoch.
    began: float
    checks: list[CheckStatus]
    stamp: Stamp

    @property
    def failure(self) -> CheckStatus | None:
        return next((check for check in self.checks if check.status == "failed"), None)


def last_check_file(lab: Lab, lesson: Lesson) -> Path:
    return lab.store / "checks" / f"{lesson.key}.json"


def save_last_check(lab: Lab, lesson: Lesson, check: LastCheck) -> None:
    replace_file(last_check_file(lab, lesson), to_json(check))


def last_check(tutor: Tutor, lesson: Lesson) -> LastCheck | None:
    """None if the lesson's progress has gone on, or back, without it."""
    attempts = tutor.progress.read().of(lesson).attempts
    with suppress(FileNotFoundError, msgspec.DecodeError):
        check = from_json(last_check_file(tutor.lab, lesson).read_bytes(), LastCheck)
        return check if 0 < attempts <= check.attempt else None
    return None


def files_checked(tutor: Tutor, lesson: Lesson) -> set[Path]:
    """Besides those of its pipeline."""
    workbench, files = tutor.workbench, set()
    with suppress(DltlabError, OSError):  # the check says what is wrong
        if lesson.files:
            files.add(workbench.settings_file(lesson))
            files.update(workbench.places(lesson, lesson.files))
        if lesson.plan.fault:
            files |= files_of_tests([workbench.folder(lesson)], workbench.pipeline(lesson))
    return files


def stamp_of_surroundings(tutor: Tutor, lesson: Lesson) -> Stamp:
    """What checks look at besides source and tables. A lesson's own sinks may write there."""
    data = [tutor.catalog.volume_folder(lesson.volume)]
    data += [tutor.lab.root / "export"] if lesson.plan.exports else []
    listings = [Listing.SCHEMAS] if lesson.plan.solution_sql else []
    listings += [Listing.SECRETS, Listing.EVENTS] if lesson.plan.hub else []
    return Versions(tutor.lab).stamp(data=data, listings=listings)
