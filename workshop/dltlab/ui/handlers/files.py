"""Reading and saving files, and looking into volumes."""

from dltlab.ui.editor import editing
from dltlab.ui.editor.completions import completions
from dltlab.ui.editor.drafts import Draft, Drafts
from dltlab.ui.handlers.base import Handlers
from dltlab.ui.parts import lesson
from dltlab.ui.parts.volumes import volumes_part


class FileHandlers(Handlers):
    def read(self, key: str) -> editing.Opened:
        return editing.open_file(self._context.lab, self._state.editable.file(key))

    def save(self, key: str, text: str, base: str | None, insists: bool = False) -> object:
        editable = self._state.editable
        version, aside = editing.save_file(
            self._context.lab, editable.place(key), text, base, insists=insists
        )
        return {"version": version, "aside": aside and editable.key_of(aside)}

    def set_aside(self, key: str, text: str) -> str:
        name = self._state.editable.place(key).name
        return self._state.editable.key_of(
            editing.set_aside(self._context.lab, name, text.encode())
        )

    def compare(self, key: str, text: str) -> str:
        lines = lesson.difference(self.read(key).text, text)
        return self._state.renderer()("conflict", key=key, lines=lines)

    def drafts(self) -> list[Draft]:
        return Drafts(self._context).all()

    def keep_draft(self, draft: Draft) -> None:
        Drafts(self._context).put(draft)

    def names(self) -> object:
        return completions(self._context.lab, self._state.graph(), self._state.renderer().redactor)

    def volumes(self, key: str | None = None) -> str:
        first = None
        if self._context.course:
            tutor = self._context.tutor()
            first = tutor.catalog.volume_folder(tutor.lesson().volume)
        return volumes_part(self._state.renderer(), self._context.lab, key, first)
