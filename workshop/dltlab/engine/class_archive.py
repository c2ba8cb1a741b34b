"""A class-data archive, from which Java starts Spark in about half the time.

The first engine lists the classes that it loads, and the archive is built from that list while
that engine is idle. Java checks the archive against the class path, and ignores one that is stale.
"""

import hashlib
import subprocess
from pathlib import Path

import psutil
from filelock import FileLock

from dltlab.engine.home import fetched
from dltlab.engine.installation import clean_environment

_LIST = "classes.txt"
# Loaded by the first write. A list without it would leave most of the gain out.
_SIGN_OF_USE = b"org/apache/spark/sql/execution/datasources/parquet/ParquetOutputWriter"


def archive_option(java: Path, class_path: str) -> str:
    archive = _archive(java, class_path)
    if archive.exists():
        return f"-XX:SharedArchiveFile={archive}"
    return f"-XX:DumpLoadedClassList={_LIST}"


def of_running(server_pid: int) -> Path:
    return _archive(*_started_with(server_pid))


def build_archive(server_pid: int, scratch: Path, *, is_awaited: bool = False) -> None:
    """At low priority, unless somebody waits for it."""
    listed = scratch / _LIST
    with FileLock(scratch / "classes.lock"):
        if not listed.exists() or _SIGN_OF_USE not in (classes := listed.read_bytes()):
            return
        listed.unlink()  # one attempt
        (scratch / "whole-lines.txt").write_bytes(classes[: classes.rindex(b"\n") + 1])
        java, class_path = _started_with(server_pid)
        command = [
            *(() if is_awaited else ("nice",)),
            *(str(java), "-Xshare:dump", "-Xmx1g", "-cp", class_path),
            *("-XX:SharedClassListFile=whole-lines.txt", "-XX:SharedArchiveFile=classes.jsa"),
        ]
        built = subprocess.run(command, cwd=scratch, env=clean_environment(), capture_output=True)
        if built.returncode == 0:
            archive = _archive(java, class_path)
            for older in archive.parent.glob("classes-*.jsa"):
                older.unlink()
            (scratch / "classes.jsa").replace(archive)


def _started_with(server_pid: int) -> tuple[Path, str]:
    words = psutil.Process(server_pid).cmdline()
    return Path(words[0]), words[words.index("-cp") + 1]


def _archive(java: Path, class_path: str) -> Path:
    built_for = (java, java.stat().st_mtime, class_path)
    return fetched(f"classes-{hashlib.sha256(repr(built_for).encode()).hexdigest()[:12]}.jsa")
