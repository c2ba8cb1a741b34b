"""A ZIP file that is made as it is read."""

import io
import stat
import time
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Member:
    # A folder's ends with a slash.
    name: str
    contents: Iterable[bytes] = ()
    # The file whose time and permissions it has.
    origin: Path | None = None


@dataclass
class _Written(io.RawIOBase):
    """It cannot seek, so `zipfile` never goes back to what has been handed on."""

    pieces: list[bytes] = field(default_factory=list)

    def write(self, data: bytes, /) -> int:  # type: ignore[override]
        self.pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)


def zipped(members: Iterable[Member]) -> Iterator[bytes]:
    written = _Written()
    with zipfile.ZipFile(written, "w") as archive:
        for member in members:
            with archive.open(_header(member), "w") as stream:
                for piece in member.contents:
                    stream.write(piece)
                    yield written.take()
    yield written.take()


def _header(member: Member) -> zipfile.ZipInfo:
    if member.origin:
        header = zipfile.ZipInfo.from_file(member.origin, member.name, strict_timestamps=False)
    else:
        header = zipfile.ZipInfo(member.name, time.localtime()[:6])
        header.external_attr = (stat.S_IFREG | 0o644) << 16
    header.compress_type = zipfile.ZIP_STORED if header.is_dir() else zipfile.ZIP_DEFLATED
    return header
