"""The names that the editor offers: those of `dlt`, and the lab's datasets and columns."""

import ast
from contextlib import suppress
from functools import cache
from pathlib import Path

import dltlab
from dltlab.catalog.delta.reader import column_types
from dltlab.catalog.lab import Lab
from dltlab.catalog.redaction import Redactor
from dltlab.catalog.tables import Catalog
from dltlab.errors import DltlabError
from dltlab.events.results import UpdateResult

_API_MODULES = ("datasets", "flows", "callbacks", "dlt")


def completions(lab: Lab, update: UpdateResult, redactor: Redactor) -> dict[str, object]:
    """The datasets of this update come first."""
    catalog = Catalog(lab)
    known = {n: (d.info.kind, dict(d.info.columns or ())) for n, d in update.datasets.items()}
    for table in catalog.tables():
        if not (table.query or (table.name in known and known[table.name][1])):
            with suppress(DltlabError):
                known[table.name] = table.kind, column_types(catalog.data_folder(table))
    datasets = [
        {"name": name.name, "full": str(name), "kind": kind, "isOwn": name in update.datasets}
        | {"columns": {redactor.column(c): redactor.text(type) for c, type in columns.items()}}
        for name, (kind, columns) in known.items()
    ]
    return {"dlt": dlt_names(), "datasets": datasets}


@cache
def dlt_names() -> list[dict[str, str]]:
    """From its source, since to import it is to import pyspark."""
    api = Path(dltlab.__file__).parent / "api"
    nodes = [n for name in _API_MODULES for n in ast.parse((api / f"{name}.py").read_text()).body]
    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    assigned = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    names = []
    for name in ast.literal_eval(assigned["__all__"]):
        function = functions.get(ast.unparse(assigned[name]) if name in assigned else name)
        arguments = [*function.args.args, *function.args.kwonlyargs] if function else []
        about = ast.get_docstring(function) if function else None
        signature = f"({', '.join(argument.arg for argument in arguments)})" if function else ""
        names.append(
            {"name": name, "signature": signature, "about": (about or "").replace("`", "")}
        )
    return names
