"""`doctor`."""

import os
import platform
import shutil
from collections.abc import Callable

import psutil
import typer

from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab
from dltlab.cli.views.verdicts import mark
from dltlab.engine import jars
from dltlab.engine.control import Engine
from dltlab.engine.home import home
from dltlab.engine.installation import VERSIONS, clean_environment, spark_home
from dltlab.engine.java import find_java
from dltlab.errors import DltlabError

_GIGABYTE = 2**30


def examine(as_json: bool) -> None:
    terminal.use_json(as_json)
    examinations: dict[str, Callable[[], str]] = {
        "Python": lambda: f"{platform.python_version()} on {platform.system()}",
        "Spark": _spark,
        "Java": _java,
        "JARs": _jars,
        "Engine": _engine,
        "Room": _room,
        "Lab": _lab,
    }
    findings = []
    for name, examination in examinations.items():
        try:
            is_ok, detail = True, examination()
        except DltlabError as error:
            is_ok, detail = False, f"{error.problem.message} {error.problem.hint or ''}"
        line = terminal.prose(detail, indent=" " * 10)[10:]
        terminal.out.print(
            mark("passed" if is_ok else "failed") + f" {name:<8}" + line, soft_wrap=True
        )
        findings.append({"name": name, "ok": is_ok, "detail": detail})
    is_well = all(finding["ok"] for finding in findings)
    terminal.emit_json({"ok": is_well, "checks": findings})
    if not is_well:
        raise typer.Exit(2)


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
        return (
            f"{len(lacking)} still to fetch. While you have a network, run `dltlab engine start`."
        )
    return f"all present and intact, in {home() / 'jars'}"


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
