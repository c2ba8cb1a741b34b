"""Asks a user's function for the snapshot after the last one that its flow took."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from dltlab.errors import SourceError
from dltlab.pipeline.autoloader.memory import LoaderMemory
from dltlab.pipeline.definitions import Flow, SnapshotCapture
from dltlab.pipeline.evaluation import EvaluatedFlow, Evaluator
from dltlab.pipeline.flow_state import FlowState

_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "str": str,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
}


class _NoSnapshot(BaseException):
    pass


@dataclass
class SnapshotQuery:
    """The function as a query: it returns the frame, and keeps the version."""

    function: Callable[[Any], Any]
    last_version: Any
    version: Any = None

    def __call__(self) -> object:
        returned = self.function(self.last_version)
        if returned is None:
            raise _NoSnapshot
        is_pair = isinstance(returned, tuple | list) and len(returned) == 2
        if not is_pair or type(returned[1]).__name__ not in _PARSERS:
            raise SourceError(
                "INVALID_SNAPSHOT",
                "A snapshot function returns None, or a DataFrame and its version.",
                "Return `(frame, version)`, where the version is a whole number, text or a time.",
            )
        frame, self.version = returned
        # An older snapshot is skipped. Asked again, the function could only repeat it.
        if self.last_version is not None and self.version <= self.last_version:
            raise _NoSnapshot
        return frame


def evaluate_next(
    flow: Flow, last: object, evaluator: Evaluator, memory: LoaderMemory
) -> EvaluatedFlow | None:
    """Evaluates any flow. Only one with a snapshot function can have nothing to give."""
    if not (isinstance(flow.capture, SnapshotCapture) and flow.capture.next_snapshot):
        return evaluator.evaluate(flow, memory)
    try:
        query = SnapshotQuery(flow.capture.next_snapshot, last)
        return evaluator.evaluate(replace(flow, query=query), memory)
    except _NoSnapshot:
        return None


def last_version(flow: Flow, state: FlowState | None) -> object:
    stored = state.recall("snapshot", flow.name) if state else None
    if stored is None:
        return None
    kind, text = json.loads(stored)
    return _PARSERS[kind](text)


def remember_version(flow: Flow, version: object, state: FlowState) -> None:
    state.remember("snapshot", json.dumps([type(version).__name__, str(version)]), flow.name)
