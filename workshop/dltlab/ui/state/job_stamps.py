"""Notes what each job's result is made from.

A job that only reads is stamped before it begins, so that a change made meanwhile counts. One that
writes is stamped when it ends, so that its own work does not.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.catalog.tables import Catalog
from dltlab.course.last_check import files_checked
from dltlab.errors import DltlabError
from dltlab.events.history import History, latest_of
from dltlab.events.results import UpdateResult
from dltlab.lab.stamps import Listing, Stamp, Versions
from dltlab.lab.update_stamps import has_table, listings_behind, stamp_of_update
from dltlab.lab.upkeep import seen_now
from dltlab.project.pipeline_files import files_of, files_of_tests
from dltlab.project.source.folders import DATA_FOLDERS
from dltlab.rows.past import Past
from dltlab.ui.state.context import PageContext
from dltlab.ui.state.jobs import Job
from dltlab.ui.state.query_inputs import Script

# For a damaged lab. The job meets that too, and says so.
_UNREADABLE = (DltlabError, OSError)


@contextmanager
def stamping(job: Job) -> Iterator[None]:
    context = job.context
    with suppress(*_UNREADABLE):
        job.lesson = context.tutor().lesson().number if context.course else None
        if job.kind in ("trace", "preview", "test") or (
            job.kind == "sql" and not Script(job.subject).shows_own_writes
        ):
            job.seen, job.stamp = seen_now(context.lab), _stamp(job)
    yield
    with suppress(*_UNREADABLE):
        if job.seen is None or job.stops_gently:
            job.stamp = _stamp(job)
            job.seen = seen_now(context.lab) if job.may_show_rows else None
        job.stamp |= Versions(context.lab).stamp(listings=listings_behind(job.problem))


def pipeline_files(context: PageContext) -> set[Path]:
    pipeline = context.readable_pipeline()
    return files_of(pipeline) if pipeline else set()


def tested_files(context: PageContext) -> set[Path]:
    places = list(context.sources)
    if context.course:
        places = [context.tutor().workbench.folder(context.lesson())]
    return pipeline_files(context) | files_of_tests(places, context.readable_pipeline())


def _stamp(job: Job) -> Stamp:
    context, versions = job.context, Versions(job.context.lab)
    match job.kind:
        case "sql":
            read = Script(job.subject).inputs(Catalog(context.lab))
            listed = versions.stamp(listings=read.listings)
            return versions.of_inputs(read.names, context.mounts) | listed
        case "trace":
            pipeline = context.readable_pipeline()
            latest = latest_of(Past(context.lab), pipeline.id if pipeline else None)
            update = latest or UpdateResult()
            tables = [name for name, each in update.datasets.items() if has_table(each.info)]
            # It also goes by the last update's graph, and by what that dropped.
            return versions.stamp(tables=tables, listings=[Listing.UPDATES])
        case "preview":
            sources = versions.stamp(pipeline_files(context))
            if (inputs := _upstream(context.lab, job.subject, sources)) is not None:
                return sources | versions.of_inputs(inputs, context.mounts)
            data = [*map(Path, DATA_FOLDERS), *context.mounts.values()]
            return sources | versions.stamp(data=data, tables=versions.table_names())
        case "test":
            return versions.stamp(tested_files(context))
        case "run" | "check" if job.update_ids:
            return stamp_of_update(context.lab, job.update_ids[0]) or Stamp()
        case "run" | "check" if job.problem:
            files = pipeline_files(context) | set(map(Path, filter(None, [job.problem.file])))
            if context.course:
                files |= files_checked(context.tutor(), context.lesson())
            return versions.stamp(files)
    return Stamp()


def _upstream(lab: Lab, name: str, sources: Stamp) -> set[str] | None:
    """The tables and paths that the dataset reads, directly or through others.

    None unless the last update was of just these sources, since only its graph can say.
    """
    update = next(History(lab).newest_first(), UpdateResult())
    stamp = update.start and stamp_of_update(lab, update.start.update_id)
    infos = {str(full): each.info for full, each in update.datasets.items()}
    if not stamp or stamp.sources != sources.sources or name not in infos:
        return None
    found, unread = set[str](), [name]
    while unread:
        if info := infos.pop(unread.pop(), None):
            inputs = [*map(str, info.inputs), *info.outside_inputs]
            found.update(inputs)
            unread += inputs
    return found
