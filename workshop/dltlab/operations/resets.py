"""A reset: what it will do, in words; doing just what was agreed to; and taking it back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dltlab.catalog.tables import Kind, Table, declared_name
from dltlab.course.backups import Backup
from dltlab.course.libraries import Libraries
from dltlab.course.reset import Reset, apply_reset, last_reset, undo_reset
from dltlab.course.tutor import Tutor
from dltlab.operations.subjects import SubjectChanged, version_of_files
from dltlab.values.text import count_of

SHARED_WITH_SINK = (
    "These hold other rows beside a sink's, and stay. The sink will add its rows again:"
)


@dataclass(frozen=True)
class Consequences:
    steps: list[str]
    shared_with_sink: list[str]
    remarks: list[str]


def consequences(tutor: Tutor, planned: Reset, shown: Callable[[Path], str]) -> Consequences:
    traces = planned.traces
    files = [
        file
        for rewrite in planned.rewrites
        for file, text in rewrite.texts.items()
        if file.exists() and (text is None or file.read_bytes() != text.encode())
    ]
    steps = [f"take back your changes to {shown(file)}" for file in files]
    steps += [
        f"update the libraries in {shown(rewrite.settings_file)}"
        for rewrite in planned.rewrites
        if rewrite.settings_file not in rewrite.texts
        and Libraries(rewrite.settings_file).changed(rewrite.listed, rewrite.unlisted)
    ]
    steps += [f"remove {shown(path)}" for path in [*planned.data_files, *traces.outputs]]
    steps += [
        f"forget what the sink {declared_name(table)} has written"
        if table.kind == Kind.SINK
        else f"drop the table {table.name}"
        for table in traces.tables
    ]
    steps += [f"clear the progress of {count_of(len(planned.lessons), 'lesson')}"]
    shared = [str(each.name) if isinstance(each, Table) else shown(each) for each in traces.shared]
    return Consequences(steps, shared, _remarks(tutor, planned))


def version_of_plan(planned: Reset) -> str:
    """Changes when the reset would take away anything else, further typing included."""
    files = [file for rewrite in planned.rewrites for file in rewrite.files]
    tables = sorted(str(table.name) for table in planned.traces.tables)
    lessons = [lesson.key for lesson in planned.lessons]
    return version_of_files(
        sorted([*files, *planned.data_files, *planned.traces.outputs]), tables, lessons
    )


def reset_as_agreed(tutor: Tutor, plan: Callable[[], Reset], agreed: str) -> Backup:
    """`agreed` is the version of the plan that the learner was shown."""
    with tutor.lab.exclusive("a reset", tutor.on_wait), tutor.lab.editing_lock():
        planned = plan()
        if version_of_plan(planned) != agreed:
            raise SubjectChanged(
                "RESET_CHANGED",
                f"The lab has changed since you were shown what resetting {planned.name} would "
                "do. Nothing was reset.",
                "Ask for the reset again, to see what it would do now.",
            )
        return apply_reset(tutor, planned)


def undo_named_reset(tutor: Tutor, name: str) -> tuple[Backup, Backup]:
    """`name` is that of its backup. Returns that, and a backup of the newer work."""
    with tutor.lab.exclusive("undoing a reset", tutor.on_wait), tutor.lab.editing_lock():
        last = last_reset(tutor)
        if last.name != name:
            raise SubjectChanged(
                "UNDO_CHANGED",
                "That reset has been taken back already, or another has followed it. "
                "Nothing was undone.",
                f"To take back {last.manifest.reason} instead, run `dltlab reset --undo`.",
            )
        return undo_reset(tutor)


def _remarks(tutor: Tutor, planned: Reset) -> list[str]:
    has_sink = any(table.kind == Kind.SINK for table in planned.traces.tables)
    uses_hub = has_sink or any(lesson.plan.hub for lesson in planned.lessons)
    staying = (
        "The download, secrets and events in the hub stay" if uses_hub else "The download stays"
    )
    remarks = [f"All of it is backed up first. {staying}."]
    records = map(tutor.progress.read().of, planned.lessons)
    if planned.keeps_predictions(tutor) and any(r.after_reset().replies for r in records):
        remarks.append("Questions whose outcome you have seen are not asked again.")
    return remarks
