"""All that the page shows, worked out from the lab's files. Each tab is sent what has changed."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import RLock

from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Catalog
from dltlab.course.checking import Outcome
from dltlab.engine.cluster import Cluster, chosen_spark
from dltlab.errors import DltlabError, Problem
from dltlab.events.history import History
from dltlab.events.results import UpdateResult
from dltlab.ui.editor.editable_files import EditableFiles
from dltlab.ui.parts.lesson import check_part, lesson_parts
from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.parts.update import problems_part, update_parts, updates_part
from dltlab.ui.state.context import PageContext
from dltlab.ui.state.jobs import Job, Lane, problem_of
from dltlab.ui.state.recordings import Recording, Recordings

Topics = dict[str, object]

_LOOK_SECONDS = 0.2
_ENGINE_LABELS = {
    "fetching": "Fetching Spark",
    "starting": "Engine starting",
    "ready": "Engine warm",
}


class PageState:
    def __init__(self, context: PageContext) -> None:
        self.context, self.editable = context, EditableFiles(context)
        # A query can run beside a continuous update.
        self.main, self.queries = Lane(), Lane()
        # Why the engine could not even be launched, which its own state does not record.
        self.engine_problem: Problem | None = None
        self._topics: Topics = {}
        self._made_from: dict[str, object] = {}
        self._lock, self._next_look = RLock(), 0.0
        self._pipeline_id: str | None = None
        self._troubles: dict[str, Problem] = {}
        self._recordings = Recordings(context.lab, self.renderer().redactor)

    def renderer(self) -> Renderer:
        return Renderer(Secrets(self.context.lab).redactor(), self.editable)

    def topics(self, *, at_once: bool = False) -> Topics:
        with self._lock:
            lanes = {"main": self.main.job, "queries": self.queries.job}
            phases: object = [job and (job.number, job.is_running) for job in lanes.values()]
            began = time.monotonic()
            if at_once or began >= self._next_look or phases != self._made_from.get("phases"):
                render = self.renderer()
                # Before the look, so that a job is never seen to end before its results are there.
                jobs = {
                    name: _state_of(render, job) if job else None for name, job in lanes.items()
                }
                phases = [job and (job["number"], job["isRunning"]) for job in jobs.values()]
                self._made_from["phases"] = phases
                self._look(render, phases)
                self._topics["jobs"] = jobs
                # Of a large project we look less often, and leave the processor to Spark.
                took = time.monotonic() - began
                self._next_look = began + max(_LOOK_SECONDS, min(5 * took, 1))
            return dict(self._topics)

    def graph(self, update_id: str | None = None) -> UpdateResult:
        """That of the latest update, or of this one, as it stands. It is the caller's own."""
        self.topics()
        recordings = Recordings(self.context.lab, self.renderer().redactor)
        recording = self._find(recordings, update_id)
        return recordings.graph_for(recording) if recording else UpdateResult()

    def earlier(self, update_id: str) -> Topics:
        """What a tab shows in place of the latest update."""
        with self._lock:
            self.topics()
            render, recording = self.renderer(), self._find(self._recordings, update_id)
            if recording is None:
                raise DltlabError("NO_UPDATE", "This pipeline has no such update any more.")
            parts = update_parts(render, self._recordings, recording)
            return parts | {"problems": problems_part(render, recording, [])}

    def _find(self, recordings: Recordings, update_id: str | None) -> Recording | None:
        own = recordings.newest_first(self._pipeline_id)
        return next((each for each in own if update_id in (None, each.start.update_id)), None)

    def _look(self, render: Renderer, phases: object) -> None:
        lab = self.context.lab
        secrets = Secrets(lab).scopes()
        if secrets != self._made_from.get("secrets"):
            self._made_from = {"secrets": secrets, "phases": phases}
            self._recordings = Recordings(lab, render.redactor)
        files = self._topics["files"] = self.editable.versions()
        progress = _contents(lab.store / "progress.json")
        self._keep("pipeline", (files, progress), self._follow_pipeline)
        storage = self._storage()
        if self.context.course:
            made_from = (files, progress, storage, phases)
            self._keep("lesson", made_from, lambda: self._lesson(render))

        latest = self._find(self._recordings, None)
        is_live = latest and self._recordings.is_live(latest)
        seen = (latest and (latest.file, latest.bytes_read), is_live, len(History(lab).files()))
        self._keep("update", seen, lambda: self._update(render, latest))
        for kind in ("sql", "trace", "test", "command"):
            self._show_result(render, kind)
        self._topics |= _engine(render, self.engine_problem)
        # Parts that a tab fetches for itself are fetched again when this changes.
        self._topics["revision"] = hash(repr((storage, phases, latest and latest.result.state)))
        job, problems = self.main.job, self._other_problems()
        self._keep(
            "problems",
            (seen, files, problems),
            lambda: {"problems": problems_part(render, latest, problems)},
        )
        printed = list(job.printed) if job else []
        self._keep("output", printed, lambda: {"printed": render("printed", lines=printed)})

    def _keep(self, name: str, made_from: object, make: Callable[[], Topics]) -> None:
        """A part that cannot be made becomes a problem, and the others go on."""
        if name not in self._made_from or self._made_from[name] != made_from:
            self._made_from[name] = made_from
            try:
                self._topics |= make()
                self._troubles.pop(name, None)
            except Exception as error:
                self._troubles[name] = problem_of(error)

    def _follow_pipeline(self) -> Topics:
        """While its settings are broken, the page stays with the pipeline that they were."""
        self.editable.follow_pipeline()
        tutor = self.context.tutor() if self.context.course else None
        if tutor and tutor.progress.read().of(tutor.lesson()).standing == "not started":
            return {}
        pipeline = self.context.pipeline()
        self._pipeline_id = pipeline.id if pipeline else None
        sources = [self.editable.key_of(source) for source in pipeline.sources] if pipeline else []
        return {"pipeline": pipeline and {"name": pipeline.name, "sources": sources}}

    def _lesson(self, render: Renderer) -> Topics:
        tutor, job = self.context.tutor(), self.main.latest.get("check")
        undone = [self.main.latest.get(kind) for kind in ("reset", "undo", "solve", "lesson")]
        if job and any(later and later.number > job.number for later in undone):
            job = None
        return lesson_parts(render, tutor) | {"check": check_part(render, tutor, job)}

    def _update(self, render: Renderer, latest: Recording | None) -> Topics:
        parts = update_parts(render, self._recordings, latest)
        return parts | {"updates": updates_part(render, self._recordings, self._pipeline_id)}

    def _show_result(self, render: Renderer, kind: str) -> None:
        job = self.queries.latest.get(kind) or self.main.latest.get(kind)
        made_from: object = job and (job.number, job.is_running, job.is_running and job.waiting)
        if job and kind == "command":
            made_from = (made_from, list(job.printed))
        self._keep(kind, made_from, lambda: {f"{kind}-result": render(kind, job=job)})

    def _other_problems(self) -> list[Problem]:
        job, problems = self.main.job, list(self._troubles.values())
        if job and job.problem:
            problems.append(job.problem)
        if job and isinstance(job.result, Outcome) and job.result.failure:
            problems += [
                p for p in job.result.failure.problems if p not in job.result.update.problems
            ]
        return problems

    def _storage(self) -> object:
        """Changes when a file lands, or a table, schema or backup comes or goes."""
        lab = self.context.lab
        folders = [*Catalog(lab).volume_folders().values(), *lab.store.glob("catalog/*/*")]
        folders += [lab.store / "backups", lab.store / "download"]
        return [(folder, folder.stat().st_mtime_ns) for folder in folders if folder.exists()]


def _state_of(render: Renderer, job: Job) -> dict[str, object]:
    is_running = job.is_running
    return {
        "number": job.number,
        "kind": job.kind,
        "title": job.title,
        "started": job.started,
        "isRunning": is_running,
        "isStopped": job.is_stopped,
        "hasFailed": not is_running and job.problem is not None,
        "waiting": render.redactor.text(job.waiting),
        "notes": [render("note", text=note) for note in job.notes.copy()],
    }


def _engine(render: Renderer, launch_problem: Problem | None) -> Topics:
    try:
        spark = chosen_spark()
        state = None if isinstance(spark, Cluster) else spark.status()
    except DltlabError as error:
        return {
            "engine": render("engine", phase="failed", label="No engine", problem=error.problem)
        }
    phase, label, problem = "stopped", "Engine asleep", state.problem if state else launch_problem
    if isinstance(spark, Cluster):
        phase, label, problem = "remote", "Remote Spark", None
    elif problem:
        phase, label = "failed", "Engine cannot start"
    elif state:
        phase, label = state.phase, _ENGINE_LABELS.get(state.phase, "Engine")
    detail = state.detail if state else ""
    return {"engine": render("engine", phase=phase, label=label, problem=problem, detail=detail)}


def _contents(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None
