"""A step is written once, as its command, and the page words it for a reader with no terminal."""

import ast
import html
import json
import re
import shlex
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest

import dltlab
from dltlab.cli.views.course import show_markdown
from dltlab.course.course import Course
from dltlab.course.questions import questions_of
from dltlab.course.verifying import text_flaws
from dltlab.errors import DltlabError, Problem, did_you_mean
from dltlab.events import Notice
from dltlab.operations.lessons import commands_after_files, commands_before_files
from dltlab.ui.parts import prose
from dltlab.ui.state.jobs import Job
from support.page import MARKUP, serving

PACKAGE, COURSE = Path(dltlab.__file__).parent, Course.built_in()
# What these say is printed in a terminal, or before there is a page.
NEVER_IN_PAGE = ("cli/", "bootstrap/", "classroom/hosted/", "ui/server/", "ui/parts/", "pytest_")
NEEDS_TERMINAL = re.compile(
    r"`dltlab [a-z-]|`--[a-z]|Ctrl-C|\bterminal\b|your editor|\bprompt\b|\bpipe it|the command again"
    r"|`(cat|mv|cp|rm|ls|cd|export) |DLTLAB_|</?in-page"
)
FOR_SOMEBODY_ELSE = re.compile(r"`[^`]*` \(ask whoever started this page\)")
IN_COMMAND_TAB = re.compile(r"\[`[^`]*`\] in the Command tab")


def as_read(markup):
    """Its text, with code in backticks and buttons in brackets."""
    marked = re.sub("<button[^>]*>", "[", str(markup)).replace("</button>", "]")
    marked = re.sub("</?code>", "`", marked)
    return " ".join(html.unescape(re.sub("<[^>]*>", "", marked)).split())


def actions_in(markup):
    return [json.loads(html.unescape(each)) for each in re.findall('data-act="([^"]*)"', markup)]


def parts_of(lesson):
    """All that a learner may read of a lesson, as the page renders it."""
    plan, (text, _, _) = lesson.plan, lesson.text.partition("## On Databricks")
    said = [batch.about for batch in plan.batch]
    for check in plan.check:
        said += [check.name, check.advice, *(clue.say for clue in check.clue)]
    for question in questions_of(lesson):
        said += [question.ask, question.why, *question.choices, *question.if_answered.values()]
    solution = "\n".join(commands_before_files(lesson) + commands_after_files(lesson))
    return [
        *map(prose.markdown, [text, *plan.hints]),
        *(prose.message(" ".join(each.split())) for each in said),
        prose.commands(solution),
    ]


@cache
def messages_in_source():
    """Each string that names a command or a flag in backticks, with `1` for what is filled in."""
    messages = []
    for file in sorted(PACKAGE.rglob("*.py")):
        source = file.read_text()
        if str(file.relative_to(PACKAGE)).startswith(NEVER_IN_PAGE):
            continue
        if not re.search("`dltlab |`--|command again", source):
            continue
        nodes = list(ast.walk(ast.parse(source)))
        no_messages = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        no_messages |= {id(v) for n in nodes if isinstance(n, ast.JoinedStr) for v in n.values}
        for node in (node for node in nodes if id(node) not in no_messages):
            pieces = node.values if isinstance(node, ast.JoinedStr) else [node]
            text = "".join(str(p.value) if isinstance(p, ast.Constant) else "1" for p in pieces)
            if re.search("`dltlab |`--|command again", text):
                messages.append(text)
    return messages


@pytest.mark.parametrize("lesson", COURSE.lessons, ids=lambda lesson: lesson.key)
def test_no_lesson_needs_a_terminal(lesson):
    comments = re.findall(r"(?m)(?:#|^--) .*", "\n".join(lesson.starter.values()))
    for text in [*map(as_read, parts_of(lesson)), *comments]:
        assert not NEEDS_TERMINAL.search(text) and "whoever started" not in text, text
    assert "`dltlab " not in as_read(prose.markdown(lesson.text))
    assert text_flaws(lesson) == []


def test_no_message_sends_its_reader_to_a_terminal():
    messages = messages_in_source()
    assert len(messages) > 70
    for message in messages:
        text = IN_COMMAND_TAB.sub("", FOR_SOMEBODY_ELSE.sub("", as_read(prose.message(message))))
        assert not NEEDS_TERMINAL.search(text), text
        assert not re.search(r"\b[Rr]un \[[A-Z]", text), text


