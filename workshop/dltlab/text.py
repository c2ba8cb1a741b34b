"""Reading the text files that people save."""

from pathlib import Path

from charset_normalizer import from_bytes

from dltlab.errors import DltlabError, Location

LARGEST_SOURCE_BYTES = 10 * 2**20


def decode(data: bytes) -> str | None:
    """The text, with `\\n` for each line end; None if the bytes are not text."""
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    return None if match is None else str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_text(file: Path, limit: int = LARGEST_SOURCE_BYTES) -> str:
    if file.stat().st_size > limit:
        raise DltlabError(
            "FILE_TOO_LARGE",
            f"{file.name} is larger than {limit // 2**20} MB, the limit for such a file.",
            at=Location(str(file)),
        )
    text = decode(file.read_bytes())
    if text is None or "\0" in text:
        hint = "Save it as plain text, in UTF-8."
        raise DltlabError("NOT_TEXT", f"{file.name} is not a text file.", hint, Location(str(file)))
    return text
