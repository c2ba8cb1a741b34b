"""`sql`."""

from dltlab.cli import terminal
from dltlab.cli.actions.context import mention_engine_trouble, mention_practice_data, open_lab
from dltlab.cli.actions.target import Target
from dltlab.cli.views import documents
from dltlab.cli.views.live_update import LiveUpdate
from dltlab.cli.views.rows import show_result
from dltlab.runner.runner import Runner
from dltlab.text import piped_lines

_ROWS_IN_TERMINAL = 100


def sql(query: str, target: Target, limit: int | None, as_json: bool) -> None:
    terminal.use_json(as_json)
    lab = open_lab()
    text = "".join(piped_lines()) if query == "-" else query
    most = limit if limit is not None or as_json else _ROWS_IN_TERMINAL
    with LiveUpdate("Running") as live:
        runner = Runner(lab, target.mounts(), live.on_event, live.waiting)
        rows = runner.sql(text, target.namespace(), target.configuration(), most)
    if rows.columns and not as_json:
        show_result(rows)
    if rows.columns:
        mention_practice_data(lab)
    mention_engine_trouble()
    terminal.emit_json(documents.rows(rows))
