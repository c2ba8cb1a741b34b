"""What a learner's lab and the instructor's server say to each other."""

from typing import Annotated

from msgspec import Meta, Struct

from dltlab.course.identity import MOST_EARLIER_IDS

JOIN, HAND_IN, LEAVE = "/join", "/hand-in", "/leave"
LARGEST_MESSAGE_BYTES = 4096


class Application(Struct, kw_only=True):
    code: str
    name: str
    lab_id: Annotated[str, Meta(max_length=64)]
    # From an earlier joining of this class.
    key: str | None = None
    # Those of the lab's Identity, which prove its ids. An earlier release sends neither.
    secret: str | None = None
    earlier: Annotated[dict[str, int], Meta(max_length=MOST_EARLIER_IDS)] = {}


class Admission(Struct):
    key: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_-]{1,100}\Z")]


class Refusal(Struct):
    code: Annotated[str, Meta(pattern=r"\A[A-Z_]{1,40}\Z")]
    message: str
    hint: str | None = None


def plain_code(code: str) -> str:
    """It is copied from a wall, so case, spaces and dashes do not count."""
    return "".join(filter(str.isalnum, code)).upper()
