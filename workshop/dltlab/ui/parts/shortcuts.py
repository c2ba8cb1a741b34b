"""Lessons and hints name commands and files. Where the page can do the same, they are buttons."""

import re
import shlex
from argparse import ArgumentError, ArgumentParser
from functools import cache

Shortcut = dict[str, object]

_VIEWS = {"show": "rows", "quality": "quality", "violations": "quality", "diff": "changes"}
_PLAIN = ("check", "land", "hint", "test", "graph", "answer", "solution")
_FLAGS = {
    "run": ("--full-refresh", "--dry-run", "--continuous", "--production"),
    "download": ("--practice",),
    "reset": ("--undo",),
}
_AS_A_COMMAND = re.compile(r"dltlab (exec|export|hub|secrets|run --target)\b")
_LAB_PATH = re.compile(r"lab/[\w/.-]*\.\w+")


def shortcut_for(code: str) -> Shortcut | None:
    """What the page's script is to do. SQL or a command is only put in place, to be run."""
    code = re.sub(r"\s*\\\n\s*", " ", code.strip())
    if _AS_A_COMMAND.match(code):
        return {"do": "commandConsole", "text": code}
    if code.rstrip("/") == "lab/Volumes":
        return {"do": "panel", "name": "volumes"}
    if _LAB_PATH.fullmatch(code) and not code.startswith("lab/Volumes"):
        return {"do": "openFile", "key": code}
    try:
        program, command, *words = shlex.split(code)
        flags, rest = _parser(command).parse_known_args(words)
    except (ValueError, ArgumentError):
        return None
    if program != "dltlab" or len(rest) > 1 or any(word.startswith("-") for word in rest):
        return None
    given, subject = vars(flags), rest[0] if rest else None
    if subject and subject.isupper() and command in _VIEWS:  # it stands for any name
        return None
    if command in _VIEWS and (subject or command == "quality"):
        return {"do": "dataset", "name": subject, "view": _VIEWS[command]} | given
    if command in ("sql", "trace"):
        return {"do": f"{command}Console", "text": subject}
    if command == "lesson" and subject and subject.isdecimal():
        return {"do": "lesson", "number": int(subject)}
    if command == "reset" and (subject is None or subject.isdecimal()):
        return {"do": "undo"} if flags.undo else {"do": "askReset", "number": subject}
    return {"do": command} | given if command in (*_PLAIN, *_FLAGS) and not subject else None


@cache
def _parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for flag in _FLAGS.get(command, ()):
        parser.add_argument(flag, action="store_true")
    if command == "run":
        parser.add_argument("--refresh", action="extend", type=lambda s: s.split(","), default=[])
    if command == "violations":
        parser.add_argument("--rule")
    return parser
