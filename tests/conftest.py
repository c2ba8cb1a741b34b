import os
import shutil
import socket
from contextlib import nullcontext
from pathlib import Path

import pytest
from maintenance.scratch_home import scratch_home

from dltlab.catalog.lab import Lab
from dltlab.engine.home import home
from support.project import Project
from support.web_server import WebServer

REAL_DATA = Path(__file__).parents[2] / "shared" / "data" / "baby-names-2007-2023.csv"


@pytest.fixture(scope="session", autouse=True)
def own_home(pytestconfig, tmp_path_factory):
    """One engine for each process, apart from the user's, but with the JARs already fetched."""
    is_warm = pytestconfig.getoption("warm")
    with (
        nullcontext(home()) if is_warm else scratch_home(tmp_path_factory.mktemp("home")) as folder,
        pytest.MonkeyPatch.context() as patch,
        socket.socket() as closed,
    ):
        for name in [name for name in os.environ if name.startswith("DLTLAB_")]:
            if name not in ("DLTLAB_MAVEN_MIRROR", "DLTLAB_HOME"):
                patch.delenv(name)
        # No test may reach the state's server. The port is held, so that nothing else gets it.
        closed.bind(("127.0.0.1", 0))
        patch.setenv("DLTLAB_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/rows.csv")
        # As on a laptop with 4 GB, where the whole course has to pass.
        patch.setenv("DLTLAB_ENGINE_MEMORY", "1536m")
        patch.setenv("COLUMNS", "80")
        # With it, each command compiles dltlab anew, and no test could find a stray cache.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield folder


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "lab").create()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    """For a module whose cases share one pipeline."""
    return Project(tmp_path_factory.mktemp("project"))


@pytest.fixture
def server():
    with WebServer() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright  # slow to load, and few tests need it

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("install Chromium to test the pages")
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def real_data():
    file = Path(os.environ.get("BABY_NAMES_CSV", REAL_DATA))
    if not file.is_file():
        pytest.skip("set BABY_NAMES_CSV to the state's baby-names file, years 2007 to 2023")
    return file.read_bytes()
