"""Reading and saving files, and looking into volumes."""

from contextlib import suppress
from pathlib import Path

from dltlab.errors import DltlabError
from dltlab.operations.files.renames import Renames
from dltlab.records import fields_of
from dltlab.ui.editor import editing
from dltlab.ui.editor.completions import completions
from dltlab.ui.editor.drafts import Draft, Drafts
from dltlab.ui.editor.file_tree import TreeRow
from dltlab.ui.handlers.base import Handlers, on_any_lesson
from dltlab.ui.parts import lesson
from dltlab.ui.parts.volumes import preview_part, volume_rows


@on_any_lesson
class FileHandlers(Handlers):
    def read(self, key: str, since: int | None = None) -> dict[str, object]:
        with self._context.lab.editing_lock():
            key, since = self._followed(key, since)
            opened = editing.open_file(self._context.lab, self._state.editable.file(key))
        return fields_of(opened) | {"key": key, "since": since}

    def read_again(self, key: str, since: int | None) -> dict[str, object] | None:
        """None if the file is gone, or is no longer one that the editor can open."""
        with suppress(DltlabError, FileNotFoundError):
            return self.read(key, since)
        return None

    def save(
        self,
        key: str,
        text: str,
        base: str | None,
        since: int | None = None,
        insists: bool = False,
        may_create: bool = True,
    ) -> dict[str, str | None] | None:
        """None if the file is gone, and may not be made again."""
        lab, editable = self._context.lab, self._state.editable
        with lab.editing_lock():
            file = editable.place(self._followed(key, since)[0])
            if not (may_create or file.exists()):
                return None
            version, aside = editing.save_file(lab, file, text, base, insists=insists)
        return {"version": version, "aside": editable.key_of(aside) if aside else None}

    def set_aside(self, key: str, text: str) -> str:
        """Its file's place may be gone, or taken by a folder."""
        aside = editing.set_aside(self._context.lab, Path(key).name, text.encode())
        return self._state.editable.key_of(aside)

    def compare(self, key: str, text: str) -> str:
        theirs = editing.open_file(self._context.lab, self._state.editable.file(key))
        lines = lesson.difference(theirs.text, text)
        return self._state.renderer()("conflict", key=key, lines=lines)

    def drafts(self) -> list[Draft]:
        return Drafts(self._context).all()

    def keep_draft(self, draft: Draft) -> None:
        Drafts(self._context).put(draft)

    def names(self) -> object:
        return completions(self._context.lab, self._state.graph(), self._state.renderer().redactor)

    def volume_tree(self) -> list[TreeRow]:
        return volume_rows(self._state.editable.access, self._lessons_volume())

    def volumes(self, key: str | None = None) -> str:
        access = self._state.editable.access
        return preview_part(self._state.renderer(), access, key, self._lessons_volume())

    def _lessons_volume(self) -> Path | None:
        if self._context.course is None:
            return None
        return self._context.tutor().catalog.volume_folder(self._context.lesson().volume)

    def _followed(self, key: str, since: int | None) -> tuple[str, int]:
        """Today's key, and the number of the last rename.

        A tab sends that number back, so that its typing follows a file that is renamed meanwhile.
        Under a name that the editor does not open, the file counts as gone.
        """
        renames = Renames(self._state.editable.access)
        renamed = renames.follow(key, since)
        with suppress(DltlabError):
            self._state.editable.place(renamed)
            key = renamed
        return key, renames.last