def test_a_script_handles_every_button_that_a_text_offers():
    parts = [part for lesson in COURSE.lessons for part in parts_of(lesson)]
    parts += map(prose.message, [*messages_in_source(), *(written for written, *_ in STEPS)])
    wanted = {action["do"] for part in parts for action in actions_in(part)}
    scripts = "".join(file.read_text() for file in (PACKAGE / "ui/static/js").rglob("*.js"))
    offers = re.findall(r"(?ms)^offer\w*\((\{[^\n]*\}|\{\n.*?^\})\);", scripts)
    offered = re.findall(r"(?m)(?:^  |^\{ |, )(?:async )?(\w+)(?=[(:,]| \})", "\n".join(offers))
    assert len(wanted) > 20 and wanted - set(offered) == set()


def test_the_buttons_in_a_lesson_take_its_steps(project, visit):
    with serving(project, "--no-browser", "--port", "0") as server:
        screen = visit(server.address)
        screen.button("SHOW CATALOGS", "#lesson-text").click()
        screen.sees("#query", "SHOW CATALOGS")
        screen.press("Use practice data", "#lesson-text")
        screen.sees("#panel-volumes .ag-header-cell", "First Name")


STEPS = [
    ("Run `dltlab land`.", "Press [Land the next batch].", {"do": "land"}),
    ("Or run `dltlab land 5`", "Or press [Land the next batch]", {"do": "land", "lesson": 5}),
    ("Undo: `dltlab reset --undo`", "Undo: [Undo the reset]", {"do": "undo"}),
    ("Run `dltlab reset 3`", "Press [Reset lesson 3]", {"do": "askReset", "number": 3}),
    (
        "Run `dltlab status`",
        "Open the [list of lessons]",
        {"do": "openPopover", "id": "lesson-menu"},
    ),
    ("Run `dltlab class leave`", "Press [Class]", {"do": "openPopover", "id": "live-class-card"}),
    ("Run `dltlab report`", "Press [Report]", {"do": "downloadReport"}),
    ("Run `dltlab submit --name NAME`", "Press [Hand-in]", {"do": "downloadHandIn"}),
    ("Stop it with Ctrl-C.", "Stop it with [Stop].", {"do": "stop"}),
    ("Query it with `dltlab sql`.", "Query it in the [SQL] tab.", {"do": "sqlConsole"}),
    ("See `dltlab diff TABLE`", "See [Changes]", {"do": "dataset", "view": "changes"}),
    ("See `lab/a/b.py`", "See [`lab/a/b.py`]", {"do": "openFile", "key": "lab/a/b.py"}),
    (
        "Run `dltlab run --refresh a,b`",
        "Press [Refresh `a, b`]",
        {"do": "run", "refresh": ["a", "b"]},
    ),
    (
        "Run again with `--full-refresh --refresh t` now.",
        "Press [Full refresh of `t`] now.",
        {"do": "run", "refresh": ["t"], "full_refresh": True},
    ),
    (
        "Run `dltlab violations t --rule r`",
        "Open [Rows of `t` that broke `r`]",
        {"do": "dataset", "name": "t", "view": "quality", "rule": "r", "key": []},
    ),
    (
        "Run `dltlab trace \"a > 1 AND b = '{}#'\"`",
        "Press [Trace `a > 1 AND b = '{}#'`]",
        {"do": "traceConsole", "text": "a > 1 AND b = '{}#'"},
    ),
    (
        'Run `dltlab sql "DROP TABLE t"`',
        "Run [`DROP TABLE t`] in the SQL tab",
        {"do": "sqlConsole", "text": "DROP TABLE t"},
    ),
    (
        "Run `dltlab run a.py`",
        "Enter [`run a.py`] in the Command tab",
        {"do": "commandConsole", "text": "dltlab run a.py"},
    ),
    (
        "Run `dltlab run --refresh`",
        "Enter [`run --refresh`] in the Command tab",
        {"do": "commandConsole", "text": "dltlab run --refresh"},
    ),
    ("Run `dltlab ui`", "Run `dltlab ui` (ask whoever started this page)", None),
    ("`dltlab graph | less`", "`dltlab graph | less` (ask whoever started this page)", None),
    ("Choose with --target.", "Choose with `--target` (ask whoever started this page).", None),
    ("Do it without --full-refresh.", "Do it without Full refresh.", None),
    ("Run the command again.", "Run it again.", None),
    ('`dltlab` or `dltlab sql "`', '`dltlab` or `dltlab sql "`', None),
]


