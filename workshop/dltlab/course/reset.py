"""Putting lessons back to their start, and undoing that."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dltlab.catalog.tables import Table, declared_name
from dltlab.course import exporting
from dltlab.course.backups import Backup, Backups, inside_lab, remove
from dltlab.course.course import SETTINGS_FILE, Lesson
from dltlab.course.last_check import last_check_file
from dltlab.course.leftovers import Leftovers, leftovers_of
from dltlab.course.tutor import Tutor
from dltlab.course.workbench import Rewrite
from dltlab.errors import DltlabError
from dltlab.project.settings import Pipeline


@dataclass(frozen=True)
class Reset:
    lessons: list[Lesson]
    name: str
    # One lesson gets its starter back. Otherwise the files go, as a new lab has none.
    removes_files: bool
    rewrites: list[Rewrite]
    data_files: list[Path]
    traces: Leftovers

    def keeps_predictions(self, tutor: Tutor) -> bool:
        """Those whose outcome was seen. Only a reset of everything makes the lab as new."""
        return not (self.removes_files and len(self.lessons) == len(tutor.course.lessons))


def reset_of_lesson(tutor: Tutor, lesson: Lesson) -> Reset:
    return _planned(tutor, [lesson], f"lesson {lesson.number}", removes_files=False)


def reset_of_all(tutor: Tutor) -> Reset:
    return _planned(tutor, list(tutor.course.lessons), "all lessons", removes_files=True)


def reset_to(tutor: Tutor, lesson: Lesson) -> Reset:
    """That lesson, those after it, and any that it builds on and that is not passed."""
    progress = tutor.progress.read()
    unsound = [f for f in tutor.course.foundations(lesson) if progress.of(f).standing != "passed"]
    lessons = [*unsound, *tutor.course.lessons[lesson.number - 1 :]]
    return _planned(tutor, lessons, f"the lab to lesson {lesson.number}", removes_files=True)


def _planned(tutor: Tutor, lessons: list[Lesson], name: str, *, removes_files: bool) -> Reset:
    rewrites = _removals(tutor, lessons) if removes_files else _starter_of(tutor, lessons[0])
    traces = _leftovers(tutor, lessons)
    outputs = set(traces.outputs)
    data = dict.fromkeys(file for each in lessons for file in _changed_data(tutor, each))
    data_files = [file for file in data if outputs.isdisjoint(file.parents)]
    data_files += [folder for each in lessons for folder in _export_of(tutor, each)]
    return Reset(lessons, name, removes_files, rewrites, data_files, traces)


def apply_reset(tutor: Tutor, reset: Reset) -> Backup:
    names = [table.name for table in reset.traces.tables]
    before = tutor.progress.read()
    records = {lesson.key: before.of(lesson) for lesson in reset.lessons}
    paths = [file for rewrite in reset.rewrites for file in rewrite.files]
    paths += [*reset.data_files, *reset.traces.paths]
    backup = Backups(tutor.lab).make(f"the reset of {reset.name}", paths, names, records)
    backup.manifest.current_lesson, backup.manifest.can_be_undone = before.current, True
    backup.manifest.full_resets = before.full_resets
    backup.save_manifest()

    reset.traces.remove(tutor.catalog)
    for path in reset.data_files:
        remove(path)
    for rewrite in reset.rewrites:
        tutor.workbench.apply(rewrite)
    if not reset.removes_files and SETTINGS_FILE in reset.lessons[0].starter:
        _list_later_files(tutor, reset.lessons[0])
    with tutor.progress.editing() as progress:
        progress.lessons = {key: old for key, old in progress.lessons.items() if key not in records}
        if reset.keeps_predictions(tutor):
            afresh = {key: record.after_reset() for key, record in records.items()}
            progress.lessons |= {key: record for key, record in afresh.items() if record.replies}
        else:
            progress.full_resets += 1
        progress.current = None if reset.removes_files else progress.current
    for lesson in reset.lessons:
        if lesson.volume in tutor.catalog.volumes():
            tutor.data.place_first_batches(lesson)
    return backup


def last_reset(tutor: Tutor) -> Backup:
    """The only one that can be undone: an earlier one's backup would not fit what came after."""
    if backup := Backups(tutor.lab).last_undoable():
        return backup
    raise DltlabError("NOTHING_TO_UNDO", "This lab has no reset to undo.")


def undo_reset(tutor: Tutor) -> tuple[Backup, Backup]:
    """Returns the backup that was restored, and one of the newer work that it replaced."""
    backups, backup = Backups(tutor.lab), last_reset(tutor)
    manifest, now = backup.manifest, tutor.progress.read()
    # A checkpoint made since would not fit the tables that come back.
    since = _leftovers(
        tutor, [each for each in tutor.course.lessons if each.key in manifest.progress]
    )
    newer = backups.make(
        f"undoing {manifest.reason}",
        [*(tutor.lab.root / path for path in manifest.paths), *since.paths],
        [*manifest.tables, *(table.name for table in since.tables)],
        {key: record for key, record in now.lessons.items() if key in manifest.progress},
    )
    since.remove(tutor.catalog)
    backups.restore(backup)
    with tutor.progress.editing() as progress:
        progress.lessons |= manifest.progress
        progress.current = progress.current or manifest.current_lesson
        if manifest.full_resets is not None:
            progress.full_resets = manifest.full_resets
    manifest.can_be_undone = False
    backup.save_manifest()
    return backup, newer


