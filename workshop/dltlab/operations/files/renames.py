"""A numbered log of renames, by which typing finds its file again, however long it was away."""

from contextlib import suppress

from msgspec import DecodeError, Struct

from dltlab.atomic import replace_file
from dltlab.operations.files.access import FileAccess
from dltlab.records import from_json, to_json

_MOST_RENAMES = 500


class _Rename(Struct):
    number: int
    source_id: str
    old_key: str
    key: str


class Renames:
    """Whoever uses it holds the lab's editing lock."""

    def __init__(self, access: FileAccess) -> None:
        self._source_id, self._file = access.source_id, access.lab.store / "trash" / "renames.json"
        self._renames: list[_Rename] = []
        with suppress(FileNotFoundError, DecodeError):
            self._renames = from_json(self._file.read_bytes(), list[_Rename])

    @property
    def last(self) -> int:
        return self._renames[-1].number if self._renames else 0

    def add(self, old_key: str, key: str) -> None:
        self._renames.append(_Rename(self.last + 1, self._source_id, old_key, key))
        replace_file(self._file, to_json(self._renames[-_MOST_RENAMES:]))

    def follow(self, key: str, since: int | None) -> str:
        """Today's key of the file that had this one after the rename of that number."""
        for each in self._renames:
            is_later = since is not None and each.number > since
            is_ours = each.source_id == self._source_id or key.startswith("lab/")
            if is_later and is_ours and f"{key}/".startswith(f"{each.old_key}/"):
                moved = each.key + key.removeprefix(each.old_key)
                is_known = each.source_id == self._source_id or moved.startswith("lab/")
                key = moved if is_known else key
        return key
