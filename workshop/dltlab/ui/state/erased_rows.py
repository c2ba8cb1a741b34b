"""Takes from the page's memory the results that may show rows which have since been erased."""

from collections.abc import Iterable

from dltlab.catalog.lab import Lab
from dltlab.lab.reach import Erasure, Reach
from dltlab.lab.removals import ORDINARY, Cause, removals_since
from dltlab.lab.stamps import Stamp, Versions
from dltlab.lab.upkeep import seen_now
from dltlab.rows.results.result import Result
from dltlab.ui.state.jobs import Job


def withdraw_erased_rows(lab: Lab, jobs: Iterable[Job]) -> list[Job]:
    """Returns the jobs that lost their result."""
    reach, erased = Reach(lab), []
    for job in (job for job in jobs if job.may_show_rows):
        # A continuous update prints for as long as it runs, and rows may be erased meanwhile.
        if job.is_running and job.stops_gently:
            if _erasures_since(lab, reach, job, (*ORDINARY, Cause.REBUILD)):
                job.printed.clear()
        elif not job.is_running:
            has_lost_file = isinstance(job.result, Result) and not job.result.is_current()
            erasures = _erasures_since(lab, reach, job, ORDINARY)
            if has_lost_file or any(_concerns(lab, job, erasure) for erasure in erasures):
                job.result, job.problem, job.is_erased = None, None, True
                job.printed.clear()
                erased.append(job)
    return erased


def _erasures_since(lab: Lab, reach: Reach, job: Job, ignored: tuple[Cause, ...]) -> list[Erasure]:
    removals, job.seen = removals_since(lab, job.seen or seen_now(lab))
    return reach.erasures(each for each in removals if each.cause not in ignored)


def _concerns(lab: Lab, job: Job, erasure: Erasure) -> bool:
    stamp = job.stamp
    if job.kind == "command" or (job.kind in ("run", "check") and not stamp.tables):
        return True  # it may have read anything
    if job.kind == "sql" and job.problem and stamp == Stamp():
        return True  # a write's error, which may quote rows
    # Part of an erasure is to take the rows out of the landed files.
    is_from_edited_file = Versions(lab).stamp(data=stamp.data).data != stamp.data
    return is_from_edited_file or not erasure.datasets.isdisjoint(stamp.tables)
