"""New folder, rename and delete, what comes before an upload, and undo."""

from collections.abc import Callable

from msgspec import Struct

from dltlab.errors import DltlabError
from dltlab.lab.trash import ChangeId, FileChange
from dltlab.operations.files import changes, undoing
from dltlab.operations.files.consequences import UsesOfFile
from dltlab.ui.handlers.base import Handlers, on_any_lesson
from dltlab.ui.page_state import PageState
from dltlab.ui.parts.file_changes import change_note, changes_part


class Done(Struct):
    # None if it cannot be undone.
    id: ChangeId | None
    html: str


class PlannedUpload(Struct):
    # The version of the file that has its name now.
    replaces: str | None = None
    refusal: str | None = None


@on_any_lesson
class FileChangeHandlers(Handlers):
    def __init__(self, state: PageState) -> None:
        super().__init__(state)
        self._access = state.editable.access

    def plan_upload(self, keys: list[str]) -> list[PlannedUpload]:
        """So that a browser sends nothing that would be refused."""
        return [self._planned(key) for key in keys]

    def make_folder(self, key: str) -> Done:
        change = changes.make_folder(self._access, key)
        return Done(change.id, change_note(self._state.renderer(), change))

    def rename_file(self, key: str, version: str, new_key: str) -> Done:
        return self._taking_away(key, lambda: changes.rename(self._access, key, version, new_key))

    def delete_file(self, key: str, version: str, for_good: bool = False) -> Done:
        delete = changes.delete_for_good if for_good else changes.delete
        return self._taking_away(key, lambda: delete(self._access, key, version))

    def file_changes(self) -> str:
        return changes_part(self._state.renderer(), undoing.undoable_changes(self._access))

    def undo_file_change(self, id: ChangeId) -> Done:
        change = undoing.undo(self._access, id)
        return Done(None, change_note(self._state.renderer(), change, is_undone=True))

    def forget_file_change(self, id: ChangeId) -> None:
        undoing.forget(self._access, id)

    def _planned(self, key: str) -> PlannedUpload:
        try:
            return PlannedUpload(replaces=changes.replaced_by_upload(self._access, key))
        except DltlabError as error:
            return PlannedUpload(refusal=self._state.renderer()("refusal", problem=error.problem))

    def _taking_away(self, key: str, work: Callable[[], FileChange | None]) -> Done:
        uses = UsesOfFile(self._access, self._access.changeable(key), self._context.pipeline)
        change = work()
        html = change_note(self._state.renderer(), change, uses.consequence())
        return Done(change.id if change else None, html)
