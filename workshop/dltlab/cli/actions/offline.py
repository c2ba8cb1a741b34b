"""`bundle`."""

import platform
import re
import sys
from pathlib import Path

from dltlab.classroom import wheels
from dltlab.classroom.offline_bundle import write_bundle
from dltlab.cli import terminal
from dltlab.cli.actions.baby_names import chosen_download, from_web
from dltlab.cli.actions.context import find_lab
from dltlab.cli.actions.sharing import require_suffix
from dltlab.cli.invocation import quoted_path
from dltlab.course.course import Course
from dltlab.course.lesson_data import LessonData
from dltlab.errors import DltlabError, quoted


def bundle(
    out: Path,
    platforms: list[str],
    pythons: list[str],
    url: str | None,
    file: Path | None,
    practice: bool,
) -> None:
    system = "macos" if sys.platform == "darwin" else "linux"
    platforms = platforms or [f"{system}-{platform.machine().replace('aarch64', 'arm64')}"]
    pythons = pythons or ["{}.{}".format(*sys.version_info)]
    if unknown := [name for name in platforms if name not in wheels.PLATFORMS]:
        hint = (
            f"Choose from {quoted(wheels.PLATFORMS)}. Windows runs dltlab in WSL, which is Linux."
        )
        raise DltlabError("INVALID_FLAGS", f"There is no platform `{unknown[0]}`.", hint)
    if unknown := [name for name in pythons if not re.fullmatch(r"3\.1[1-4]", name)]:
        raise DltlabError("INVALID_FLAGS", f"--python takes 3.11 to 3.14, not `{unknown[0]}`.")
    require_suffix(out, ".tar")
    if url is None and not file and not practice:
        file = LessonData(find_lab(), Course.built_in()).served_file()
    download = chosen_download(url, file, practice) or from_web(url)
    with terminal.spinner() as waiting:
        real = None if download.is_practice else download
        write_bundle(out.absolute(), platforms, pythons, real, waiting)
    terminal.say(f"Wrote {out} ({out.stat().st_size // 2**20} MB).", "bold")
    terminal.say(
        f"A learner runs `tar xf {quoted_path(out)}`, then `python3 dltlab-offline/install.py`."
    )
