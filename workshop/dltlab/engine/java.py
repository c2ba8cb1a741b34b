"""Finding a Java that Spark runs on, and saying how to get one."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from dltlab.errors import DltlabError

OLDEST_JAVA = 17

_INSTALLERS = {
    "apt-get": [["update"], ["install", "-y", "openjdk-{apt_version}-jre-headless"]],
    "dnf": [["install", "-y", "java-21-openjdk-headless"]],
    "zypper": [["install", "-y", "java-21-openjdk-headless"]],
    "pacman": [["-S", "--noconfirm", "jre21-openjdk-headless"]],
    "apk": [["add", "openjdk21-jre-headless"]],
    "brew": [["install", "--cask", "temurin@21"]],
}


@dataclass(frozen=True)
class Java:
    home: Path
    version: int

    @property
    def executable(self) -> Path:
        return self.home / "bin" / "java"


def find_java() -> Java:
    """The Java that JAVA_HOME names, else the one on the PATH."""
    java_home = os.environ.get("JAVA_HOME")
    executable = shutil.which("java", path=str(Path(java_home, "bin")) if java_home else None)
    java = _inspect(executable) if executable else None
    if java and java.version >= OLDEST_JAVA:
        return java

    needed = f"Spark needs Java {OLDEST_JAVA} or newer."
    install = _install_advice()
    if java_home:
        found = f"Java {java.version}" if java else "no working Java"
        raise DltlabError(
            "JAVA_HOME_UNUSABLE",
            f"JAVA_HOME points at {java_home}, which holds {found}. {needed}",
            f"Run `unset JAVA_HOME`, or point it at a newer Java. {install}",
        )
    if java:
        raise DltlabError(
            "JAVA_TOO_OLD",
            f"The Java on your PATH, {executable}, is Java {java.version}. {needed}",
            f"{install} If you have a newer one, point JAVA_HOME at it.",
        )
    raise DltlabError("JAVA_MISSING", f"There is no Java on your PATH. {needed}", install)


def install_commands() -> list[list[str]]:
    """What installs Java with this system's package manager; empty if we know of none."""
    tool = next((tool for tool in _INSTALLERS if shutil.which(tool)), None)
    if tool is None:
        return []
    prefix = [tool] if tool == "brew" or os.geteuid() == 0 else ["sudo", tool]
    # Debian 13 dropped Java 17, which is the only one that Debian 12 has.
    release = Path("/etc/debian_version")
    major = release.read_text().split(".")[0] if release.exists() else ""
    apt_version = 21 if major.isdigit() and int(major) >= 13 else 17
    return [
        [*prefix, *(word.format(apt_version=apt_version) for word in step)]
        for step in _INSTALLERS[tool]
    ]


def _install_advice() -> str:
    commands = " && ".join(shlex.join(command) for command in install_commands())
    return f"To install it, run `{commands}`." if commands else "Get it from adoptium.net."


def _inspect(executable: str) -> Java | None:
    try:
        report = subprocess.run(
            [executable, "-XshowSettings:properties", "-version"],
            capture_output=True,
            text=True,
            timeout=30,
        ).stderr
    except (OSError, subprocess.TimeoutExpired):
        return None
    version = re.search(r'version "(?:1\.)?(\d+)', report)  # Java 8 calls itself 1.8
    if version is None:
        return None
    # Ask Java where it lives: the command may be a link or a version manager's shim.
    home = re.search(r"java\.home = (.+)", report)
    return Java(Path(home[1]) if home else Path(executable).resolve().parents[1], int(version[1]))
