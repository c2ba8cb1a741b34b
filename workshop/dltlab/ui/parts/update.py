"""One update: its graph, its event log and its problems, and the list of those before it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from dltlab.catalog.lab import Lab
from dltlab.errors import Problem
from dltlab.events.results import UpdateResult
from dltlab.lab.stamps import Stamp, file_version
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
                {
                    "full": str(name),
                    "name": short,
                    "status": graph.datasets[name].status,
                    "kind": graph.datasets[name].info.kind,
                    "hasRules": bool(graph.datasets[name].info.rules),
                }
                for name, short in graph.short_names.items()
            ],
        },
    }


def updates_part(render: Renderer, recordings: Recordings, pipeline_id: str | None) -> str:
    listed = islice(recordings.newest_first(pipeline_id), _UPDATES_LISTED)
    return render("updates", updates=[(each.result, recordings.is_live(each)) for each in listed])


def problems_part(
    render: Renderer,
    lab: Lab,
    recording: Recording | None,
    stamp: Stamp,
    others: Sequence[tuple[Problem, Stamp]] = (),
) -> str:
    """Each comes with the stamp of what found it. It is marked on its line while that holds."""
    found: dict[Problem, Stamp] = {}
    for first, made_from in others:
        found |= dict.fromkeys((replace(first, others=()), *first.others), made_from)
    for problem in recording.result.problems if recording else []:
        found.setdefault(problem, stamp)

    def is_stale(problem: Problem) -> bool:
        file = render.editable.files.get(render.editable.key_for(problem.file or "") or "")
        version = found[problem].sources.get(lab.portable(file)) if file else None
        return file is not None and version not in (None, file_version(file))

    return render(
        "problems",
        problems=[(problem, is_stale(problem)) for problem in found],
        notices=recording.result.notices if recording else [],
        update=recording and recording.result,
    )
