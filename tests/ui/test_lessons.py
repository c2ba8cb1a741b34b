"""The course, as far as it goes without Spark."""

import pytest

from dltlab.course.course import Course
from dltlab.ui.parts import prose
from dltlab.ui.parts.shortcuts import shortcut_for
from support.page import MARKUP, grid_in, text_of

SOURCE = "lab/expectations/reports.py"


def test_the_first_lesson_from_a_failed_check_to_a_pass(course, server, monkeypatch):
    assert course.topics()["lesson"]["toPredict"] == 1
    assert course.refusal("answer", name="tables", typed="many") == "ANSWER_NOT_UNDERSTOOD"
    course.ask("answer", name="tables", typed="0")
    assert "Expected yes Found no" in text_of(course.finish("check")["check"])
    course.ask("hint")
    assert "Hint 1 of 3" in course.topics()["lesson-text"]

    assert "DOWNLOAD_FAILED" in course.finish("download")["problems"]
    rows = b"Year,First Name,County,Sex,Count\n2021,IVY,Erie,F,5\n"
    monkeypatch.setenv("DLTLAB_URL", server.serve("/rows.csv", rows))
    course.finish("sql", text=Course.built_in().lesson(1).plan.solution_sql)
    course.finish("download")
    assert grid_in(course.ask("volumes"))["rows"] == [["2021", "IVY", "Erie", "F", "5"]]

    topics = course.finish("check")
    assert "Lesson 1 passed Next: Bronze" in text_of(topics["check"])
    assert "You predicted 0 Right" in text_of(topics["lesson-text"])
    assert f"1 of {len(Course.built_in().lessons)} passed" in topics["lessons"]


def test_landing_the_solution_and_a_reset_that_is_undone(course):
    assert course.finish("lesson", number=5)["lesson"]["files"] == [SOURCE]
    topics = course.finish("land")
    assert topics["lesson"]["toPredict"] == 2 and "3_wednesday.csv" in topics["lesson-tools"]

    starter = course.ask("read", key=SOURCE)
    mine = starter["text"] + "# my idea\n"
    course.ask("save", key=SOURCE, text=mine, base=starter["version"])
    solution = course.ask("solution")
    assert "\N{MINUS SIGN} # my idea" in text_of(solution) and 'class="added"' in solution

    assert "take back your changes to expectations/reports.py" in course.ask("plan_reset")
    assert "Undo the reset of lesson 5" in course.finish("reset", number=5)["lesson-tools"]
    assert course.ask("read", key=SOURCE)["text"] == starter["text"]
    course.finish("undo")
    assert course.ask("read", key=SOURCE)["text"] == mine
    assert "Your own version" in course.finish("solve")["jobs"]["main"]["notes"][0]
    assert "valid_year" in course.ask("read", key=SOURCE)["text"]


def test_a_lesson_opened_in_a_terminal_is_followed(course):
    tutor = course.state.context.tutor()
    tutor.open(tutor.lesson(5))
    assert course.topics()["lesson"]["number"] == 5


@pytest.mark.slow
def test_every_lesson_and_its_solution_can_be_shown(course):
    course.finish("download", practice=True)
    for lesson in Course.built_in().lessons:
        topics = course.finish("lesson", number=lesson.number)
        assert "No problems" in topics["problems"], lesson.title
        assert set(topics["lesson"]["files"]) <= set(topics["files"]), lesson.title
        assert lesson.title in text_of(course.ask("solution"))


def test_a_courses_markdown_stays_text_and_fetches_nothing():
    shown = prose.markdown(
        f"# T\n\n{MARKUP}\n\n<script>1</script>\n\n![a](http://other.test/a.png) [b](javascript:1)\n\n"
        f'`dltlab sql "{MARKUP}"`\n\n```"><script>\n{MARKUP}\n```\n\n```python\n{MARKUP}\n```\n'
    )
    assert not any(bad in shown for bad in ("<img", "<script", 'href="javascript'))
    assert "<h2>T</h2>" in shown and text_of(shown).count("onerror") == 4


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("dltlab run --refresh a,b", {"do": "run", "refresh": ["a", "b"], "dry_run": False}),
        ("dltlab violations t --rule r", {"do": "dataset", "name": "t", "rule": "r"}),
        ('dltlab sql "DROP TABLE t"', {"do": "sqlConsole", "text": "DROP TABLE t"}),
        ("dltlab reset --undo", {"do": "undo"}),
        ("lab/a/b.py", {"do": "openFile", "key": "lab/a/b.py"}),
    ],
)
def test_a_command_in_a_lesson_is_a_button(code, wanted):
    assert wanted.items() <= shortcut_for(code).items()


@pytest.mark.parametrize(
    "code",
    [
        "dltlab run a.py",
        "dltlab run --refresh",
        "dltlab",
        'dltlab sql "',
        "dltlab diff TABLE",
    ],
)
def test_one_that_the_page_would_do_differently_is_not(code):
    assert shortcut_for(code) is None


def test_a_command_without_a_button_is_put_in_place_whole():
    shortcut = shortcut_for("dltlab hub send ward births \\\n  births.jsonl")
    assert shortcut == {"do": "commandConsole", "text": "dltlab hub send ward births births.jsonl"}
