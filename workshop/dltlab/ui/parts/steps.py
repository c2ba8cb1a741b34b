"""Lessons and messages write a step as its command. These are the page's words for each."""

import re
import shlex
from argparse import ArgumentError, ArgumentParser
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

# These serve until Ctrl-C, or are an instructor's.
NOT_IN_PAGE = ("ui", "watch", "class", "room")


@dataclass(frozen=True)
class Action:
    """What a button asks of the page's script."""

    do: str
    fields: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    # Each `{}` in it stands for a piece of `content`, which is shown as code.
    label: str
    content: tuple[str, ...] = ()
    # None if the reader has no way to take the step.
    action: Action | None = None
    before: str = ""
    after: str = ""
    # The page's words for those that lead up to the command, as "press" for "run".
    verbs: Mapping[str, str] = field(default_factory=dict)


_PRESS = dict.fromkeys(("run again with", "run with", "run", "add", "type"), "press")
_OPEN = {"run": "open"}

# The controls that take no argument, or only a lesson's number.
_BUTTONS = {
    "check": ("Check", "check"),
    "land": ("Land the next batch", "land"),
    "hint": ("Hint", "hint"),
    "answer": ("Predict", "answer"),
    "solution": ("Solution", "solution"),
    "test": ("Run the tests", "test"),
    "report": ("Report", "downloadReport"),
    "export": ("Export", "downloadExport"),
    "submit": ("Hand-in", "downloadHandIn"),
}
_VIEWS = {"show": "rows", "quality": "quality", "violations": "quality", "diff": "changes"}
_RUNS = {
    "dry_run": "Dry run",
    "full_refresh": "Full refresh",
    "continuous": "Continuous",
    "production": "Production mode",
}
# The flags that a control can stand for. Any other sends the command to the Command tab.
_SWITCHES = {
    "run": [f"--{name.replace('_', '-')}" for name in _RUNS],
    "download": ["--practice"],
    "reset": ["--undo"],
    "solution": ["--apply"],
}
_OPTIONS = {
    "run": ["--refresh"],
    "answer": ["--lesson"],
    "submit": ["--name"],
    "violations": ["--rule", "--limit"],
    "diff": ["--key", "--limit"],
    **{command: ["--limit"] for command in ("show", "sql", "trace")},
}
_REMARKS: dict[tuple[str, ...], str] = {
    ("secrets", "put"): " (the value goes under Input)",
    ("download", "--file"): " (upload the file first, and name it as lab/…)",
}
_SET_AT_START = re.compile(
    r"--(catalog|course|lab|mount|param|pipeline|schema|target|var)( .*)?"
    r"|DLTLAB_[A-Z_]+|(export|unset) [A-Z_]+(=.*)?"
)
_LAB_FILE = re.compile(r"lab/[\w/.-]*\.\w+")
_SHELL_OPERATOR = re.compile(r"[|&;<>]+")


def step_for(code: str) -> Step | None:
    """None for code that is no step. SQL or a command is only put in its tab, and is not run."""
    code = re.sub(r"\s*\\\n\s*", " ", code.strip())
    if code.startswith("dltlab "):
        return _command(code)
    if code.startswith("lab/"):
        return _file(code)
    if _SET_AT_START.fullmatch(code):
        return _for_starter(code)
    if code == "Ctrl-C":
        return _button("Stop", "stop")
    return _flag(code) if code.startswith("--") else None


def _command(code: str) -> Step | None:
    lexer = shlex.shlex(code, posix=True, punctuation_chars="|&;<>")
    lexer.whitespace_split = True
    try:
        _, command, *words = lexer
    except ValueError:
        return None
    if command == "class" and words[:1] in (["join"], ["leave"]):
        given = (" ".join(words[1:]),) if words[1:] else ()
        return _button(
            "Class: {}" if given else "Class", "openPopover", *given, id="live-class-card"
        )
    if command in (*NOT_IN_PAGE, "--lab") or any(map(_SHELL_OPERATOR.fullmatch, words)):
        return _for_starter(code)
    shown, remark = code.removeprefix("dltlab "), _REMARKS.get((command, *words[:1]), "")
    return _control(command, words) or _in_command_tab(shown, code, remark)


