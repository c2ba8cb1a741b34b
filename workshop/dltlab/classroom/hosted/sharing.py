"""The folder that all seats read: the JARs, the class archive and the download."""

import os
import shutil
from pathlib import Path

from dltlab.atomic import replace_file
from dltlab.classroom.hosted import hub_process
from dltlab.classroom.hosted.accounts import NOBODY
from dltlab.classroom.hosted.record import Room
from dltlab.classroom.hosted.stages import Report, run_stage
from dltlab.course.download import Download
from dltlab.engine import jars
from dltlab.errors import DltlabError

DATA = "baby-names.csv"


def share_data(room: Room, download: Download) -> None:
    if download.is_practice:  # each lab makes up its own
        (room.shared / DATA).unlink(missing_ok=True)
    else:
        replace_file(room.shared / DATA, download.served)


def prepare(room: Room, report: Report) -> None:
    """By the seats' installation and with their settings, or the archive would not fit them."""
    (room.shared / "jars").mkdir(parents=True, exist_ok=True)
    for jar in jars.all_jars():
        if jar.path.is_file():
            replace_file(room.shared / "jars" / jar.path.name, jar.path.read_bytes())
    environment = {k: v for k, v in os.environ.items() if k not in ("DLTLAB_SHARED", "JAVA_HOME")}
    environment |= room.plan.variables | hub_process.marked(room)
    environment["DLTLAB_HOME"] = str(room.shared)
    command = room.python("dltlab", "doctor", "--prepare", "--practice")
    try:
        run_stage(room, "Preparing Spark", command, environment, report)
    finally:
        hub_process.stop(room)  # the engine bears the room's mark too
    for path in room.shared.iterdir():
        if path.is_dir() and path.name != "jars":
            shutil.rmtree(path)
    for path in room.shared.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)


def require_readable(shared: Path) -> None:
    ran = NOBODY.run(["find", f"{shared}/jars/", "-name", "*.jar", "-readable"])
    if not ran.stdout:
        raise DltlabError(
            "ROOM_SHARED_UNUSABLE",
            f"Seats can read no JARs in {shared}.",
            "Fill it by `dltlab doctor --prepare`, with DLTLAB_HOME set to it, or drop --shared.",
        )
