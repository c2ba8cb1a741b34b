"""The lab's place in a live class, and whether its progress has arrived there."""

import time
from functools import lru_cache

from dltlab.catalog.lab import Lab
from dltlab.course.identity import IdentityFile
from dltlab.course.membership import Delivery, MembershipFile
from dltlab.ui.parts.rendering import Renderer

_WAKE_SECONDS = 5


def follow_class(lab: Lab) -> Delivery | None:
    """Also starts a sender for what a reboot or a kill has left unsent."""
    delivery = MembershipFile(lab).delivery()
    if delivery and delivery.is_due:
        _wake_once(lab, time.monotonic() // _WAKE_SECONDS)
    return delivery


def live_class_part(render: Renderer, lab: Lab, delivery: Delivery | None) -> dict[str, object]:
    name = "" if delivery and delivery.state == "paused" else IdentityFile(lab).last_name()
    return {"live-class": render("live_class", delivery=delivery, name=name)}


@lru_cache(maxsize=1)
def _wake_once(lab: Lab, _period: float) -> None:
    """So that a sender that cannot start is not started again at every look."""
    MembershipFile(lab).wake_sender()
