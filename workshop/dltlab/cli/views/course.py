"""Lesson text, solutions and progress."""

import re
import textwrap
from pathlib import Path

from rich.table import Table
from rich.text import Text

from dltlab.catalog.lab import Lab
from dltlab.cli import terminal
from dltlab.cli.invocation import quoted_path, script_as_typed, short_path
from dltlab.course.course import Course, Lesson
from dltlab.course.passages import for_view
from dltlab.course.progress import Progress
from dltlab.operations.lessons import commands_after_files, commands_before_files

_FENCE = re.compile(r"^ *```(\w*)\n(.*?)\n *```$", re.MULTILINE | re.DOTALL)
_LIST_ITEM = re.compile(r"^(\d+\. |- )", re.MULTILINE)
_LAB_PATH = re.compile(r"(?<![\w/.-])lab/([\w/.-]*[\w/])")
_LANGUAGES = {".py": "python", ".sql": "sql", ".json": "json", ".yml": "yaml"}
_STANDINGS = {"passed": ("✓", "green"), "given": ("=", "yellow"), "started": ("…", "cyan")}


def show_markdown(markdown: str, lab: Lab) -> None:
    """Not through rich's Markdown, which breaks a long command in two. `lab/` is the lab."""
    markdown = _LAB_PATH.sub(
        lambda path: quoted_path(lab.root / path[1]), for_view(markdown, "terminal")
    )
    pieces = _FENCE.split(markdown.strip())
    blocks: list[Text] = []
    for position in range(0, len(pieces), 3):
        blocks += [_block(text) for text in pieces[position].strip().split("\n\n") if text]
        if position + 2 < len(pieces):
            blocks.append(_code(pieces[position + 2], pieces[position + 1]))
    terminal.show_unwrapped(Text("\n\n").join(blocks))


def show_solution(lesson: Lesson, folder: Path) -> None:
    terminal.say(f"A solution of lesson {lesson.number}: {lesson.title}", "bold")
    if commands := commands_before_files(lesson):
        terminal.say()
        terminal.show_unwrapped(_code("\n".join(commands), "sh"))
    for name, text in lesson.solution.items():
        terminal.heading(short_path(folder / name))
        terminal.show_unwrapped(_code(text, _LANGUAGES.get(Path(name).suffix, "")))
    if commands := commands_after_files(lesson):
        terminal.heading("Then")
        terminal.show_unwrapped(_code("\n".join(commands), "sh"))
    if lesson.plan.listed_by == "learner":
        entries = ", ".join(f'`{{"file": {{"path": "{name}"}}}}`' for name in lesson.solution)
        terminal.say(f"\nThe settings' `libraries` also need {entries}.")


def show_progress(course: Course, progress: Progress, current: Lesson) -> None:
    terminal.say(course.about.title, "bold")
    table = Table.grid(padding=(0, 1))
    for justify in ("left", "left", "right", "left", "left"):
        table.add_column(justify=justify)
    for lesson in course.lessons:
        record = progress.of(lesson)
        standing: str = "" if record.standing == "not started" else record.standing
        if record.standing == "passed" and record.saw_solution:
            standing = "passed, with the solution"
        table.add_row(
            "→" if lesson == current else " ",
            Text(*_STANDINGS.get(record.standing, (" ", ""))),
            str(lesson.number),
            terminal.plain(f"{lesson.title} ", "bold" if lesson == current else ""),
            Text(standing, "dim"),
        )
    terminal.show(table)


def _block(markdown: str) -> Text:
    if markdown.startswith("#"):
        style = "bold" if markdown.startswith("##") else "bold underline"
        return terminal.plain(markdown.lstrip("# "), style)
    if not _LIST_ITEM.match(markdown):
        return _paragraph(markdown, "")
    _, *parts = _LIST_ITEM.split(markdown)
    items = zip(parts[::2], parts[1::2], strict=True)
    return Text("\n").join(_paragraph(text, bullet) for bullet, text in items)


def _paragraph(markdown: str, bullet: str) -> Text:
    text = terminal.prose(" ".join(markdown.split()), indent=" " * len(bullet))[len(bullet) :]
    shown = Text(bullet)
    for position, piece in enumerate(text.split("**")):
        piece.stylize("bold" if position % 2 else "")
        shown.append_text(piece)
    return shown


def _code(source: str, language: str) -> Text:
    source = textwrap.dedent(source).rstrip()
    if language in ("sh", ""):
        text = terminal.plain(script_as_typed(source), "cyan" if language else "")
    elif language == "text":
        text = terminal.plain(source)
    else:
        from rich.syntax import Syntax

        text = Syntax("", language, theme="ansi_dark").highlight(terminal.plain(source).plain)
    return Text("\n").join(Text("    ") + line for line in text.split("\n"))
