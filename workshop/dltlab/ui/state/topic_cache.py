"""The page's topics, each made again only when what it is made from has changed."""

from collections.abc import Callable

from dltlab.errors import Problem
from dltlab.ui.state.jobs import problem_of

Topics = dict[str, object]


class TopicCache:
    def __init__(self) -> None:
        self.topics: Topics = {}
        # By step. One that fails becomes a problem, and the others go on.
        self.problems: dict[str, Problem] = {}
        self._made_from: dict[str, object] = {}

    def refresh(self, step: str, made_from: object, make: Callable[[], Topics | None]) -> None:
        if step not in self._made_from or self._made_from[step] != made_from:
            self._made_from[step] = made_from
            self.run(step, make)

    def run(self, step: str, make: Callable[[], Topics | None]) -> None:
        try:
            self.topics |= make() or {}
            self.problems.pop(step, None)
        except Exception as error:
            self.problems[step] = problem_of(error)

    def expire(self, *, but: str) -> None:
        self._made_from = {but: self._made_from[but]}
