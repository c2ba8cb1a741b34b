"""What the lab's updates did with each dataset."""

from collections.abc import Iterator
from itertools import count

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.events import UpdateStarted
from dltlab.events.history import History
from dltlab.events.results import DatasetResult, UpdateResult


class Past:
    """Newest first, without dry runs. Each update is read once, and only when it is needed."""

    def __init__(self, lab: Lab) -> None:
        updates = History(lab).newest_first()
        self._unread = (u for u in updates if u.start and u.datasets and not u.start.dry_run)
        self._read: list[UpdateResult] = []

    def __iter__(self) -> Iterator[UpdateResult]:
        for position in count():
            if position == len(self._read):
                if (update := next(self._unread, None)) is None:
                    return
                self._read.append(update)
            yield self._read[position]

    def of(self, name: TableName) -> Iterator[tuple[UpdateStarted, DatasetResult]]:
        return ((u.start, u.datasets[name]) for u in self if u.start and name in u.datasets)
