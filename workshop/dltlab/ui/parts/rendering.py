"""Fills in the page's parts. Each value is escaped, and has its secrets hidden."""

import json
from collections.abc import Sequence
from contextvars import ContextVar
from pathlib import Path

import msgspec
from markupsafe import Markup, escape

from dltlab.catalog.redaction import Redactor
from dltlab.errors import Location, Problem
from dltlab.report.pages import environment
from dltlab.rows.results.result import Result
from dltlab.rows.results.saved import MOST_ROWS
from dltlab.ui.editor.editable_files import LANGUAGES, EditableFiles
from dltlab.ui.parts import prose
from dltlab.ui.parts.grids import excerpt_grid, result_grid
from dltlab.values.text import cell_text, count_of

_GRID = Markup('<div class="grid" data-grid="{}"></div>')


class Renderer:
    def __init__(self, redactor: Redactor, editable: EditableFiles) -> None:
        self.redactor, self.editable = redactor, editable

    def __call__(self, template: str, **values: object) -> str:
        before = _CURRENT.set(self)
        try:
            return _PARTS.get_template(f"{template}.html").render(values).strip()
        finally:
            _CURRENT.reset(before)


_CURRENT: ContextVar[Renderer] = ContextVar("renderer")


def _hidden(text: str) -> str:
    return _CURRENT.get().redactor.text(text)


def _finalize(value: object) -> object:
    """A name has to stay true, so a template escapes it by hand, which passes it through here."""
    return value if isinstance(value, Markup | int | float) else _hidden(str(value))


def _action(do: str, **arguments: object) -> Markup:
    """The attribute by which a click has the page's script do this."""
    return Markup('data-act="{}"').format(json.dumps({"do": do, **arguments}, default=str))


def _as_json(value: object) -> Markup:
    return escape(json.dumps(msgspec.to_builtins(value)))


def _excerpt_grid(label: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> Markup:
    return _GRID.format(_as_json(excerpt_grid(label, columns, rows, _CURRENT.get().redactor)))


def _result_grid(label: str, result: Result) -> Markup:
    return _GRID.format(_as_json(result_grid(label, result, _CURRENT.get().redactor)))


def _place(at: Location | Problem | None) -> dict[str, object] | None:
    """What to call it, and where a click leads. A notebook's lines count within its cells."""
    if at is None or at.file is None:
        return None
    key, is_notebook = _CURRENT.get().editable.key_for(at.file), at.file.lower().endswith(".ipynb")
    cell = f", cell {at.cell}" if at.cell and is_notebook else ""
    label = Path(at.file).name + cell + (f", line {at.line}" if at.line else "")
    return {"label": label, "key": key, "line": None if is_notebook else at.line}


def _test_file(name: str) -> Location:
    """pytest names it from a root folder of its own choosing."""
    alike = [f for f in _CURRENT.get().editable.files.values() if str(f).endswith(f"/{name}")]
    return Location(str(alike[0]) if len(alike) == 1 else name)


_PARTS = environment("dltlab.ui")
_PARTS.finalize = _finalize
_PARTS.globals |= {"act": _action, "place": _place, "test_file": _test_file}
_PARTS.globals |= {"grid": _excerpt_grid, "result_grid": _result_grid, "most_rows": MOST_ROWS}
_PARTS.filters |= {
    "message": lambda text: prose.message(_hidden(text)),
    "cause": lambda text: prose.cause(_hidden(text)),
    "notice": lambda each: prose.notice(_hidden(each.message), quotes_rows=bool(each.without_rows)),
    "printed": lambda text: prose.printed(_hidden(text)),
    "commands": lambda lines: prose.commands(_hidden("\n".join(lines))),
    "markdown": lambda text: prose.markdown(_hidden(text)),
    "coloured": lambda source, language: prose.coloured(_hidden(source), language),
    "language": lambda name: LANGUAGES.get(Path(name).suffix.lower()),
    "cell": lambda value: cell_text(value, _hidden),
    "json": _as_json,
    "count_of": count_of,
    "clock": lambda time: f"{time.astimezone():%H:%M:%S}",
}
