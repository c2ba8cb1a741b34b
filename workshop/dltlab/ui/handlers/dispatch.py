"""Hands a tab's request to the handler of that name."""

import inspect
from collections.abc import Callable, Iterable

import msgspec

from dltlab.errors import DltlabError
from dltlab.ui.handlers.base import Handlers, for_lesson, is_on_any_lesson


class Dispatcher:
    def __init__(self, all_handlers: Iterable[Handlers]) -> None:
        self._known = {
            name: (handlers, _form_of(method))
            for handlers in all_handlers
            for name, method in inspect.getmembers(handlers, inspect.ismethod)
            if not name.startswith("_")
        }

    def answer(self, name: str, body: bytes, lesson: str | None) -> object:
        """`lesson` is the number of the one that the tab showed."""
        if name not in self._known:
            raise DltlabError("INVALID_REQUEST", "There is no such request.", "Reload the page.")
        handlers, form = self._known[name]
        try:
            if not is_on_any_lesson(handlers, name):
                handlers = for_lesson(handlers, msgspec.convert(lesson, int | None, strict=False))
            fields = msgspec.structs.asdict(msgspec.json.decode(body, type=form))
        except msgspec.DecodeError as error:
            raise DltlabError("INVALID_REQUEST", f"{error}.", "Reload the page.") from error
        return getattr(handlers, name)(**fields)


def _form_of(method: Callable[..., object]) -> type[msgspec.Struct]:
    fields = [
        (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in inspect.signature(method).parameters.values()
    ]
    return msgspec.defstruct("Request", fields, kw_only=True, forbid_unknown_fields=True)
