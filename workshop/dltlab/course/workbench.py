"""A learner's files for each lesson. One that the learner has written is never lost."""

import json
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.course.backups import Backup, Backups, inside_lab
from dltlab.course.course import SETTINGS_FILE, Course, Lesson
from dltlab.errors import DltlabError
from dltlab.pipeline.settings import Pipeline
from dltlab.pipeline.sources.settings_file import from_fields, read_settings_json


class Workbench:
    def __init__(self, lab: Lab, course: Course) -> None:
        self._lab, self._course = lab, course

    def folder(self, lesson: Lesson) -> Path:
        return self._lab.root / lesson.plan.folder

    def settings_file(self, lesson: Lesson) -> Path:
        return self.folder(lesson) / SETTINGS_FILE

    def files_to_edit(self, lesson: Lesson) -> list[Path]:
        files = [self.folder(lesson) / name for name in lesson.solution]
        return files + ([self.settings_file(lesson)] if lesson.plan.listed_by == "learner" else [])

    def own_files(self, lesson: Lesson) -> list[Path]:
        """All that a reset or a solution of this lesson may change."""
        files = [self.folder(lesson) / name for name in lesson.starter | lesson.solution]
        return files + ([self.settings_file(lesson)] if lesson.plan.listed_by else [])

    def is_untouched(self, lesson: Lesson) -> bool:
        return all(
            not (self.folder(lesson) / name).exists() or self.holds(lesson, {name: text})
            for name, text in lesson.starter.items()
            if name in lesson.solution
        )

    def holds(self, lesson: Lesson, files: Mapping[str, str]) -> bool:
        paths = {self.folder(lesson) / name: text for name, text in files.items()}
        return all(
            path.is_file() and path.read_bytes() == text.encode() for path, text in paths.items()
        )

    def place_missing(self, lesson: Lesson) -> None:
        folder = self.folder(lesson)
        missing = {
            name: text for name, text in lesson.starter.items() if not (folder / name).exists()
        }
        self.write(lesson, missing)
        if missing and lesson.plan.listed_by == "tutor":
            self.set_listed(lesson, True)

    def place_solution(self, lesson: Lesson, solution: Mapping[str, str]) -> Backup | None:
        """Returns the backup of what the learner had written, if anything."""
        is_own_work = not (self.is_untouched(lesson) or self.holds(lesson, solution))
        reason = f"the solution of lesson {lesson.number}"
        backup = Backups(self._lab).make(reason, self.own_files(lesson)) if is_own_work else None
        self.write(lesson, solution)
        if lesson.plan.listed_by:
            self.set_listed(lesson, True)
        return backup

    def write(self, lesson: Lesson, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            replace_file(inside_lab(self._lab, self.folder(lesson) / name), text)

    def set_listed(self, lesson: Lesson, is_listed: bool) -> None:
        """Adds the lesson's files to the settings' `libraries`, or takes them out."""
        file = self.settings_file(lesson)
        try:
            fields = read_settings_json(file)
            before = list(fields["libraries"])
            names = [
                Path(path).name
                for entry in before
                for kind in entry.values()
                for path in kind.values()
            ]
        except (DltlabError, OSError, LookupError, TypeError, AttributeError):
            return  # the next run says what is wrong with them, and on which line
        if any("glob" in entry for entry in before):
            return
        if is_listed:
            after = before + [{"file": {"path": n}} for n in lesson.solution if n not in names]
        else:
            after = [
                entry for entry, n in zip(before, names, strict=False) if n not in lesson.solution
            ]
        if after != before:
            self.write(lesson, {SETTINGS_FILE: _settings_text(fields | {"libraries": after})})

    def pipeline(self, lesson: Lesson) -> Pipeline | None:
        """Without the files of later lessons, so that work on those cannot fail this one."""
        chain = [*self._course.foundations(lesson), lesson]
        if not any(SETTINGS_FILE in each.starter for each in chain):
            return None
        file = self.settings_file(lesson)
        pipeline = from_fields(read_settings_json(file), file)
        later = {name for each in self._course.built_upon(lesson) for name in each.starter}
        sources = tuple(source for source in pipeline.sources if source.name not in later)
        return replace(pipeline, sources=sources)


def _settings_text(fields: Mapping[str, object]) -> str:
    """With a line for each library, as a person would write it."""
    lines = []
    for key, value in fields.items():
        text = json.dumps(value, ensure_ascii=False)
        if key == "libraries" and isinstance(value, list) and value:
            entries = ",\n".join(f"    {json.dumps(entry, ensure_ascii=False)}" for entry in value)
            text = f"[\n{entries}\n  ]"
        lines.append(f"  {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(lines) + "\n}\n"
