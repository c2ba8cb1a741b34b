"""What all handlers share."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import TypeVar

from dltlab.errors import DltlabError
from dltlab.ui.page_state import PageState
from dltlab.ui.state.jobs import Job

_Handlers = TypeVar("_Handlers", bound="Handlers")
_Marked = TypeVar("_Marked", bound=Callable[..., object])
# These may run beside a continuous update. It is there to pick up a batch that lands.
_BESIDE_AN_UPDATE = ("sql", "trace", "preview", "command", "land")


class Handlers:
    """Each public method answers the request of its name, whose fields are its parameters.

    In a course, a request also names the lesson that its tab showed, and is refused if another
    is open by now. Its handler finds that lesson in `self._context`, and its job in `job.context`.
    """

    def __init__(self, state: PageState) -> None:
        self._state, self._context = state, state.context

    def _start(
        self,
        kind: str,
        title: str,
        work: Callable[[Job], object],
        *,
        subject: str = "",
        may_wait: bool = False,
    ) -> None:
        def on_named_lesson(job: Job) -> object:
            if job.context.named_lesson is not None:
                job.context.lesson()  # it may have changed while the job was in the queue
            return work(job)

        lane = self._state.queries if kind in _BESIDE_AN_UPDATE else self._state.main
        lane.start(Job(self._context, kind, title, on_named_lesson, subject), may_wait=may_wait)


def on_any_lesson(marked: _Marked) -> _Marked:
    """Marks a handler, or a class of them, that does the same whichever lesson is open."""
    marked.is_on_any_lesson = True  # type: ignore[attr-defined]
    return marked


def is_on_any_lesson(handlers: Handlers, name: str) -> bool:
    return any(hasattr(each, "is_on_any_lesson") for each in (handlers, getattr(handlers, name)))


def for_lesson(handlers: _Handlers, number: int | None) -> _Handlers:
    """The same handlers, for one request that names this lesson."""
    if handlers._context.course is None:
        return handlers
    if number is None:
        raise DltlabError("INVALID_REQUEST", "The request names no lesson.", "Reload the page.")
    bound = copy(handlers)
    bound._context = replace(handlers._context, named_lesson=number)
    bound._context.lesson()
    return bound
