"""Opens lessons, gives hints and solutions, and supplies each lesson's data.

`status` and `hint` load this module, so what only other commands need is imported on use.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dltlab.atomic import replace_file
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.statements import CatalogStatements
from dltlab.catalog.tables import Catalog, Table
from dltlab.course.backups import Backup, Backups
from dltlab.course.course import BUNDLE_FILE, SETTINGS_FILE, Course, Lesson
from dltlab.course.course_files import RUN_STEP, SOLUTION, Answer, Batch, HubEvents
from dltlab.course.editor_files import equip_editor
from dltlab.course.lesson_data import DownloadRecord, LessonData
from dltlab.course.lesson_folder import settings_in
from dltlab.course.progress import ProgressFile
from dltlab.course.workbench import Workbench
from dltlab.errors import DltlabError
from dltlab.sql.cursor import split_statements
from dltlab.text import read_text

if TYPE_CHECKING:
    from dltlab.course.download import Download


@dataclass
class Tutor:
    lab: Lab
    course: Course
    # Asked for the baby names when a lesson needs them and the lab has none.
    obtain_download: Callable[[], "Download"]
    tell: Callable[[str], None]
    on_wait: Callable[[str], None]

    def __post_init__(self) -> None:
        self.catalog = Catalog(self.lab)
        self.data = LessonData(self.lab, self.course)
        self.workbench = Workbench(self.lab, self.course)
        self.progress = ProgressFile(self.lab)

    def lesson(self, number: int | None = None) -> Lesson:
        """Without a number, the lesson last opened."""
        if number is not None:
            return self.course.lesson(number)
        current = self.progress.read().current
        lessons = self.course.lessons
        return next((lesson for lesson in lessons if lesson.key == current), lessons[0])

    def open(self, lesson: Lesson) -> None:
        self.prepare(lesson)
        equip_editor(self.lab)
        with self.progress.editing() as progress:
            progress.current, progress.last_checked = lesson.key, None

    def prepare(self, lesson: Lesson) -> None:
        """Puts in place whatever the lesson starts from and the lab lacks."""
        for earlier in self.course.foundations(lesson):
            self._fill_in(earlier)
        if not self._is_out_of_sight(lesson):
            self.workbench.place_missing(lesson)
        if lesson.plan.solution_sql is None:
            self._supply_data(lesson)
        elif lesson.volume in self.catalog.volumes():
            self.data.place_first_batches(lesson)
        with self.progress.editing() as progress:
            if progress.of(lesson).standing == "not started":
                progress.of(lesson).standing = "started"

    def next_hint(self, lesson: Lesson, shown: int | None = None) -> int:
        """How many of the lesson's hints the learner now has. `shown` is how many they saw."""
        with self.progress.editing() as progress:
            record = progress.of(lesson)
            if shown not in (None, record.hints):
                raise DltlabError(
                    "HINT_CHANGED",
                    f"The hints of lesson {lesson.number} have changed since you last saw them, "
                    "so no further one was taken.",
                    "Read those that are there. For the next one, run `dltlab hint`.",
                )
            record.hints = min(record.hints + 1, len(lesson.plan.hints))
            return record.hints

    def note_solution_seen(self, lesson: Lesson) -> None:
        with self.progress.editing() as progress:
            progress.of(lesson).saw_solution |= progress.of(lesson).standing != "passed"

    def solve(self, lesson: Lesson, answer: Answer = SOLUTION) -> Backup | None:
        """Does all that the lesson asks, with the model solution or a variation on it."""
        files, sql = lesson.solved(answer)
        self.workbench.place_missing(lesson)
        statements = CatalogStatements(self.catalog, Namespace())
        for statement in split_statements(sql):
            statements.run(statement)
        if lesson.volume in self.catalog.volumes():
            self._supply_data(lesson)
        backup = self.workbench.place_solution(lesson, files)
        if lesson.plan.hub:
            self._fill_hub(lesson.plan.hub, self.catalog.volume_folder(lesson.volume))
        if steps := lesson.steps(answer):
            self._perform(lesson, steps)
        self.export_if_asked(lesson)
        return backup

    def export_if_asked(self, lesson: Lesson) -> None:
        if lesson.plan.exports and (pipeline := self.workbench.pipeline(lesson)):
            from dltlab.course import exporting

            exporting.export(self.lab, pipeline, exporting.default_folder(self.lab, pipeline))

    def land(self, lesson: Lesson, file: str | None = None) -> tuple[Batch, Path]:
        """Lands the next batch. `file` names the one that the learner took to be next."""
        waiting = [batch for batch in self.data.waiting(lesson) if not batch.at_start]
        if not waiting:
            has_any = any(not batch.at_start for batch in lesson.plan.batch)
            raise DltlabError(
                "NOTHING_TO_LAND",
                f"Lesson {lesson.number} has no {'more ' if has_any else ''}data to land.",
                "Go on with `dltlab check`.",
            )
        if file not in (None, waiting[0].file):
            raise DltlabError(
                "BATCH_CHANGED",
                f"The next batch is now {waiting[0].file}, not {file}, so nothing was landed.",
                "To land it, run `dltlab land`.",
            )
        return waiting[0], self.data.place(lesson, waiting[0])

    def install(self, download: "Download") -> DownloadRecord:
        """Makes this the lab's data. Files cut from an earlier download are cut again."""
        with self.lab.exclusive("a download", self.on_wait):
            previous, record = self.data.download(), self.data.keep(download)
            lessons = [lesson for lesson in self.course.lessons if lesson.plan.uses_download]
            cut = {
                self.data.path(each, b): b for each in lessons for b in each.plan.batch if b.query
            }
            stale = {
                file: contents
                for file, batch in cut.items()
                if file.exists()
                and (contents := self.data.contents(batch, record)) != file.read_bytes()
            }
            if stale:
                self._retire(list(stale), self.tables_of(lessons), previous)
            for file, contents in stale.items():
                replace_file(file, contents)
            self.data.adopt(record)
        return record

    def tables_of(self, lessons: list[Lesson]) -> list[Table]:
        """The tables and sinks that these lessons' pipelines maintain."""
        folders = {self.workbench.folder(lesson) for lesson in lessons}
        files = {
            self.lab.portable(file)
            for folder in folders
            for file in (settings_in(folder), folder / SETTINGS_FILE, folder / BUNDLE_FILE)
        }
        return [t for t in self.catalog.entries() if t.owner and t.owner.settings_file in files]

    def probe_folder(self, lesson: Lesson) -> Path:
        return self.lab.store / "probes" / lesson.key

    def _retire(self, files: list[Path], tables: list[Table], of: DownloadRecord | None) -> None:
        """Tables and counts from other data must not pass for those of the new."""
        from dltlab.course.leftovers import leftovers_of

        leftovers = leftovers_of(self.catalog, tables)
        names = [table.name for table in leftovers.tables]
        backup = Backups(self.lab).make("a new download", files + leftovers.paths, names)
        leftovers.remove(self.catalog)
        replaced = "practice data" if of and of.is_practice else "earlier data"
        rebuild = " Its tables were removed, and `dltlab run` builds them anew." if tables else ""
        self.tell(f"This replaces the {replaced}.{rebuild} There is a backup in {backup.folder}")

    def _perform(self, lesson: Lesson, steps: list[str]) -> None:
        """From no tables, whatever the learner has done to them. A failed step ends it."""
        from dltlab.course.leftovers import leftovers_of
        from dltlab.runner.runner import Runner

        leftovers = leftovers_of(self.catalog, self.tables_of([lesson]))
        if names := [table.name for table in leftovers.tables]:
            reason = f"the steps of solution {lesson.number}"
            backup = Backups(self.lab).make(reason, leftovers.paths, names)
            leftovers.remove(self.catalog)
            self.tell(f"The lesson's tables are built anew. There is a backup in {backup.folder}")
        runner = Runner(self.lab, on_wait=self.on_wait)
        try:
            pipeline = self.workbench.pipeline(lesson)
            for step in steps:
                if step != RUN_STEP:
                    runner.sql(step)
                elif pipeline and (problem := runner.update(pipeline).problem):
                    raise DltlabError.of(problem)
        except DltlabError as error:
            if error.problem.blame == "setup":
                raise
            self.tell(f"A step of the solution failed: {error.problem.message}")

    def _supply_data(self, lesson: Lesson) -> None:
        needs_download = any(batch.query for batch in self.data.waiting(lesson))
        if needs_download and self.data.download() is None:
            self.install(self.obtain_download())
        self.data.place_first_batches(lesson)

    def _fill_hub(self, wanted: HubEvents, volume: Path) -> None:
        from dltlab.hub.client import Hub, topic_of
        from dltlab.hub.event_files import events_in

        hub, secrets = Hub(self.lab), Secrets(self.lab)
        if wanted.secret and wanted.secret[1] not in secrets.scopes().get(wanted.secret[0], {}):
            secrets.put(*wanted.secret, hub.connection_string(wanted.namespace))
        topic = topic_of(wanted.namespace, wanted.topic)
        sent, unsent = Counter(hub.read(topic, self.on_wait)), []
        for file in sorted(volume.glob(wanted.file)):
            for event in events_in(read_text(file).split("\n"), str(file)):
                sent[event] -= 1
                unsent += [event] if sent[event] < 0 else []
        if unsent:
            hub.send(topic, unsent, self.on_wait)

    def _is_out_of_sight(self, lesson: Lesson) -> bool:
        """Passed, and rewritten past recognition in files of the learner's own."""
        layout = self.workbench.layout(lesson)
        lost = [layout.usual_place(name) for name in lesson.solution if not layout.homes[name]]
        is_passed = self.progress.read().of(lesson).standing == "passed"
        is_unlisted = bool(lost) and set(lost).isdisjoint(layout.libraries.files())
        return is_passed and is_unlisted and layout.uses_unknown_files()

    def _fill_in(self, lesson: Lesson) -> None:
        if self._is_out_of_sight(lesson):
            return
        if lesson.plan.solution_sql:
            lacks_data = any(batch.at_start for batch in self.data.waiting(lesson))
            is_missing = lacks_data or lesson.volume not in self.catalog.volumes()
        else:
            is_missing = self.workbench.is_untouched(lesson)
        if not is_missing:
            self.workbench.place_missing(lesson)
            if any(batch.at_start for batch in self.data.waiting(lesson)):
                self._supply_data(lesson)
            if lesson.plan.listed_by == "tutor":
                self.workbench.list_files(lesson)
            return
        self.solve(lesson)
        with self.progress.editing() as progress:
            if progress.of(lesson).standing != "passed":
                progress.of(lesson).standing = "given"
            progress.of(lesson).setback = None
        self.tell(
            f"Lesson {lesson.number} was not done, so its solution is filled in. "
            f"To do it yourself, run `dltlab reset {lesson.number}`."
        )
