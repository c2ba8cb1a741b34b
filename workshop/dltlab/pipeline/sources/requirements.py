"""The packages that source asks for. We install none, and name those that are missing."""

import re
import sys
from collections.abc import Iterable
from importlib import metadata

_SUPPLIED = ("dlt", "databricks-dlt", "dlt-with-debug", "blipdataforge", "delta-spark", "pyspark")
_FLAGS_WITH_VALUE = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-c")


def missing_packages(requirements: Iterable[str]) -> str | None:
    """A remark on what is missing. Each requirement is what follows `pip install`."""
    names = [name for line in requirements for name in _names(line) if not _is_present(name)]
    if not names:
        return None
    return (
        f"dltlab installs nothing, and {', '.join(names)} is not installed. If the source needs "
        f"it, run `{sys.executable} -m pip install {' '.join(names)}`."
    )


def _names(line: str) -> Iterable[str]:
    words = re.sub(r"""["'\\]|\s#.*|\s*([=<>!~]=?)\s*""", r"\1", line).split()
    for before, word in zip(["", *words], words, strict=False):
        if word in ("install", "pip") or word.startswith("-") or before in _FLAGS_WITH_VALUE:
            continue
        if "egg=" in word:
            yield word.split("egg=")[1]
        elif word.endswith(".whl") or word.startswith("git+"):
            last = word.rstrip("/").rsplit("/", 1)[-1]
            yield last.split("-")[0] if word.endswith(".whl") else re.split(r"\.git|@", last)[0]
        elif name := re.match(r"\w[\w.-]*", word):
            yield name[0]


def _is_present(name: str) -> bool:
    try:
        return name.lower().replace("_", "-") in _SUPPLIED or bool(metadata.version(name))
    except metadata.PackageNotFoundError:
        return False
