"""What a tab is told of the work under way."""

from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.state.jobs import Job


def job_part(render: Renderer, job: Job) -> dict[str, object]:
    is_running = job.is_running
    return {
        "number": job.number,
        "kind": job.kind,
        "title": job.title,
        "started": job.started,
        "isRunning": is_running,
        "isStopped": job.is_stopped,
        "hasFailed": not is_running and job.problem is not None,
        "isRefused": job.is_refused,
        "subject": {"reset": job.reset} if job.reset else {},
        "waiting": render.redactor.text(job.waiting),
        "notes": [render("note", text=note) for note in job.notes.copy()],
    }
