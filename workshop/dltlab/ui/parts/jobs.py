"""What a tab is told of the work under way."""

from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.state.jobs import Job


def job_part(render: Renderer, job: Job) -> dict[str, object]:
    is_running = job.is_running
    is_refused = job.is_refused and not is_running
    notes = [render("note", text=note) for note in job.notes.copy()]
    return {
        "number": job.number,
        "kind": job.kind,
        "title": job.title,
        "started": job.started,
        "isRunning": is_running,
        "isStopped": job.is_stopped,
        "hasFailed": not is_running and job.problem is not None,
        "isRefused": is_refused,
        "givesWay": job.gives_way,
        "subject": {"reset": job.reset} if job.reset else {},
        "waiting": render.redactor.text(job.waiting),
        "notes": [*notes, render("refusal", problem=job.problem)] if is_refused else notes,
    }
