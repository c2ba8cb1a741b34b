"""Bringing a query, a trace or a preview up to date."""

from dltlab.operations.subjects import SubjectChanged
from dltlab.ui.handlers.base import Handlers, for_lesson
from dltlab.ui.handlers.queries import QueryHandlers
from dltlab.ui.state.query_inputs import Script


class ResultHandlers(Handlers):
    def again(self, job: int) -> None:
        """Asks what that job asked, whatever has been typed since. No write is repeated."""
        queries = for_lesson(QueryHandlers(self._state), self._context.named_lesson)
        jobs = self._state.queries.latest.values()
        match next((each for each in jobs if each.number == job), None):
            case earlier if earlier and earlier.kind == "sql":
                queries.sql(Script(earlier.subject).without_writes())
            case earlier if earlier and earlier.kind == "trace":
                queries.trace(earlier.subject)
            case earlier if earlier and earlier.kind == "preview":
                queries.preview(earlier.subject)
            case _:
                message = "Another result has taken the place of that one."
                raise SubjectChanged("JOB_CHANGED", message, "Look at it, and ask again.")
