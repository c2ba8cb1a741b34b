"""The JARs that pyspark lacks: fetched once, and checked by hash."""

import hashlib
import io
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from filelock import FileLock

from dltlab.atomic import replace_file
from dltlab.engine.home import fetched, home
from dltlab.engine.installation import spark_home
from dltlab.errors import DltlabError

MIRROR_SETTING = "DLTLAB_MAVEN_MIRROR"


@dataclass(frozen=True)
class Jar:
    group: str
    artifact: str
    version: str
    sha256: str

    @property
    def path(self) -> Path:
        return fetched(f"jars/{self.artifact}-{self.version}.jar")

    def address_in(self, repository: str) -> str:
        folders = (*self.group.split("."), self.artifact, self.version)
        return "/".join((repository.rstrip("/"), *folders, self.path.name))

    def matches(self, contents: bytes) -> bool:
        return hashlib.sha256(contents).hexdigest() == self.sha256


def pinned_jars(group: str) -> list[Jar]:
    """The JARs listed in `<group>.jars` beside this file."""
    lines = Path(__file__).with_name(f"{group}.jars").read_text().splitlines()
    return [Jar(*line.split()) for line in lines]


def all_jars() -> list[Jar]:
    return [jar for group in ("delta", "connector", "broker") for jar in pinned_jars(group)]


def missing(jars: Sequence[Jar]) -> list[Jar]:
    return [jar for jar in jars if not (jar.path.is_file() and jar.matches(jar.path.read_bytes()))]


def fetch(jars: Sequence[Jar], report: Callable[[str], None]) -> None:
    if not missing(jars):
        return
    folder = home() / "jars"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        wanted = missing(jars)
        repository = os.environ.get(MIRROR_SETTING) or _maven_central()
        for number, jar in enumerate(wanted, start=1):
            step = f"Fetching JAR {number} of {len(wanted)}, needed once: {jar.path.name}"
            _fetch_one(jar, repository, step, report)


def _fetch_one(jar: Jar, repository: str, step: str, report: Callable[[str], None]) -> None:
    from dltlab import web  # slow to import, and seldom needed

    def progress(done: int, total: int | None) -> None:
        if done >= 2**20:
            report(f"{step}, {done >> 20}{f' of {total >> 20}' if total else ''} MB")

    report(step)
    buffer = io.BytesIO()
    try:
        web.fetch(jar.address_in(repository), buffer, progress)
    except DltlabError as error:
        raise _failed(error.problem.message) from error
    if not jar.matches(buffer.getvalue()):
        raise _failed(f"{jar.path.name} arrived damaged, or a login page came in its place.")
    try:
        replace_file(jar.path, buffer.getvalue())
    except PermissionError as error:
        raise _failed(f"{jar.path} is damaged or missing, and you may not replace it.") from error


def _maven_central() -> str:
    """Its address as Spark knows it, which is the default of the Ivy that pyspark ships."""
    with ZipFile(next((spark_home() / "jars").glob("ivy-*.jar"))) as ivy:
        constants = ivy.read("org/apache/ivy/plugins/resolver/IBiblioResolver.class")
    address: bytes = re.findall(rb"https://[\w.]+/maven2/", constants)[0]
    return address.decode()


def _failed(cause: str) -> DltlabError:
    return DltlabError(
        "JAR_FETCH_FAILED",
        cause,
        f"Mend that, and run `dltlab engine start`. Behind a firewall, set {MIRROR_SETTING} to a "
        "Maven mirror. With no network, install from the offline bundle that `dltlab bundle` "
        "makes on a machine that has one.",
    )
