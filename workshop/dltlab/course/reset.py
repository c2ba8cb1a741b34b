"""Putting lessons back to their start, and undoing that."""

from dataclasses import dataclass
from pathlib import Path

from dltlab.catalog.tables import Table
from dltlab.course.backups import Backup, Backups, inside_lab, remove
from dltlab.course.course import SETTINGS_FILE, Lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.pipeline.history import History


@dataclass(frozen=True)
class Reset:
    lessons: list[Lesson]
    name: str
    # One lesson gets its starter back. Otherwise the files go, as a new lab has none.
    removes_files: bool
    files: list[Path]
    data_files: list[Path]
    tables: list[Table]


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
    files = dict.fromkeys(file for each in lessons for file in tutor.workbench.own_files(each))
    tables = {table.name: table for each in lessons for table in _tables_of(tutor, each)}
    return Reset(
        lessons,
        name,
        removes_files,
        files=[inside_lab(tutor.lab, file) for file in files],
        data_files=[file for each in lessons for file in _changed_data(tutor, each)],
        tables=list(tables.values()),
    )


def apply_reset(tutor: Tutor, reset: Reset) -> Backup:
    names = [table.name for table in reset.tables]
    logs = History(tutor.lab).files_mentioning(set(names))
    before = tutor.progress.read()
    records = {lesson.key: before.of(lesson) for lesson in reset.lessons}
    paths = [*reset.files, *reset.data_files, *logs]
    backup = Backups(tutor.lab).make(f"the reset of {reset.name}", paths, names, records)
    backup.manifest.current_lesson, backup.manifest.can_be_undone = before.current, True
    backup.save_manifest()

    for table in reset.tables:
        tutor.catalog.drop(table)
    tutor.catalog.remove_unreferenced_data()
    for path in [*reset.data_files, *logs]:
        remove(path)
    for lesson in reset.lessons if reset.removes_files else ():
        for name in lesson.starter | lesson.solution:
            remove(tutor.workbench.folder(lesson) / name)
        if lesson.plan.listed_by:
            tutor.workbench.set_listed(lesson, False)
    with tutor.progress.editing() as progress:
        progress.lessons = {key: old for key, old in progress.lessons.items() if key not in records}
        progress.current = None if reset.removes_files else progress.current
    for lesson in reset.lessons:
        if tutor.data.download() and lesson.volume in tutor.catalog.volumes():
            tutor.data.place_first_batches(lesson)
    if not reset.removes_files:
        _restore_starter(tutor, reset.lessons[0])
    return backup


def undo_reset(tutor: Tutor) -> tuple[Backup, Backup]:
    """Returns the backup that was restored, and one of the newer work that it replaced."""
    backups = Backups(tutor.lab)
    backup = backups.last_undoable()
    if backup is None:
        raise DltlabError("NOTHING_TO_UNDO", "This lab has no reset to undo.")
    manifest, now = backup.manifest, tutor.progress.read()
    newer = backups.make(
        f"undoing {manifest.reason}",
        [tutor.lab.root / path for path in manifest.paths],
        manifest.tables,
        {key: record for key, record in now.lessons.items() if key in manifest.progress},
    )
    backups.restore(backup)
    with tutor.progress.editing() as progress:
        progress.lessons |= manifest.progress
        progress.current = progress.current or manifest.current_lesson
    manifest.can_be_undone = False
    backup.save_manifest()
    return backup, newer


def _restore_starter(tutor: Tutor, lesson: Lesson) -> None:
    workbench = tutor.workbench
    workbench.write(lesson, lesson.starter)
    if lesson.plan.listed_by:
        workbench.set_listed(lesson, lesson.plan.listed_by == "tutor")
    if SETTINGS_FILE in lesson.starter:  # later lessons' files stay part of the pipeline
        for later in tutor.course.built_upon(lesson):
            is_begun = any((workbench.folder(later) / name).exists() for name in later.starter)
            if is_begun and (later.plan.listed_by == "tutor" or not workbench.is_untouched(later)):
                workbench.set_listed(later, True)


def _changed_data(tutor: Tutor, lesson: Lesson) -> list[Path]:
    """What the lesson's volume holds beyond its first batches, as they were placed."""
    if not lesson.plan.batch:
        return []  # the volume is an earlier lesson's
    can_be_placed = [
        b for b in lesson.plan.batch if b.at_start and (b.source or tutor.data.download())
    ]
    first = {tutor.data.path(lesson, batch): batch for batch in can_be_placed}
    files = sorted(tutor.catalog.volume_folder(lesson.volume).rglob("*"))
    return [
        inside_lab(tutor.lab, file)
        for file in files
        if file.is_file()
        and not (file in first and file.read_bytes() == tutor.data.contents(first[file]))
    ]


def _tables_of(tutor: Tutor, lesson: Lesson) -> list[Table]:
    """Those that the lesson's files define, and all that depend on them."""
    others = {
        name
        for other in tutor.course.lessons
        if other != lesson and other.plan.folder == lesson.plan.folder
        for name in other.starter
    }
    shares_pipeline = bool(others)
    tables = tutor.tables_of([lesson])
    doomed = {
        table.name
        for table in tables
        if not shares_pipeline
        or not lesson.starter
        or Path(table.source_file or "").name in lesson.starter
    }
    while dependants := {t.name for t in tables if doomed & set(t.inputs)} - doomed:
        doomed |= dependants
    return [table for table in tables if table.name in doomed]
