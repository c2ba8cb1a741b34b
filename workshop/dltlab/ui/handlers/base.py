"""What all handlers share."""

from collections.abc import Callable

from dltlab.ui.page_state import PageState
from dltlab.ui.state.jobs import Job


class Handlers:
    """Each public method answers the request of its name, whose fields are its parameters."""

    def __init__(self, state: PageState) -> None:
        self._state, self._context = state, state.context

    def _start(
        self, kind: str, title: str, work: Callable[[Job], object], *, may_wait: bool = False
    ) -> None:
        is_query = kind in ("sql", "trace", "preview", "command")
        lane = self._state.queries if is_query else self._state.main
        lane.start(Job(self._context, kind, title, work), may_wait=may_wait)
