"""The JARs that pyspark lacks: fetched once with the Ivy that it ships, and checked by hash."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from dltlab.engine.home import home
from dltlab.engine.installation import clean_environment, spark_home
from dltlab.engine.java import Java
from dltlab.errors import DltlabError

MIRROR_SETTING = "DLTLAB_MAVEN_MIRROR"
_SILENCE_MILLISECONDS = 8000


@dataclass(frozen=True)
class Jar:
    group: str
    artifact: str
    version: str
    sha256: str

    @property
    def path(self) -> Path:
        return home() / "jars" / f"{self.artifact}-{self.version}.jar"

    def is_at(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def pinned_jars(group: str) -> list[Jar]:
    """The JARs listed in `<group>.jars` beside this file."""
    lines = Path(__file__).with_name(f"{group}.jars").read_text().splitlines()
    return [Jar(*line.split()) for line in lines]


def all_jars() -> list[Jar]:
    return [jar for group in ("delta", "connector", "broker") for jar in pinned_jars(group)]


def missing(jars: Sequence[Jar]) -> list[Jar]:
    return [jar for jar in jars if not jar.is_at(jar.path)]


def fetch(jars: Sequence[Jar], java: Java, report: Callable[[str], None]) -> None:
    folder = home() / "jars"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        wanted = missing(jars)

        def place(jar: Jar) -> None:
            with tempfile.TemporaryDirectory(dir=folder, prefix=".fetch-") as scratch:
                _download(jar, java, Path(scratch)).replace(jar.path)

        # Each takes a JVM of its own, which mostly waits.
        with ThreadPoolExecutor(3) as pool:
            fetched = pool.map(place, wanted)
            for number, jar in enumerate(wanted, start=1):
                report(f"Fetching JAR {number} of {len(wanted)}, needed once: {jar.path.name}")
                next(fetched)


def _download(jar: Jar, java: Java, scratch: Path) -> Path:
    mirror = os.environ.get(MIRROR_SETTING)
    root = f'root="{escape(mirror)}"' if mirror else ""
    # Settings of our own keep Ivy away from ~/.m2 and ~/.ivy2, whose state we cannot trust.
    (scratch / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="only"/><resolvers>'
        f'<ibiblio name="only" m2compatible="true" usepoms="false" {root} checksums=""/>'
        "</resolvers></ivysettings>"
    )
    command = [
        *(str(java.executable), "-XX:TieredStopAtLevel=1"),
        f"-Dsun.net.client.defaultConnectTimeout={_SILENCE_MILLISECONDS}",
        f"-Dsun.net.client.defaultReadTimeout={_SILENCE_MILLISECONDS}",
        *_proxy_options(mirror),
        *("-jar", str(next((spark_home() / "jars").glob("ivy-*.jar")))),
        *("-settings", "ivy.xml", "-cache", str(scratch / "cache")),
        *("-dependency", jar.group, jar.artifact, jar.version),
    ]
    subprocess.run(command, cwd=scratch, env=clean_environment(), capture_output=True)
    fetched = next(scratch.rglob(jar.path.name), None)
    if fetched and jar.is_at(fetched):
        return fetched
    cause = "arrived damaged" if fetched else "could not be downloaded"
    raise DltlabError(
        "JAR_FETCH_FAILED",
        f"{jar.path.name} {cause} from {'your mirror' if mirror else 'Maven Central'}.",
        f"Check the network and run `dltlab engine start`. Behind a firewall, set {MIRROR_SETTING} "
        "to a Maven mirror that needs no login. With no network, install from the offline bundle "
        "that `dltlab bundle` makes on a machine that has one.",
    )


def _proxy_options(mirror: str | None) -> list[str]:
    """Java ignores the proxy variables that pip and requests honour."""
    from urllib.request import getproxies, proxy_bypass

    if mirror and proxy_bypass(urlsplit(mirror).netloc):
        return []
    options = []
    for scheme, address in getproxies().items():
        proxy = urlsplit(address if "//" in address else f"//{address}")
        if scheme in ("http", "https") and proxy.hostname:
            options.append(f"-D{scheme}.proxyHost={proxy.hostname}")
            options.append(f"-D{scheme}.proxyPort={proxy.port or 80}")
    return options
