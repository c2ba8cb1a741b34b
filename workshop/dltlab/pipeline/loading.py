"""Runs a pipeline's source files, each in a namespace of its own, to collect what they declare."""

import linecache
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyspark import cloudpickle

from dltlab.pipeline.diagnosis import diagnosed
from dltlab.pipeline.locations import is_users
from dltlab.pipeline.registry import Registry
from dltlab.pipeline.scopes import LoadingScope
from dltlab.pipeline.seam.session import Seam
from dltlab.pipeline.settings import Pipeline
from dltlab.text import read_text


def load_pipeline(pipeline: Pipeline, seam: Seam, given: Mapping[str, Any]) -> Registry:
    registry = Registry(pipeline, lambda: seam.namespace)
    scope = LoadingScope(seam, registry=registry)
    if pipeline.root_path:
        sys.path.insert(0, str(pipeline.root_path))
    with registry.collecting(), diagnosed(None):
        for file in pipeline.sources:
            with seam.entering(scope, pipeline.namespace):
                run_python(file, dict(given))
    scope.check_reads()
    registry.check()
    ship_own_modules()
    return registry


def run_python(file: Path, namespace: dict[str, Any]) -> None:
    text = read_text(file)
    # Errors quote the text that ran, even if the file is saved again meanwhile.
    linecache.cache[str(file)] = (len(text), None, text.splitlines(keepends=True), str(file))
    os.chdir(file.parent)
    sys.path.insert(0, str(file.parent))
    namespace |= {"__name__": "__main__", "__file__": str(file)}
    exec(compile(text, file, "exec", dont_inherit=True), namespace)


def ship_own_modules() -> None:
    """The engine cannot import the user's modules, so their UDFs have to travel whole."""
    for name, module in list(sys.modules.items()):
        if name != "__main__" and is_users(vars(module).get("__file__") or ""):
            cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]
