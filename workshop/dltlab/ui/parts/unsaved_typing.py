"""Which files have typing that is not saved, in any tab, and since when."""

import time
from dataclasses import dataclass

from dltlab.lab.stamps import Versions
from dltlab.ui.editor.drafts import Drafts
from dltlab.ui.state.context import PageContext


@dataclass(frozen=True)
class Typing:
    draft_id: str
    key: str
    # By the server's clock, since a browser's may differ.
    time: float


class UnsavedTyping:
    def __init__(self, context: PageContext) -> None:
        self._context, self._versions = context, Versions(context.lab)
        self._files: object = None
        self._known: dict[tuple[str, str | None], Typing] = {}

    def all(self) -> list[Typing]:
        folder = self._context.lab.store / "drafts"
        files = self._versions.stamp(data=[folder])
        if files != self._files:
            self._files = files
            self._known = {
                (draft.id, draft.text): self._known.get((draft.id, draft.text))
                or Typing(draft.id, draft.key, time.time())
                for draft in Drafts(self._context).all()
            }
        return list(self._known.values())
