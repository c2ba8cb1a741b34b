"""All that the page shows, worked out from the lab's files. Each tab is sent what has changed."""

import time
from functools import reduce
from operator import or_
from pathlib import Path
from threading import RLock

from dltlab.catalog.secrets import Secrets
from dltlab.course.last_check import files_checked, last_check
from dltlab.errors import Problem
from dltlab.events.results import UpdateResult
from dltlab.lab.stamps import Stamp, Versions
from dltlab.project.pipeline_files import files_of
from dltlab.ui.editor.editable_files import EditableFiles
from dltlab.ui.parts import shown_results
from dltlab.ui.parts.engine import engine_part
from dltlab.ui.parts.jobs import job_part
from dltlab.ui.parts.lesson import check_part, lesson_parts
from dltlab.ui.parts.live_class import follow_class, live_class_part
from dltlab.ui.parts.out_of_date import Shown, out_of_date_part
from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.parts.unsaved_typing import UnsavedTyping
from dltlab.ui.parts.update import problems_part, update_parts, updates_part
from dltlab.ui.state.context import PageContext
from dltlab.ui.state.erased_rows import withdraw_erased_rows
from dltlab.ui.state.job_stamps import stamping, tested_files
from dltlab.ui.state.jobs import Job, Lane
from dltlab.ui.state.recordings import Recording, Recordings
from dltlab.ui.state.results import Results
from dltlab.ui.state.shown_jobs import ShownJobs, problems_of
from dltlab.ui.state.storage import Storage, storage_of
from dltlab.ui.state.topic_cache import TopicCache, Topics

# Between two looks at the lab. The servers of a whole room may share one machine, so we look less
# often once nothing has happened for a while.
_SHORTEST_PAUSE, _LONGEST_PAUSE, _IDLE_AFTER_SECONDS = 0.2, 1, 15


