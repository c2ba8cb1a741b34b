"""The quick tier, and how the whole suite is shared between two processes. A pytest plugin."""

import os

import psutil
import pytest

pytest.register_assert_rewrite("support")

BYTES_FOR_EACH_PROCESS = 2.5 * 2**30
SLOWEST = "test_lessons.py"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out tests marked jvm or slow")
    parser.addoption("--warm", action="store_true", help="use your warm engine, and leave it on")


@pytest.fixture(scope="session", autouse=True)
def no_java_when_quick(pytestconfig, tmp_path_factory):
    """A test that lacks its mark fails. Both ways to find Java lead to one that cannot run."""
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("quick"):
            folder = tmp_path_factory.mktemp("mark-this-test-jvm")
            (folder / "bin").mkdir()
            (folder / "bin/java").write_text("#!/bin/sh\nexit 1\n")
            (folder / "bin/java").chmod(0o755)
            patch.setenv("JAVA_HOME", str(folder))
            patch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
        yield


@pytest.hookimpl(tryfirst=True)  # xdist's own answer is every core
def pytest_xdist_auto_num_workers(config):
    are_files_named = config.args_source == pytest.Config.ArgsSource.ARGS
    has_room = psutil.virtual_memory().available >= 2 * BYTES_FOR_EACH_PROCESS
    return 2 if has_room and (os.cpu_count() or 1) >= 2 and not are_files_named else 0


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    heavy = [item for item in items if any(map(item.get_closest_marker, ("jvm", "slow")))]
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=heavy)
        items[:] = [item for item in items if item not in heavy]
    if hasattr(config, "workerinput"):
        for item in items:  # a module's fixtures are then built once
            item.add_marker(pytest.mark.xdist_group(item.nodeid.split("::")[0]))
        # The largest pieces go first, so that both processes end together.
        slow_files = {item.path for item in heavy}
        items.sort(key=lambda item: (item.path.name != SLOWEST, item.path not in slow_files))
