"""Printing. All text goes out as text: nothing of a user's is ever read as markup."""

import json
import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from rich.console import Console, RenderableType
from rich.text import Text

from dltlab.catalog.names import TableName
from dltlab.catalog.redaction import Redactor
from dltlab.cli import invocation
from dltlab.errors import Problem

_WIDEST_PROSE = 88
_SIGN_OF_LIFE_SECONDS = 4
_BOUNDLESS = 100_000
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CODE = re.compile(r"`[^`\n]+`")
_GLUE = "\0"

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)
wants_json = False
# Set once the lab is known. Tables and source files may hold a secret's value too.
redactor = Redactor()


def use_json() -> None:
    """From here on, standard output holds one JSON document and nothing else."""
    global out, wants_json
    out, wants_json = err, True


def emit_json(document: object) -> None:
    if wants_json:
        emit_redacted_json(
            redactor.document(document, "rows" if isinstance(document, list) else "")
        )


def emit_redacted_json(document: object) -> None:
    """For a document whose maker has hidden the secrets in it."""
    if wants_json:
        print(json.dumps(document, indent=2, default=str), flush=True)


def plain(value: object, style: str = "") -> Text:
    """Any text, with secrets hidden."""
    return name(value if isinstance(value, TableName) else redactor.text(str(value)), style)


def name(value: object, style: str = "") -> Text:
    """As it is, but with control characters spelt out, so that data cannot steer the terminal."""
    return Text(_CONTROL_CHARACTERS.sub(lambda c: repr(c[0])[1:-1], str(value)), style)


def prose(message: str, style: str = "", indent: str = "") -> Text:
    """Our own words, with commands as they must be typed."""
    message = invocation.as_typed(plain(message).plain)
    glued = _glued(message).replace(f" {Path.cwd()}/", " ")  # a path in a command stays whole
    text = Text(glued.replace(_GLUE, " "), style)
    text.highlight_regex(_CODE, "cyan")
    lines = wrapped(text, min(out.width, _WIDEST_PROSE) - len(indent))
    return Text("\n").join(Text(indent if line else "") + line for line in lines)


def wrapped(text: Text, width: int) -> list[Text]:
    """Lines that end only at spaces outside backticks, so that all stays fit to be copied."""
    wrapper = textwrap.TextWrapper(
        max(width, 1),
        expand_tabs=False,
        replace_whitespace=False,
        break_long_words=False,
        break_on_hyphens=False,
    )
    lines = []
    for paragraph in text.split("\n", allow_blank=True):
        glued, end = _glued(paragraph.plain), 0
        for piece in wrapper.wrap(glued) or [""]:
            start = glued.index(piece, end)
            end = start + len(piece)
            lines.append(paragraph.divide([start, end])[1])
    return lines


def _glued(text: str) -> str:
    return _CODE.sub(lambda code: code[0].replace(" ", _GLUE), text)


def say(message: str = "", style: str = "", indent: str = "") -> None:
    show_unwrapped(prose(message, style, indent))


def remark(message: str, style: str = "dim") -> None:
    """Something on the side, which a pipe should not receive."""
    err.print(prose(message, style), soft_wrap=True)


def show(renderable: RenderableType) -> None:
    if isinstance(renderable, Text):
        indent = len(renderable.plain) - len(renderable.plain.lstrip(" "))
        show_lines(wrapped(renderable[indent:], out.width - indent), indent)
    else:
        out.print(renderable)


def show_whole(renderable: RenderableType, indent: int = 0) -> None:
    """Laid out as if the terminal had no edge, at which rich would cut a long word in two."""
    lines = out.render_lines(renderable, out.options.update_width(_BOUNDLESS), pad=False)
    show_lines((Text.assemble(*((s.text, s.style or "") for s in line)) for line in lines), indent)


def show_lines(lines: Iterable[Text], indent: int = 0) -> None:
    for line in lines:
        show_unwrapped(Text(" " * indent) + line)


def show_unwrapped(text: Text | str) -> None:
    out.print(text, soft_wrap=True)


def show_list(title: str, items: list[str]) -> None:
    if items:
        say(title, "bold")
    for item in items:
        show_unwrapped(plain(f"  - {item}"))


def heading(title: str) -> None:
    out.print()
    show_unwrapped(plain(title, "bold"))


def can_ask() -> bool:
    return sys.stdin.isatty()


def confirm(question: str, *, default: bool) -> bool:
    lines = wrapped(plain(f"{question} [{'Y/n' if default else 'y/N'}]"), err.width)
    err.print(Text("\n").join(lines), end=" ", soft_wrap=True)
    try:
        answer = input().strip().lower()
    except EOFError:
        return False
    return answer in ("y", "yes") if answer else default


class Waiting:
    """What a command is waiting for: a spinner in a terminal, and a line for each step in a log."""

    def __init__(self, *, is_logged: bool = False) -> None:
        self.message = ""
        self._is_logged = is_logged or not err.is_terminal

    def __call__(self, message: str) -> None:
        if message and message != self.message and self._is_logged:
            remark(f"{message} ...")
        self.message = message

    def __rich__(self) -> Text:
        return plain(self.message, "dim")


@contextmanager
def spinner(label: str = "") -> Iterator[Waiting]:
    waiting = Waiting()
    waiting.message = label
    with err.status(waiting), signs_of_life(lambda: waiting.message):
        yield waiting


@contextmanager
def signs_of_life(activity: Callable[[], str]) -> Iterator[None]:
    """A log has no spinner, so it is told now and then what is still going on."""
    began, is_over = time.monotonic(), Event()

    def tell() -> None:
        while not is_over.wait(_SIGN_OF_LIFE_SECONDS):
            if message := activity():
                remark(f"{message} ... {time.monotonic() - began:.0f} s")

    if not err.is_terminal:
        Thread(target=tell, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def with_hint(problem: Problem) -> str:
    return f"{problem.message} {problem.hint or ''}"
