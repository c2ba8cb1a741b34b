"""The results that the page's grids show, by the id that a tab names them with."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock

from dltlab.catalog.lab import Lab
from dltlab.errors import DltlabError
from dltlab.lab.query_results import new_folder, remove_abandoned
from dltlab.operations.results import UNFINISHED, select_rows
from dltlab.rows.results.result import Result
from dltlab.rows.results.selection import SelectedRows
from dltlab.rows.results.view import GridView

_RESULTS_KEPT, _SELECTIONS_KEPT = 16, 2


class Results:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._lock = lab, Lock()
        # Those that can be made again at any time, the least recently shown first.
        self._shown: dict[str, Result] = {}
        # Those that Spark computed, and their folders, by the kind of job.
        self._computed: dict[str, Result] = {}
        self._folders: dict[str, Path] = {}
        # So that turning a page sorts nothing again.
        self._select = lru_cache(_SELECTIONS_KEPT)(partial(select_rows, lab))
        remove_abandoned(lab)

    def show(self, result: Result) -> Result:
        """From now on, a tab can ask for its rows."""
        with self._lock:
            self._shown[result.id] = result = self._shown.pop(result.id, result)
            kept = list(self._shown.values())[-_RESULTS_KEPT:]
            self._shown = {each.id: each for each in kept if each.is_current()}
        return result

    @contextmanager
    def folder_for(self, kind: str, tables_read: Collection[str] = ()) -> Iterator[Path]:
        """To save a result in, in place of the last of its kind. A failure leaves nothing."""
        self.discard(kind)
        folder = self._folders[kind] = new_folder(self._lab, tables_read)
        try:
            yield folder
        except Exception:
            self._computed.pop(kind, None)
            raise
        finally:
            (folder / UNFINISHED).unlink(missing_ok=True)
            if kind not in self._computed:
                self.discard(kind)

    def keep(self, kind: str, result: Result) -> Result:
        """From now on, a tab can ask for the rows that are in that folder."""
        self._computed[kind] = result
        return result

    def select(self, result_id: str, view: GridView) -> SelectedRows:
        computed = {result.id: result for result in list(self._computed.values())}
        result = computed.get(result_id) or self._shown.get(result_id)
        if result is None or not result.is_current():
            raise DltlabError(
                "RESULT_GONE",
                "These rows have changed, or have been erased, since they were shown.",
                "Open the dataset, or run the query, again.",
            )
        return self._select(result, view)

    def discard(self, kind: str) -> None:
        self._computed.pop(kind, None)
        if folder := self._folders.pop(kind, None):
            self._select.cache_clear()  # its sort keys are mapped from the file
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        for kind in list(self._folders):
            self.discard(kind)
