"""Getting the baby names: from the state, from a file, or made up."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

from dltlab.course.baby_names import FIRST_YEAR, Name, as_csv, read_names
from dltlab.course.course import Course
from dltlab.course.practice_names import practice_names
from dltlab.engine.home import fetched
from dltlab.errors import DltlabError
from dltlab.web import LARGEST_DOWNLOAD_BYTES, Progress, fetch

ADDRESSES = (
    "https://health.data.ny.gov/api/views/jxy9-yhdk/rows.csv",
    "https://health.data.ny.gov/resource/jxy9-yhdk.csv?$limit=10000000",
)


@dataclass(frozen=True)
class Download:
    origin: str
    served: bytes
    names: list[Name]
    is_practice: bool = False


def addresses(url: str | None = None) -> tuple[str, ...]:
    chosen = url or os.environ.get("DLTLAB_URL")
    return (chosen,) if chosen else ADDRESSES


def from_web(urls: tuple[str, ...], progress: Progress) -> Download:
    failures = []
    for url in urls:
        try:
            return _from_address(url, progress)
        except DltlabError as error:
            failures.append(" ".join(filter(None, (error.problem.message, error.problem.hint))))
    raise DltlabError(
        "DOWNLOAD_FAILED",
        "\n".join(failures),
        "Nothing was changed. If you have the CSV, run `dltlab download --file PATH`. "
        "To go on without a network, run `dltlab download --practice`.",
    )


def from_file(file: Path) -> Download:
    if not file.is_file():
        raise DltlabError("FILE_NOT_FOUND", f"There is no file {file}.")
    if file.stat().st_size > LARGEST_DOWNLOAD_BYTES:
        message = f"{file} is over {LARGEST_DOWNLOAD_BYTES // 2**20} MB. The real file has about 3."
        raise DltlabError("FILE_TOO_LARGE", message)
    served = file.read_bytes()
    return Download(str(file), served, read_names(served, str(file)))


def kept_on_this_machine() -> Path:
    """Where `doctor --prepare` and the offline bundle leave the file."""
    return fetched("baby-names.csv")


def for_practice() -> Download:
    names = practice_names(Course.built_in().data)
    return Download("the practice generator", as_csv(names).encode(), names, is_practice=True)


def _from_address(url: str, progress: Progress) -> Download:
    buffer = io.BytesIO()
    had_end_mark = fetch(url, buffer, progress)
    served = buffer.getvalue()
    names = read_names(served, url)
    looks_whole = served.endswith(b"\n") and any(name.year == FIRST_YEAR for name in names)
    if not (had_end_mark or looks_whole):
        raise DltlabError("DOWNLOAD_FAILED", f"The download of {url} stopped halfway.")
    return Download(url, served, names)
