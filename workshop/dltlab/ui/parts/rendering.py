"""Fills in the page's parts. Each value is escaped, and has its secrets hidden."""

import json
from collections.abc import Collection, Sequence
from contextvars import ContextVar
from pathlib import Path

from markupsafe import Markup, escape

from dltlab.catalog.redaction import Redactor
from dltlab.errors import Location, Problem
from dltlab.report.pages import environment
from dltlab.ui.editor.editable_files import LANGUAGES, EditableFiles
from dltlab.ui.parts import prose
from dltlab.values.kinds import is_number
from dltlab.values.text import cell_text, shortened, spark_text

_LONGEST_CELL = 2000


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
    return escape(json.dumps(value))


def _grid(
    label: str,
    columns: Sequence[str],
    rows: Sequence[Sequence[object]],
    types: Sequence[str] = (),
    marks: Sequence[Collection[str]] = (),
) -> Markup:
    """`marks` has, for each row, the columns to draw the eye to."""
    redactor = _CURRENT.get().redactor

    def cell(value: object) -> str | None:
        return None if value is None else shortened(_hidden(spark_text(value)), _LONGEST_CELL)

    table = {
        "label": label,
        "columns": [
            {"name": redactor.column(name), "type": _hidden(types[n]) if types else None}
            | {"isNumber": any(is_number(row[n]) for row in rows)}
            for n, name in enumerate(columns)
        ],
        "rows": [list(map(cell, row)) for row in rows],
        "marks": [[n for n, name in enumerate(columns) if name in marked] for marked in marks],
    }
    return Markup('<div class="grid" data-grid="{}"></div>').format(_as_json(table))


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
_PARTS.globals |= {"act": _action, "grid": _grid, "place": _place, "test_file": _test_file}
_PARTS.filters |= {
    "message": lambda text: prose.message(_hidden(text)),
    "markdown": lambda text: prose.markdown(_hidden(text)),
    "coloured": lambda source, language: prose.coloured(_hidden(source), language),
    "language": lambda name: LANGUAGES.get(Path(name).suffix.lower()),
    "cell": lambda value: cell_text(value, _hidden),
    "json": _as_json,
    "count_of": lambda number, noun: f"{number:,} {noun}{'' if number == 1 else 's'}",
    "clock": lambda time: f"{time.astimezone():%H:%M:%S}",
}
