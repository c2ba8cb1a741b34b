"""The engine's state, in the header."""

from dltlab.engine.cluster import Cluster, chosen_spark
from dltlab.errors import DltlabError, Problem
from dltlab.ui.parts.rendering import Renderer

_LABELS = {"fetching": "Fetching Spark", "starting": "Engine starting", "ready": "Engine warm"}


def engine_part(render: Renderer, launch_problem: Problem | None) -> str:
    try:
        spark = chosen_spark()
        state = None if isinstance(spark, Cluster) else spark.status()
    except DltlabError as error:
        return render("engine", phase="failed", label="No engine", problem=error.problem)
    phase, label, problem = "stopped", "Engine asleep", state.problem if state else launch_problem
    if isinstance(spark, Cluster):
        phase, label, problem = "remote", "Remote Spark", None
    elif problem:
        phase, label = "failed", "Engine cannot start"
    elif state:
        phase, label = state.phase, _LABELS.get(state.phase, "Engine")
    detail = state.detail if state else ""
    return render("engine", phase=phase, label=label, problem=problem, detail=detail)