@pytest.mark.parametrize(("written", "read", "action"), STEPS)
@pytest.mark.parametrize("render", [prose.message, prose.markdown])
def test_a_step_is_in_the_pages_words(render, written, read, action):
    shown = render(written)
    assert (as_read(shown), actions_in(shown)) == (read, [action] if action else [])


def test_a_block_of_commands_is_a_list_of_steps():
    script = "dltlab hub send ward births \\\n  b.jsonl\ndltlab land && dltlab run  # again\nls"
    shown = prose.markdown(f"Then run\n`dltlab check`:\n\n```sh\n{script}\n```")
    assert as_read(shown.replace("</li>", "; ")) == (
        "Then press [Check]: Enter [`hub send ward births b.jsonl`] in the Command tab; "
        "Press [Land the next batch]; Press [Run]; `ls`;"
    )
    assert actions_in(shown)[1]["text"] == "dltlab hub send ward births b.jsonl"


def test_a_users_text_is_never_a_button(course):
    undo = "dltlab reset --undo"
    problem = Problem("BAD", f"Cannot cast `{undo}`.", did_you_mean(undo[1:], [undo, f"{undo} "]))
    course.state.engine_problem = problem
    shown = course.topics()["engine"]
    assert as_read(shown).count(f"`{undo}`") == 2
    assert {action["do"] for action in actions_in(shown)} == {"warm"}
    assert actions_in(prose.message(f"It has `a`, `{undo}`, `--full-refresh`.")) == []


def test_a_users_text_is_no_button_in_a_refusal_or_a_notice(course):
    land = "dltlab land"
    refusal = course.post("command", text=land, **{land: 1}).json()["html"]
    assert f"`{land}`" in as_read(refusal) and {"do": "land"} not in actions_in(refusal)

    def fail(_):
        raise DltlabError("BAD", f"There is no `{land}`.", "Run `dltlab hint`.")

    course.state.queries.start(Job(course.state.context, "land", "Landing", fail))
    job = course.finish()["jobs"]["queries"]
    assert job["isRefused"] and actions_in(job["notes"][0]) == [{"do": "hint"}]

    notices = [
        Notice(message=f"`t` failed. It cannot cast `{land}`.", without_rows="`t` failed."),
        Notice(message=f"`t` got the columns `a. b`, `{land}`. Run `dltlab check`."),
    ]
    shown = course.state.renderer()("problems", problems=[], notices=notices, update=None)
    assert actions_in(shown) == [{"do": "check"}]


def test_a_name_with_backticks_of_its_own_is_one_piece_of_code():
    shown = prose.cause("It cannot be ``a`.b.`c d``, nor `e`.`f`.")
    assert re.findall("<code>(.*?)</code>", shown) == ["`a`.b.`c d`", "e", "f"]


def test_only_a_commands_own_next_steps_are_buttons_in_its_output():
    program = f"{shlex.quote(sys.executable)} -m dltlab"
    shown = prose.printed(f"1  `dltlab reset --undo` {MARKUP}\nNow run `{program} check`.")
    assert as_read(shown) == f"1 `dltlab reset --undo` {MARKUP} Now press [Check]."


def test_each_view_shows_its_own_passages(lab, capsys):
    text = "Start.\n<in-terminal>In a second\nshell,</in-terminal>\n<in-page>Then</in-page> send."
    assert as_read(prose.markdown(text)) == "Start. Then send."
    assert prose.markdown(text).count("<p>") == 1
    show_markdown(text, lab)
    assert capsys.readouterr().out == "Start. In a second shell, send.\n"


def test_a_passage_that_is_left_open_is_a_flaw(tmp_path):
    shutil.copytree(PACKAGE / "course/template", tmp_path / "mine")
    lesson = Course.load(tmp_path / "mine").lesson(1)
    (lesson.path / "lesson.md").write_text("<in-page>Press</in-terminal> <in-page>")
    assert [flaw.split("`")[1] for flaw in text_flaws(lesson)] == [
        "<in-page>",
        "</in-terminal>",
        "<in-page>",
    ]