def _removals(tutor: Tutor, lessons: list[Lesson]) -> list[Rewrite]:
    rewrites = []
    for lesson in {each.plan.folder: each for each in lessons if each.files}.values():
        sharing = [each for each in tutor.course.sharing_folder(lesson) if each in lessons]
        names = dict.fromkeys(name for each in sharing for name in each.files)
        rewrite = tutor.workbench.rewrite(lesson, names, {}, is_listed=False)
        # The starter may lie unused beside the learner's copy of it.
        layout = tutor.workbench.layout(lesson)
        usual = map(layout.usual_place, names)
        unused = [file for file in usual if not layout.names_in(file)]
        rewrite.texts |= dict.fromkeys(unused)
        rewrite.unlisted += unused
        rewrites.append(rewrite)
    return rewrites


def _starter_of(tutor: Tutor, lesson: Lesson) -> list[Rewrite]:
    listed_by = lesson.plan.listed_by
    rewrite = tutor.workbench.rewrite(
        lesson, lesson.starter, lesson.starter, is_listed=listed_by == "tutor"
    )
    if listed_by == "learner":  # which is part of the exercise
        places = [file for file, text in rewrite.texts.items() if text in lesson.starter.values()]
        globbed = tutor.workbench.layout(lesson).libraries.globbed_folders()
        rewrite.listed = [file for file in rewrite.listed if file not in places]
        rewrite.unlisted += [file for file in places if set(globbed).isdisjoint(file.parents)]
    return [rewrite] if lesson.files else []


def _list_later_files(tutor: Tutor, lesson: Lesson) -> None:
    for later in tutor.course.built_upon(lesson):
        is_due = later.plan.listed_by == "tutor" or not tutor.workbench.is_untouched(later)
        if later.plan.listed_by and is_due:
            tutor.workbench.list_files(later)


def _changed_data(tutor: Tutor, lesson: Lesson) -> list[Path]:
    """What the lesson's volume holds beyond its first batches, as they were placed."""
    if not lesson.plan.batch:
        return []  # the volume is an earlier lesson's
    first = tutor.data.first_batches(lesson)
    files = sorted(tutor.catalog.volume_folder(lesson.volume).rglob("*"))
    return [
        inside_lab(tutor.lab, file)
        for file in files
        if file.is_file()
        and not (file in first and file.read_bytes() == tutor.data.contents(first[file]))
    ]


def _export_of(tutor: Tutor, lesson: Lesson) -> list[Path]:
    pipeline = _pipeline_of(tutor, lesson) if lesson.plan.exports else None
    folders = [exporting.default_folder(tutor.lab, pipeline)] if pipeline else []
    return [inside_lab(tutor.lab, folder) for folder in folders if folder.exists()]


def _pipeline_of(tutor: Tutor, lesson: Lesson) -> Pipeline | None:
    with suppress(DltlabError, OSError):  # broken settings are a reason to reset
        return tutor.workbench.pipeline(lesson)
    return None


def _leftovers(tutor: Tutor, lessons: list[Lesson]) -> Leftovers:
    tables = {table.name: table for each in lessons for table in _tables_of(tutor, each)}
    founders = [lesson for lesson in lessons if lesson.has_settings]
    ids = {pipeline.id for each in founders if (pipeline := _pipeline_of(tutor, each))}
    ids |= {table.owner.id for table in tutor.tables_of(founders) if table.owner}
    traces = leftovers_of(tutor.catalog, list(tables.values()), ids)
    traces.records += filter(Path.exists, map(tutor.probe_folder, lessons))
    traces.records += filter(Path.exists, (last_check_file(tutor.lab, each) for each in lessons))
    return traces


def _tables_of(tutor: Tutor, lesson: Lesson) -> list[Table]:
    """Those that the lesson's files define, and all that depend on them."""
    layout, tables = tutor.workbench.layout(lesson), tutor.tables_of([lesson])
    others = layout.homes.keys() - lesson.files
    own = {dataset for name in lesson.files for dataset in layout.datasets(name)}
    anothers = {dataset for name in others for dataset in layout.datasets(name)}
    files = {
        tutor.lab.portable(file)
        for name in lesson.files
        for file in [layout.usual_place(name), *layout.homes[name]]
    }
    # Made by `dltlab run FILE`, without the settings.
    tables += [
        table
        for table in tutor.catalog.entries()
        if table.owner and table.owner.settings_file is None and table.source_file in files
    ]
    doomed = {
        table.name
        for table in tables
        if not (others and lesson.starter)
        or declared_name(table).name in own
        or (table.source_file in files and declared_name(table).name not in anothers)
    }
    while dependants := {t.name for t in tables if doomed & set(t.inputs)} - doomed:
        doomed |= dependants
    return [table for table in tables if table.name in doomed]
