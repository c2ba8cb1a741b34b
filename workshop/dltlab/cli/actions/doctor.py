"""`doctor`."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import psutil

from dltlab.atomic import replace_file
from dltlab.cli import terminal
from dltlab.cli.actions.baby_names import chosen_download, from_web
from dltlab.cli.actions.context import find_lab
from dltlab.cli.views.verdicts import mark
from dltlab.course.download import Download, kept_on_this_machine
from dltlab.engine import class_archive, jars
from dltlab.engine.control import Engine
from dltlab.engine.home import home
from dltlab.engine.installation import VERSIONS, clean_environment, spark_home
from dltlab.engine.java import find_java
from dltlab.errors import DltlabError
from dltlab.runner.warm_up import warm_up
from dltlab.testing import Workspace

_GIGABYTE = 2**30


def examine(prepare: bool, url: str | None, file: Path | None, practice: bool) -> None:
    if (url or file or practice) and not prepare:
        raise DltlabError("INVALID_FLAGS", "--url, --file and --practice go with --prepare.")
    examinations: dict[str, Callable[[], str]] = {
        "Python": lambda: f"{platform.python_version()} on {platform.system()}",
        "Spark": _spark,
        "Java": _java,
        "JARs": _jars,
        "Engine": _engine,
        "Room": _room,
        "Lab": _lab,
    }
    if prepare:
        examinations |= {
            "JARs": _fetch_jars,
            "Data": lambda: _keep_data(chosen_download(url, file, practice) or from_web(url)),
            "Trial": _write_a_table,
            "Start": _build_archive,
        }
        del examinations["Engine"]
    findings = []
    for name, examination in examinations.items():
        try:
            is_ok, detail = True, examination()
        except DltlabError as error:
            is_ok, detail = False, terminal.with_hint(error.problem)
        line = terminal.prose(detail, indent=" " * 10)[10:]
        terminal.show_unwrapped(mark("passed" if is_ok else "failed") + f" {name:<8}" + line)
        findings.append({"name": name, "ok": is_ok, "detail": detail})
    is_well = all(finding["ok"] for finding in findings)
    terminal.emit_json({"ok": is_well, "checks": findings})
    if not is_well:
        raise SystemExit(2)


def _spark() -> str:
    spark_home()
    versions = ", ".join(f"{package} {version}" for package, version in VERSIONS.items())
    ignored = ", ".join(sorted(os.environ.keys() - clean_environment().keys()))
    return f"{versions}. Ignoring {ignored}" if ignored else versions


def _java() -> str:
    java = find_java()
    return f"{java.version}, in {java.home}"


def _jars() -> str:
    if lacking := jars.missing(jars.pinned_jars("delta")):
        return f"{len(lacking)} to fetch. While online, run `dltlab doctor --prepare`."
    return f"all present and intact, in {jars.pinned_jars('delta')[0].path.parent}"


def _engine() -> str:
    state = Engine.warm().status()
    if state and state.problem:
        raise DltlabError.of(state.problem)
    return state.detail.lower() if state else "stopped; it starts when needed"


def _room() -> str:
    memory, disk = psutil.virtual_memory().total, shutil.disk_usage(home()).free
    found = f"{memory / _GIGABYTE:.0f} GB of memory, {disk / _GIGABYTE:.0f} GB free on disk"
    if memory < 2 * _GIGABYTE or disk < _GIGABYTE / 2:
        raise DltlabError(
            "TOO_LITTLE_ROOM", f"{found}.", "Spark needs 2 GB, and half a GB of disk."
        )
    return found


def _lab() -> str:
    lab = find_lab()
    if not os.access(next(f for f in (lab.root, *lab.root.parents) if f.exists()), os.W_OK):
        raise DltlabError("LAB_READ_ONLY", f"You cannot write to {lab.root}.", "Use --lab.")
    return str(lab.root) if lab.exists else f"none yet; it will be {lab.root}"


def _fetch_jars() -> str:
    with terminal.spinner() as waiting:
        jars.fetch(jars.all_jars(), waiting)
    return f"all {len(jars.all_jars())} present and intact, Kafka's too"


def _keep_data(download: Download) -> str:
    if download.is_practice:
        return "none kept; `dltlab download --practice` makes up its own"
    replace_file(kept_on_this_machine(), download.served)
    return f"{len(download.names):,} baby names, kept in {kept_on_this_machine()}"


def _write_a_table() -> str:
    with tempfile.TemporaryDirectory() as folder, terminal.spinner("Writing a table") as waiting:
        workspace, source = Workspace(Path(folder, "lab")), Path(folder, "trial.sql")
        workspace.runner.on_wait = lambda step: waiting(step or "Writing a table")
        source.write_text("CREATE MATERIALIZED VIEW trial AS SELECT * FROM range(3)")
        workspace.run(source)
        return f"Spark wrote a Delta table, and its {len(workspace.rows('trial'))} rows read back"


def _build_archive() -> str:
    engine = Engine.warm()
    with terminal.spinner("Making Spark start faster, once") as waiting, engine.session(waiting):
        state = engine.status()
        assert state and state.server
        if not (archive := class_archive.of_running(state.server.pid)).exists():
            warm_up()
            class_archive.build_archive(state.server.pid, engine.folder.scratch, is_awaited=True)
    return f"{'from a' if archive.exists() else 'slower, with no'} class-data archive"
