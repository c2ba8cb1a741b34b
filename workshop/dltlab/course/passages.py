"""A lesson's passages for one view alone: `<in-page>...</in-page>`, and likewise `in-terminal`."""

import re
from typing import Literal

View = Literal["page", "terminal"]

_PASSAGE = re.compile(r"<in-(page|terminal)>(.*?)</in-\1>", re.DOTALL)
_GONE = "\0"
_TAG = re.compile(r"</?in-(?:page|terminal)>")


def for_view(markdown: str, view: View) -> str:
    marked = _PASSAGE.sub(lambda passage: passage[2] if passage[1] == view else _GONE, markdown)
    # A line that held nothing else goes too, since an empty one would end its paragraph.
    return re.sub(rf"(?m)^ *{_GONE} *\n|{_GONE}", "", marked)


def stray_tags(markdown: str) -> list[str]:
    """Those that a reader would see, since they have no partner or stand in another passage."""
    return _TAG.findall(_PASSAGE.sub(r"\2", markdown))
