"""The user's own folder for JARs and running engines."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

import platformdirs


def home() -> Path:
    chosen = os.environ.get("DLTLAB_HOME")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("dltlab")


def fetched(name: str) -> Path:
    """Where a file that is got only once is, or belongs. Many users may share one copy."""
    shared = os.environ.get("DLTLAB_SHARED")
    if shared and (file := Path(shared, name).absolute()).is_file():
        return file
    return home() / name


def warm_engine_folder() -> Path:
    return home() / "engine"


def private_folder(path: Path) -> Path:
    path.mkdir(parents=True, exist_ok=True)
    path.chmod(0o700)
    return path


def plain_alias(target: Path) -> Path:
    """A link to `target` whose name is safe in a glob, a URI and a SQL identifier.

    Spark and DuckDB take the `[2]` of `My Course [2]` as a pattern and find no files.
    """
    target = target.resolve()
    link = private_folder(home() / "links") / hashlib.sha256(bytes(target)).hexdigest()[:16]
    with suppress(FileExistsError):
        link.symlink_to(target)
    return link


def without_aliases(text: str) -> str:
    """A message of Spark's, with each link's target in place of the link."""

    def target(found: re.Match[str]) -> str:
        return str(Path(found[1]).resolve())

    folder = re.escape(str(home() / "links"))
    return re.sub(rf"(?:file:/{{0,2}}(?=/))?({folder}/[0-9a-f]{{16}})", target, text)
