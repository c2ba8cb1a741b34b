"""Typing that is not saved yet, kept in the lab so that it outlives a tab and a server."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from dltlab.atomic import replace_file
from dltlab.catalog.secrets import Secrets
from dltlab.engine.home import private_folder
from dltlab.records import from_json, to_json
from dltlab.ui.editor.editing import without_secrets
from dltlab.ui.state.context import PageContext

DraftId = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]


class Draft(Struct, frozen=True):
    # One for each tab's copy of a file, so that two tabs never write over each other.
    id: DraftId
    key: str
    # None once it is saved or given up.
    text: str | None
    base: str | None = None
    time: float = 0
    # The number of the last rename that `key` takes account of.
    since: int | None = None


class Drafts:
    def __init__(self, context: PageContext) -> None:
        self._context, self._folder = context, context.lab.store / "drafts"

    def put(self, draft: Draft) -> None:
        """What comes late, such as another tab's word that it took the draft over, is ignored."""
        file = private_folder(self._folder) / f"{self._owner(draft)}-{draft.id}.json"
        with self._context.lab.editing_lock():
            # A rename can have given it another owner.
            earlier = list(self._folder.glob(f"*-{draft.id}.json"))
            if any(kept.time > draft.time for kept in filter(None, map(_read, earlier))):
                return
            if draft.text is not None:
                replace_file(file, to_json(draft))
            for each in earlier:
                if draft.text is None or each != file:
                    each.unlink()

    def all(self) -> list[Draft]:
        redactor, drafts = Secrets(self._context.lab).redactor(), []
        for file in [*self._folder.glob("lab-*"), *self._folder.glob(f"{self._context.id}-*")]:
            if draft := _read(file):
                drafts.append(replace(draft, text=without_secrets(draft.text or "", redactor)))
        return drafts

    def _owner(self, draft: Draft) -> str:
        """Another workbench on this lab means another file by `source/x.py`."""
        return "lab" if draft.key.startswith("lab/") else self._context.id


def _read(file: Path) -> Draft | None:
    with suppress(OSError, msgspec.DecodeError):
        return from_json(file.read_bytes(), Draft)
    return None