class PageState:
    def __init__(self, context: PageContext) -> None:
        self.context, self.editable = context, EditableFiles(context)
        # A query can run beside a continuous update.
        self.main, self.queries = Lane(stamping), Lane(stamping)
        self.results = Results(context.lab)
        # Why the engine could not even be launched, which its own state does not record.
        self.engine_problem: Problem | None = None
        self._cache, self._lock, self._next_look = TopicCache(), RLock(), 0.0
        self._phases: object = None
        self._last_activity = 0.0
        self._versions, self._typing = Versions(context.lab), UnsavedTyping(context)
        self._recordings = Recordings(context.lab, self.renderer().redactor)
        # What the last look found.
        self._lesson: int | None = None
        self._pipeline_id: str | None = None
        self._sources: set[Path] = set()
        self._tested: set[Path] = set()
        self._builders: dict[Recording, list[str]] = {}
        self._shown_check: dict[str, Shown] = {}

    def renderer(self) -> Renderer:
        return Renderer(Secrets(self.context.lab).redactor(), self.editable)

    def topics(self, *, at_once: bool = False) -> Topics:
        with self._lock:
            lanes = {"main": self.main.job, "queries": self.queries.job}
            phases = [job and (job.number, job.is_running) for job in lanes.values()]
            began = time.monotonic()
            if at_once or began >= self._next_look or phases != self._phases:
                render, before = self.renderer(), dict(self._cache.topics)
                # Before the look, so that a job is never seen to end before its results are there.
                jobs = {name: job_part(render, job) if job else None for name, job in lanes.items()}
                self._phases = [job and (job["number"], job["isRunning"]) for job in jobs.values()]
                self._look(render)
                self._cache.topics["jobs"] = jobs
                is_working = any(job and job.is_running for job in lanes.values())
                if at_once or is_working or self._cache.topics != before:
                    self._last_activity = began
                is_idle = began - self._last_activity > _IDLE_AFTER_SECONDS
                # Of a large project we look less often too, and leave the processor to Spark.
                pause = _LONGEST_PAUSE if is_idle else 5 * (time.monotonic() - began)
                self._next_look = began + max(_SHORTEST_PAUSE, min(pause, _LONGEST_PAUSE))
            return dict(self._cache.topics)

    def graph(self, update_id: str | None = None) -> UpdateResult:
        """That of the latest update, or of this one, as it stands. It is the caller's own."""
        self.topics()
        recordings = Recordings(self.context.lab, self.renderer().redactor)
        if update_id:
            return recordings.graph_for(recordings.named(self._pipeline_id, update_id))
        latest = recordings.latest(self._pipeline_id)
        return recordings.graph_for(latest) if latest else UpdateResult()

    def earlier(self, update_id: str) -> Topics:
        """What a tab shows in place of the latest update."""
        with self._lock:
            self.topics()
            render, recordings = self.renderer(), self._recordings
            recording = recordings.named(self._pipeline_id, update_id)
            problems = problems_part(render, self.context.lab, recording, self._stamp_of(recording))
            return update_parts(render, recordings, recording) | {"problems": problems}

    def result(self, kind: str) -> Job | None:
        """The last job of this kind, unless it was for another lesson or its rows were erased."""
        job = self._jobs.last(kind)
        return None if job is None or job.is_erased else job

    @property
    def _jobs(self) -> ShownJobs:
        return ShownJobs(self.main, self.queries, self._lesson)

    def _stamp_of(self, recording: Recording) -> Stamp:
        return self._recordings.stamp_of(recording, self._sources)

    def _look(self, render: Renderer) -> None:
        lab, cache, phases = self.context.lab, self._cache, self._phases
        cache.refresh("secrets", Secrets(lab).scopes(), lambda: self._start_afresh(render))
        files = cache.topics["files"] = self.editable.versions()
        cache.topics["tree"] = self.editable.tree()
        progress = _contents(lab.store / "progress.json")
        cache.refresh("pipeline", (files, progress), self._follow_pipeline)
        latest = self._recordings.latest(self._pipeline_id)
        storage = storage_of(lab, self._versions)
        cache.refresh("erasure", (storage, phases), self._withdraw_erased_rows)
        # Parts that a tab fetches for itself are fetched again when this changes.
        cache.topics["revision"] = hash(repr((storage, phases, latest and latest.result.state)))

        if self.context.course:
            check = self._jobs.last("check")
            made_from = (files, progress, storage.files, phases, check and check.is_erased)
            cache.refresh("lesson", made_from, lambda: self._show_lesson(render))
            delivery = follow_class(lab)
            cache.refresh("live-class", delivery, lambda: live_class_part(render, lab, delivery))
        self._show_update(render, latest, storage, files)
        for kind in ("sql", "trace", "test", "command"):
            self._show_result(render, kind)
        if test := self._jobs.last("test"):
            cache.refresh("tested", (files, test.number), self._follow_tests)
        cache.run("stamps", lambda: self._show_what_is_out_of_date(render, latest))
        cache.topics["engine"] = engine_part(render, self.engine_problem)

    def _start_afresh(self, render: Renderer) -> None:
        """For when a value has become a secret, which all that was rendered may show."""
        self._cache.expire(but="secrets")
        self._recordings = Recordings(self.context.lab, render.redactor)

    def _follow_pipeline(self) -> Topics:
        """While its settings are broken, the page stays with the pipeline that they were."""
        self.editable.follow_pipeline()
        context, self._sources, is_begun = self.context, set(), True
        if context.course:
            tutor = context.tutor()
            lesson = tutor.lesson()
            if lesson.number != self._lesson:
                self._lesson, self._pipeline_id = lesson.number, None
            is_begun = tutor.progress.read().of(lesson).standing != "not started"
        # It is no problem that a lesson which is not begun lacks its files.
        pipeline = context.pipeline() if is_begun else context.readable_pipeline()
        self._pipeline_id = pipeline.id if pipeline else None
        self._sources = files_of(pipeline) if pipeline else set()
        sources = [self.editable.key_of(source) for source in pipeline.sources] if pipeline else []
        return {"pipeline": pipeline and {"name": pipeline.name, "sources": sources}}

    def _withdraw_erased_rows(self) -> None:
        for job in withdraw_erased_rows(self.context.lab, self._jobs.all()):
            if job is self.queries.latest.get(job.kind):
                self.results.discard(job.kind)

    def _follow_tests(self) -> None:
        self._tested = tested_files(self.context)

    def _show_lesson(self, render: Renderer) -> Topics:
        tutor = self.context.tutor()
        lesson = tutor.lesson()
        last = last_check(tutor, lesson)
        job = self._jobs.behind_check(last)
        sources = self._sources | files_checked(tutor, lesson) if last or job else set()
        self._shown_check = shown_results.of_check(last, job, sources)
        return lesson_parts(render, tutor) | {"check": check_part(render, tutor, last, job)}

    def _show_update(
        self, render: Renderer, latest: Recording | None, storage: Storage, files: object
    ) -> None:
        recordings, cache = self._recordings, self._cache
        read = latest and (latest, latest.bytes_read, recordings.is_live(latest))
        made_from = (read, storage.history, storage.table_names)

        def parts() -> Topics:
            self._builders = recordings.builders(latest) if latest else {}
            listed = updates_part(render, recordings, self._pipeline_id)
            return update_parts(render, recordings, latest) | {"updates": listed}

        cache.refresh("update", made_from, parts)
        job = self._jobs.behind_update(latest)
        others = [(problem, Stamp()) for problem in cache.problems.values()] + problems_of(job)

        def problems() -> Topics:
            stamp = self._stamp_of(latest) if latest else Stamp()
            return {"problems": problems_part(render, self.context.lab, latest, stamp, others)}

        cache.refresh("problems", (made_from, files, others), problems)
        printed = list(job.printed) if job else []
        cache.refresh("printed", printed, lambda: {"printed": render("printed", lines=printed)})

    def _show_result(self, render: Renderer, kind: str) -> None:
        job = self.result(kind)
        made_from: object = job and (job.number, job.is_running, job.is_running and job.waiting)
        if job and kind == "command":
            made_from = (made_from, list(job.printed))
        self._cache.refresh(kind, made_from, lambda: {f"{kind}-result": render(kind, job=job)})

    def _show_what_is_out_of_date(self, render: Renderer, latest: Recording | None) -> None:
        shown = dict(self._shown_check)
        if latest:
            shown |= shown_results.of_updates(latest, self._builders, self._stamp_of, self._sources)
        shown |= shown_results.of_jobs(self._jobs, latest, self._sources, self._tested)
        lab, typing = self.context.lab, self._typing.all()
        now = self._versions.renewed(reduce(or_, (each.stamp for each in shown.values()), Stamp()))
        self._cache.refresh(
            "out-of-date",
            (shown, now, typing, list(self.editable.files)),
            lambda: {"out-of-date": out_of_date_part(render, lab, now, shown, typing)},
        )


def _contents(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None
