"""The tables of a continuous update whose streams are running."""

from collections.abc import Iterator
from typing import Literal

from dltlab.catalog.names import TableName
from dltlab.pipeline.write.following import Following

News = Literal["wrote", "outdated"] | Exception


class LiveTables(dict[TableName, Following]):
    def __init__(self) -> None:
        self._restarted: set[TableName] = set()

    def news(self) -> Iterator[tuple[TableName, News]]:
        """A table that is outdated, or has failed, is stopped."""
        for name, following in list(self.items()):
            try:
                if following.poll():
                    self._restarted.discard(name)
                    yield name, "wrote"
            except Exception as error:
                self.stop(name)
                yield name, "outdated" if self._may_restart(name, error) else error

    def stop(self, name: TableName) -> None:
        if following := self.pop(name, None):
            following.stop()

    def _may_restart(self, name: TableName, error: Exception) -> bool:
        """An input has a new column, which a new stream takes up. If that fails too, it cannot."""
        if name in self._restarted or "DELTA_SCHEMA_CHANGE" not in f"{error} {error.__cause__}":
            return False
        self._restarted.add(name)
        return True
