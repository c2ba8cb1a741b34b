"""A learner's files for each lesson. One that the learner has written is never lost."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.course.backups import Backup, Backups, inside_lab, remove
from dltlab.course.course import BUNDLE_FILE, SETTINGS_FILE, Course, Lesson
from dltlab.course.lesson_folder import Layout, settings_in
from dltlab.course.libraries import Libraries
from dltlab.course.progress import ProgressFile
from dltlab.errors import DltlabError, Location, quoted
from dltlab.project.discovery import Choices, find_pipeline
from dltlab.project.settings import Pipeline
from dltlab.project.settings_file import from_fields, read_settings_json
from dltlab.project.source.declared_names import without
from dltlab.project.source.folders import files_under
from dltlab.text import read_text


@dataclass
class Rewrite:
    """Changes to one folder, worked out before any is made."""

    settings_file: Path
    # None removes the file.
    texts: dict[Path, str | None] = field(default_factory=dict)
    listed: list[Path] = field(default_factory=list)
    unlisted: list[Path] = field(default_factory=list)

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys([*self.texts, self.settings_file]))


class Workbench:
    def __init__(self, lab: Lab, course: Course) -> None:
        self._lab, self._course = lab, course

    def folder(self, lesson: Lesson) -> Path:
        return self._lab.root / lesson.plan.folder

    def settings_file(self, lesson: Lesson) -> Path:
        return settings_in(self.folder(lesson))

    def layout(self, lesson: Lesson) -> Layout:
        progress = ProgressFile(self._lab).read()
        lessons = self._course.sharing_folder(lesson)
        begun = [each for each in lessons if progress.of(each).standing != "not started"]
        return Layout(self.folder(lesson), lessons, begun)

    def places(self, lesson: Lesson, names: Iterable[str]) -> list[Path]:
        """Where these files of the lesson are now, or would be put."""
        layout = self.layout(lesson)
        files = (f for name in names for f in layout.homes.get(name) or [layout.new_place(name)])
        return list(dict.fromkeys(files))

    def files_to_edit(self, lesson: Lesson) -> list[Path]:
        files = self.places(lesson, lesson.solution)
        return files + ([self.settings_file(lesson)] if lesson.plan.listed_by == "learner" else [])

    def files_in_reach(self, lesson: Lesson) -> list[Path]:
        """All in the lesson's folder, and what its pipeline takes from elsewhere."""
        files = {*files_under(self.folder(lesson)), *self.layout(lesson).in_use}
        with suppress(DltlabError, OSError):  # a run says what is wrong
            if pipeline := self.pipeline(lesson):
                imports = pipeline.imports()
                files |= {*imports.files, *imports.opened}
        return sorted(files)

    def is_untouched(self, lesson: Lesson) -> bool:
        homes = self.layout(lesson).homes
        return all(
            _holds(file, lesson.starter.get(name))
            for name in lesson.solution
            for file in homes[name]
        )

    def holds(self, lesson: Lesson, files: Mapping[str, str]) -> bool:
        return all(
            _holds(file, text)
            for name, text in files.items()
            for file in self.places(lesson, [name])
        )

    def place_missing(self, lesson: Lesson) -> None:
        layout = self.layout(lesson)
        missing = [name for name in lesson.starter if not layout.homes[name]]
        if SETTINGS_FILE in missing:
            self._write(layout.settings_file, lesson.starter[SETTINGS_FILE])
            self._list_as_named(layout)
            layout = self.layout(lesson)
        for name in missing:
            if name != SETTINGS_FILE:
                place = layout.new_place(name, set(files_under(layout.folder)))
                self._write(place, lesson.starter[name])
        if missing and lesson.plan.listed_by == "tutor":
            self.list_files(lesson)

    def place_solution(self, lesson: Lesson, solution: Mapping[str, str]) -> Backup | None:
        """Returns the backup of what the learner had written, if anything."""
        with self._lab.editing_lock():
            rewrite = self.rewrite(
                lesson, solution, solution, is_listed=bool(lesson.plan.listed_by)
            )
            is_own_work = not (self.is_untouched(lesson) or self.holds(lesson, solution))
            reason = f"the solution of lesson {lesson.number}"
            backup = Backups(self._lab).make(reason, rewrite.files) if is_own_work else None
            self.apply(rewrite)
        return backup

    def rewrite(
        self, lesson: Lesson, names: Collection[str], texts: Mapping[str, str], *, is_listed: bool
    ) -> Rewrite:
        """Takes away the work on `names`, and puts `texts` in the learner's places for them."""
        layout = self.layout(lesson)
        rewrite = Rewrite(layout.settings_file)
        homes = dict.fromkeys(file for name in names for file in layout.homes[name])
        shared = [file for file in homes if layout.names_in(file) - set(names)]
        own = [f for f in homes if f not in shared and f.is_relative_to(self._lab.root)]
        rewrite.texts = {file: _cut(layout, file, names) for file in shared} | dict.fromkeys(own)
        renews_settings = SETTINGS_FILE in names or BUNDLE_FILE in names
        occupied = {file for file in files_under(layout.folder) if layout.names_in(file)} - {*own}
        for name, text in texts.items():
            usual = layout.usual_place(name)
            kept = [
                file
                for file in layout.homes[name]
                if file in own and file not in occupied and file.suffix == usual.suffix
            ]
            if usual in kept or (renews_settings and usual not in occupied):
                place = usual
            else:
                place = kept[0] if kept else layout.new_place(name, occupied)
            occupied.add(place)
            rewrite.texts[place] = text
            was_used = any(file in layout.in_use for file in layout.homes[name])
            is_new = place not in layout.homes[name]
            if (was_used and is_new) or (is_listed and not was_used and name in lesson.solution):
                rewrite.listed += [place] if name != SETTINGS_FILE else []
        gone = [f for f in homes if f not in shared and rewrite.texts.get(f) is None]
        missing = [layout.usual_place(name) for name in names]
        rewrite.unlisted = gone + [f for f in missing if not (f.exists() or f in rewrite.texts)]
        if renews_settings:  # other lessons' files stay part of the pipeline
            others = {n: fs for n, fs in layout.homes.items() if n not in names}
            listed = layout.libraries.files()
            rewrite.listed += [f for fs in others.values() for f in fs if f.resolve() in listed]
        for file in rewrite.files:
            inside_lab(self._lab, file)
        return rewrite

    def apply(self, rewrite: Rewrite) -> None:
        for file, text in rewrite.texts.items():
            if text is not None:
                self._write(file, text)
        self._relist(rewrite.settings_file, rewrite.listed, rewrite.unlisted)
        for file in [file for file, text in rewrite.texts.items() if text is None]:
            remove(file)

    def list_files(self, lesson: Lesson) -> None:
        """Adds the lesson's files to the settings' `libraries`, unless the pipeline has them."""
        layout = self.layout(lesson)
        files = [file for name in lesson.solution for file in layout.homes[name]]
        unused = [f for f in files if f not in layout.in_use and f != layout.settings_file]
        usual = [layout.usual_place(name) for name in lesson.solution]
        renamed = [file for file in usual if not file.exists()] if unused else []
        self._relist(layout.settings_file, unused, renamed)

    def pipeline(self, lesson: Lesson, choices: Choices | None = None) -> Pipeline | None:
        """Without the files of later lessons, so that work on those cannot fail this one."""
        chain = [*self._course.foundations(lesson), lesson]
        if not any(each.has_settings for each in chain):
            return None
        if any(BUNDLE_FILE in each.starter for each in chain):
            return find_pipeline([self.folder(lesson) / BUNDLE_FILE], choices or Choices())
        layout = self.layout(lesson)
        pipeline = from_fields(read_settings_json(layout.settings_file), layout.settings_file)
        later = {name for each in self._course.built_upon(lesson) for name in each.starter}
        later -= {name for each in chain for name in each.files}
        files = {file for name in later for file in layout.homes.get(name, [])}
        left = {file.resolve() for file in files if layout.names_in(file) <= later}
        return replace(pipeline, sources=tuple(s for s in pipeline.sources if s not in left))

    def _list_as_named(self, layout: Layout) -> None:
        """Has the starter's settings follow the files that the learner renamed."""
        listed = Libraries(layout.settings_file).files()
        for name, homes in layout.homes.items():
            usual = layout.usual_place(name)
            if homes and usual in listed and usual not in homes:
                self._relist(layout.settings_file, homes, [usual])

    def _relist(self, settings_file: Path, add: list[Path], drop: list[Path]) -> None:
        if text := Libraries(settings_file).changed(add, drop):
            self._write(settings_file, text)

    def _write(self, file: Path, text: str) -> None:
        replace_file(inside_lab(self._lab, file), text)


def _holds(file: Path, text: str | None) -> bool:
    if text is None or not file.is_file():
        return False
    return file.stat().st_size == len(text.encode()) and file.read_bytes() == text.encode()


def _cut(layout: Layout, file: Path, names: Collection[str]) -> str:
    """What is left of a file that also holds the work on other names."""
    going = {dataset for name in names for dataset in layout.datasets(name)}
    staying = {d for name in layout.names_in(file) - set(names) for d in layout.datasets(name)}
    rest = without(read_text(file), going, keeping=staying) if file.suffix == ".py" else None
    if rest is None:
        raise DltlabError(
            "LESSONS_SHARE_FILE",
            f"{file.name} also holds other work, from which this lesson's cannot be told apart. "
            "Nothing was changed.",
            f"Move {quoted(sorted(going))} to a file of its own, and run this again.",
            Location(str(file)),
        )
    return rest
