"""Joining a live class, and leaving it."""

from dltlab.classroom.live import client
from dltlab.course.membership import MembershipFile
from dltlab.operations.subjects import SubjectChanged
from dltlab.ui.handlers.base import Handlers, on_any_lesson


@on_any_lesson
class LiveClassHandlers(Handlers):
    def join_class(self, address: str, code: str, name: str) -> None:
        client.join(self._context.tutor().lab, address.strip(), code, name)

    def leave_class(self, address: str, code: str) -> None:
        """The class that the tab showed."""
        lab = self._context.lab
        membership = MembershipFile(lab).read()
        if membership and (membership.address, membership.code) != (address, code):
            raise SubjectChanged(
                "CLASS_CHANGED",
                f"This lab has joined another class since, at {membership.address}.",
                "It is still in that one.",
            )
        client.leave(lab)
