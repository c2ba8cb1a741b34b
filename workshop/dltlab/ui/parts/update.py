"""One update: its graph, its event log and its problems, and the list of those before it."""

from dataclasses import replace
from itertools import islice

from dltlab.errors import Problem
from dltlab.events.results import UpdateResult
from dltlab.operations.updates import ending_of
from dltlab.report.layout import draw
from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.state.recordings import Recording, Recordings

_UPDATES_LISTED = 30
# Of the pane that the graph has at first.
_ASPECT = 1.4


def update_parts(
    render: Renderer, recordings: Recordings, recording: Recording | None
) -> dict[str, object]:
    graph = recordings.graph_for(recording) if recording else UpdateResult()
    is_live = recording is not None and recordings.is_live(recording)
    values = {
        "recording": recording,
        "graph": graph,
        "is_live": is_live,
        "names": graph.short_names,
    }
    drawing = draw(graph, aspect=_ASPECT) if graph.datasets else None
    return {
        "drawing": render("drawing", drawing=drawing, **values),
        "dataset-list": render("dataset_list", **values),
        "update-line": render("update_line", **values),
        "events": render("events", ending=ending_of(graph), **values),
        "update": {
            "id": recording and recording.start.update_id,
            "isLive": is_live,
            "state": graph.state,
            "ending": None if is_live or not recording else ending_of(graph),
            "datasets": [
                {"full": str(name), "name": short, "status": graph.datasets[name].status}
                | {"kind": graph.datasets[name].info.kind}
                for name, short in graph.short_names.items()
            ],
        },
    }


def updates_part(render: Renderer, recordings: Recordings, pipeline_id: str | None) -> str:
    listed = islice(recordings.newest_first(pipeline_id), _UPDATES_LISTED)
    return render("updates", updates=[(each.result, recordings.is_live(each)) for each in listed])


def problems_part(render: Renderer, recording: Recording | None, others: list[Problem]) -> str:
    """A problem is marked on its line only if its file has not been saved since."""
    own = recording.result.problems if recording else []
    others = [each for first in others for each in (replace(first, others=()), *first.others)]

    def is_stale(problem: Problem) -> bool:
        file = render.editable.files.get(render.editable.key_for(problem.file or "") or "")
        if not (file and recording and file.exists()) or problem in others:
            return False
        return file.stat().st_mtime > recording.start.time.timestamp()

    return render(
        "problems",
        problems=[(problem, is_stale(problem)) for problem in dict.fromkeys([*others, *own])],
        notices=recording.result.notices if recording else [],
        has_run=recording is not None,
    )
