"""What a user takes out of the lab as one file. None of it holds the lab's secrets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Attachment:
    name: str
    # Made as it is read, so it can be of any size, and can be read only once.
    contents: Iterable[bytes]
    # What its user has to know, such as what was left out.
    notes: Sequence[str] = ()