def _control(command: str, words: list[str]) -> Step | None:
    """The page's own control for a command, if it has one that does just the same."""
    try:
        parsed, rest = _parser(command).parse_known_args(words)
    except ArgumentError:
        return None
    if len(rest) > 1 or any(word.startswith("-") for word in rest):
        return None
    flags = {name: value for name, value in vars(parsed).items() if value}
    argument = rest[0] if rest else None
    number = int(argument) if argument and argument.isdecimal() else None
    match command:
        case "show" | "quality" | "violations" | "diff":
            return _dataset(command, argument, flags)
        case "sql" if argument:
            action = Action("sqlConsole", {"text": argument})
            return Step("{}", (argument,), action, after=" in the SQL tab")
        case "sql":
            return _tab("SQL", Action("sqlConsole"), {"with": "in"})
        case "trace" if argument:
            return _button("Trace {}", "traceConsole", argument, text=argument)
        case "trace":
            return _tab("Trace", Action("traceConsole"), {"with": "in"})
        case _ if argument and number is None:
            return None
        case "run" if not argument:
            return _run(flags)
        case "lesson" if number:
            return Step(f"Lesson {number}", (), Action("lesson", {"number": number}), verbs=_OPEN)
        case "lesson":
            return _tab("Lesson", Action("panel", {"name": "lesson"}))
        case "status":
            action = Action("openPopover", {"id": "lesson-menu"})
            return Step("list of lessons", (), action, "the ", verbs=_OPEN)
        case "graph":
            return Step("Graph", (), Action("graph"), "the ", verbs={"run": "look at"})
        case "download" if flags:
            return _button("Use practice data", "download", practice=True)
        case "download":
            return _button("Download the data", "download")
        case "reset" if flags:
            return _button("Undo the reset", "undo")
        case "reset":
            label = f"Reset lesson {number}" if number else "Reset"
            return _button(label, "askReset", number=number)
        case _ if command in _BUTTONS:
            lesson = argument or next(iter(flags.get("lesson", ())), "")
            label, do = _BUTTONS[command]
            return _button(label, do, **({"lesson": int(lesson)} if lesson.isdecimal() else {}))
    return None


def _run(flags: Mapping[str, list[str]]) -> Step:
    tables = [table for listed in flags.get("refresh", ()) for table in listed.split(",")]
    switches = {name: True for name in _RUNS if name in flags}
    label = ", ".join(_RUNS[name] for name in switches)
    if not tables:
        return _button(label or "Run", "run", **switches)
    label = f"{label} of {{}}" if label else "Refresh {}"
    return _button(label, "run", ", ".join(tables), refresh=tables, **switches)


def _dataset(command: str, table: str | None, flags: Mapping[str, list[str]]) -> Step:
    view, rules = _VIEWS[command], flags.get("rule", [])[-1:]
    if table is None or table == "TABLE":  # any table: the one that is chosen
        action = Action("quality") if view == "quality" else Action("dataset", {"view": view})
        return Step(view.capitalize(), (), action, verbs=_OPEN)
    label = f"{view.capitalize()} of {{}}"
    if command == "violations":
        label = "Rows of {} that broke " + ("{}" if rules else "a rule")
    fields = {"name": table, "view": view, "rule": next(iter(rules), None)}
    action = Action("dataset", fields | {"key": flags.get("key", [])})
    return Step(label, (table, *rules), action, verbs=_OPEN)


def _flag(code: str) -> Step | None:
    flag, _, value = code.partition(" ")
    if code == "--refresh":
        return _button("Refresh a selection", "askRefresh")
    if flag in (*_SWITCHES["run"], *_OPTIONS["run"]):
        return _control("run", code.split())
    if flag == "--conf" and value:
        return Step("{}", (value,), after=" (in the pipeline's configuration, or a query's SET)")
    if flag == "--conf":
        return Step("the pipeline's configuration")
    if code == "--out":
        return _in_command_tab(code, "dltlab export --out ")
    return Step("a key") if code == "--key" else None


def _file(path: str) -> Step | None:
    if path.rstrip("/") == "lab/Volumes":
        return Step("{}", (path,), Action("panel", {"name": "volumes"}))
    if not _LAB_FILE.fullmatch(path):
        return None
    do = "previewFile" if path.startswith("lab/Volumes/") else "openFile"
    return Step("{}", (path,), Action(do, {"key": path}))


def _button(label: str, do: str, /, *content: str, **fields: object) -> Step:
    return Step(label, content, Action(do, fields), verbs=_PRESS)


def _tab(name: str, action: Action, verbs: Mapping[str, str] | None = None) -> Step:
    return Step(name, (), action, "the ", " tab", {"run": "open", **(verbs or {})})


def _in_command_tab(shown: str, command: str, remark: str = "") -> Step:
    action = Action("commandConsole", {"text": command})
    return Step(
        "{}", (shown,), action, after=f" in the Command tab{remark}", verbs={"run": "enter"}
    )


def _for_starter(code: str) -> Step:
    return Step("{}", (code,), after=" (ask whoever started this page)")


@cache
def _parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for flag in _SWITCHES.get(command, ()):
        parser.add_argument(flag, action="store_true")
    for flag in _OPTIONS.get(command, ()):
        parser.add_argument(flag, action="append")
    return parser
