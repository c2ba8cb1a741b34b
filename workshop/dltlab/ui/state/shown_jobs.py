"""Which of the page's jobs still have a place on the screen."""

from dataclasses import dataclass

from dltlab.course.checking import Outcome
from dltlab.course.last_check import LastCheck
from dltlab.errors import Problem
from dltlab.lab.stamps import Stamp
from dltlab.ui.state.jobs import Job, Lane
from dltlab.ui.state.recordings import Recording

# Their result is about the pipeline of the lesson that was open.
_OF_A_LESSON = ("run", "check", "test", "trace", "preview")


@dataclass(frozen=True)
class ShownJobs:
    main: Lane
    queries: Lane
    # The one that is open.
    lesson: int | None

    def all(self) -> list[Job]:
        return [*self.main.latest.values(), *self.queries.latest.values()]

    def last(self, kind: str) -> Job | None:
        job = self.queries.latest.get(kind) or self.main.latest.get(kind)
        return None if job is None or job.is_refused or self._is_of_other_lesson(job) else job

    def behind_check(self, last: LastCheck | None) -> Job | None:
        """The page's own check, unless a reset, an undo or a check elsewhere has overtaken it."""
        job = self.last("check")
        if job is None or job.seconds is None:
            return job
        if job.problem:
            return None if last and last.began > job.started else job
        return job if last and 0 <= last.began - job.started <= job.seconds else None

    def behind_update(self, latest: Recording | None) -> Job | None:
        """The main lane's last job, unless a reset or a later update has overtaken it."""
        job = self.main.job
        if job is None or job.is_running or job.kind not in _OF_A_LESSON:
            return job
        if job.update_ids:
            is_overtaken = latest is None or latest.start.update_id not in job.update_ids
        else:
            is_overtaken = latest is not None and latest.start.time > job.start_time
        return None if is_overtaken or self._is_of_other_lesson(job) else job

    def _is_of_other_lesson(self, job: Job) -> bool:
        return job.kind in _OF_A_LESSON and job.lesson not in (None, self.lesson)


def problems_of(job: Job | None) -> list[tuple[Problem, Stamp]]:
    """Those that its update does not record."""
    if job is None:
        return []
    problems = [job.problem] if job.problem and not job.is_refused else []
    if isinstance(outcome := job.result, Outcome) and outcome.failure:
        problems += [p for p in outcome.failure.problems if p not in outcome.update.problems]
    return [(problem, job.stamp) for problem in problems]
