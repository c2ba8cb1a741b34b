"""The course, as far as it goes without Spark."""

import re

import pytest

from dltlab.course.course import Course
from dltlab.ui.parts import prose
from support.page import MARKUP, grid_in, text_of

SOURCE = "lab/expectations/reports.py"


def test_the_first_lesson_from_a_failed_check_to_a_pass(course, server, monkeypatch):
    assert course.topics()["lesson"]["subject"]["questions"] == ["tables"]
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
    assert len(topics["lesson"]["subject"]["questions"]) == 2
    assert "3_wednesday.csv" in topics["lesson-tools"]

    starter = course.ask("read", key=SOURCE)
    mine = starter["text"] + "# my idea\n"
    course.ask("save", key=SOURCE, text=mine, base=starter["version"])
    solution = course.ask("solution")["html"]
    assert "\N{MINUS SIGN} # my idea" in text_of(solution) and 'class="added"' in solution

    plan = course.ask("plan_reset")["html"]
    assert re.findall("take back your changes to ([^<]*)", plan) == ["expectations/reports.py"]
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
        assert lesson.title in text_of(course.ask("solution")["html"])


def test_a_courses_markdown_stays_text_and_fetches_nothing():
    shown = prose.markdown(
        f"# T\n\n{MARKUP}\n\n<script>1</script>\n\n![a](http://other.test/a.png) [b](javascript:1)\n\n"
        f'`dltlab sql "{MARKUP}"`\n\n```"><script>\n{MARKUP}\n```\n\n```python\n{MARKUP}\n```\n'
    )
    assert not any(bad in shown for bad in ("<img", "<script", 'href="javascript'))
    assert "<h2>T</h2>" in shown and text_of(shown).count("onerror") == 4
