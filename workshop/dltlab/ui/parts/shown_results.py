"""For each panel: what its result was made from, and the button that brings it up to date."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from dltlab.course.last_check import LastCheck
from dltlab.lab.stamps import Stamp
from dltlab.ui.parts.out_of_date import Button, Shown
from dltlab.ui.state.jobs import Job
from dltlab.ui.state.query_inputs import script_of
from dltlab.ui.state.recordings import Recording
from dltlab.ui.state.shown_jobs import ShownJobs

_RUN = Button("Run again", {"do": "run"})
_DRY_RUN = Button("Dry run again", {"do": "run", "dry_run": True})
_CHECK = Button("Check again", {"do": "check"})


def of_updates(
    latest: Recording,
    builders: Mapping[Recording, Sequence[str]],
    stamp_of: Callable[[Recording], Stamp],
    sources: Collection[Path],
) -> dict[str, Shown]:
    """`builders` has the datasets that each update was the last to complete."""
    start, stamp = latest.start, stamp_of(latest)
    noun, button = ("this dry run", _DRY_RUN) if start.dry_run else ("this update", _RUN)
    # Other rows can mend an update that failed. They do not spoil one that found no fault.
    of_problems = stamp if latest.result.problems else Stamp(stamp.sources)
    shown = {
        panel: Shown(noun, part, start.time.timestamp(), button, sources)
        for panel, part in (("graph", stamp), ("events", stamp), ("problems", of_problems))
    }
    for update, names in builders.items():
        # A dataset's rows are read again when its table changes, so tables do not count.
        inputs = Stamp(stamp_of(update).sources, stamp_of(update).data)
        began = update.start.time.timestamp()
        shown[f"dataset {update.start.update_id}"] = Shown(
            "its last update", inputs, began, _RUN, sources, datasets=names
        )
        if not update.start.dry_run:
            traced = Shown("the last update", Stamp(inputs.sources), began, _RUN, sources)
            shown.setdefault("traced", traced)
    return shown


def of_check(
    last: LastCheck | None, job: Job | None, sources: Collection[Path]
) -> dict[str, Shown]:
    if job and job.is_running:
        return {}
    if job and job.problem:
        return {"check": _of_job(job, sources)}
    if last is None:
        return {}
    is_erased = bool(job and job.is_erased and last.failure)
    return {"check": Shown("this check", last.stamp, last.began, _CHECK, sources, is_erased)}


def of_jobs(
    jobs: ShownJobs, latest: Recording | None, sources: Collection[Path], tested: Collection[Path]
) -> dict[str, Shown]:
    shown, files = {}, {"preview": sources, "run": sources, "check": sources, "test": tested}
    for kind in ("sql", "trace", "preview", "test", "command"):
        if (job := jobs.last(kind)) and not job.is_running:
            shown[kind] = _of_job(job, files.get(kind, ()))
    if (job := jobs.behind_update(latest)) and not job.is_running:
        if job.problem and job.kind in files and not job.is_refused:
            shown["problems"] = _of_job(job, files[job.kind])
        if job.is_erased and job.kind == "run":  # what it printed
            shown["events"] = _of_job(job)
    return shown


def _of_job(job: Job, sources: Collection[Path] = ()) -> Shown:
    again = {"do": "again", "job": job.number}
    match job.kind:
        case "sql" if script_of(job.subject).reads:
            noun, button = "this query", Button("Query again", again)
        case "trace":
            noun, button = "this trace", Button("Trace again", again)
        case "preview":
            noun, button = "this preview", Button("Preview again", again)
        case "test":
            noun, button = "these tests ran", Button("Test again", {"do": "test"})
        case "check":
            noun, button = "this check", _CHECK
        case "run":
            noun, button = "this attempt", _DRY_RUN if job.title == "Dry run" else _RUN
        case _:  # a command or a write, whose outcome stays what it was
            return Shown("", Stamp(), job.started, None, is_erased=job.is_erased)
    datasets = [job.subject] if job.kind == "preview" else []
    return Shown(noun, job.stamp, job.started, button, sources, job.is_erased, datasets)
