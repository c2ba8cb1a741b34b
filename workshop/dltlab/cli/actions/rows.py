"""`violations`, `diff` and `trace`. Only `trace` may need Spark."""

from collections.abc import Mapping
from pathlib import Path

from dltlab.catalog.names import TableName
from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab, lesson_namespace, mention_practice_data
from dltlab.events import Traced
from dltlab.project.settings import Pipeline
from dltlab.rows.broken import broken_rows, find_dataset


def violations(typed: str, rule: str | None, limit: int) -> None:
    from dltlab.cli.views.violations import document, show_violations

    lab = find_lab()
    broken = broken_rows(lab, find_dataset(lab, typed, lesson_namespace(lab)), rule)
    show_violations(broken, 0 if terminal.wants_json else limit, is_one_rule=rule is not None)
    is_practice = mention_practice_data(lab, [broken.dataset.namespace])
    if terminal.wants_json:
        terminal.emit_redacted_json(document(broken) | {"practice_data": is_practice})


def diff(typed: str, key: list[str], limit: int) -> None:
    from dltlab.cli.views.changes import document, show_changes
    from dltlab.operations.tables import last_changes

    lab = find_lab()
    name = find_dataset(lab, typed, lesson_namespace(lab))
    changes = last_changes(lab, name, key, limit)
    show_changes(changes)
    is_practice = mention_practice_data(lab, [name.namespace])
    terminal.emit_redacted_json(document(changes) | {"practice_data": is_practice})


def trace(condition: str, limit: int) -> None:
    from dltlab.cli.views.trace import document, show_trace
    from dltlab.rows import tracing
    from dltlab.runner.runner import Runner

    lab = find_lab()

    def ask_spark(
        pipeline: Pipeline, mounts: Mapping[str, Path], names: list[TableName]
    ) -> list[Traced]:
        with terminal.spinner("Asking Spark") as waiting:
            runner = Runner(lab, mounts, on_wait=lambda message: waiting(message or "Asking Spark"))
            return runner.trace(pipeline, condition, names)

    found = tracing.trace(lab, condition, ask_spark, limit)
    show_trace(found)
    is_practice = mention_practice_data(lab, (step.info.name.namespace for step in found.steps))
    terminal.emit_redacted_json(document(found) | {"practice_data": is_practice})
