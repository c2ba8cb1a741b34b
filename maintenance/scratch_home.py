"""An engine apart from the user's, for tests, benchmarks and the crash test."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from dltlab.engine.control import Engine
from dltlab.engine.home import home


@contextmanager
def scratch_home(folder: Path) -> Iterator[Path]:
    """Makes `folder` DLTLAB_HOME. It shares the user's JARs, so that they are fetched only once."""
    usual = home()
    (usual / "jars").mkdir(parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    (folder / "jars").symlink_to(usual / "jars")
    os.environ["DLTLAB_HOME"] = str(folder)
    try:
        yield folder
    finally:
        Engine.warm().stop()
        os.environ["DLTLAB_HOME"] = str(usual)


def own_processes() -> list[psutil.Process]:
    """All others that use this DLTLAB_HOME: servers, workers and commands."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("DLTLAB_HOME") == str(home()) and process.pid != os.getpid():
                found.append(process)
    return found
