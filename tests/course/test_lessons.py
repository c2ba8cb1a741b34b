"""Every lesson, three ways: its starter fails, right answers pass, wrong ones get their message."""

import pytest

from dltlab.course.course import Course

COURSE = Course.built_in()


@pytest.mark.parametrize("lesson", COURSE.lessons, ids=lambda lesson: lesson.key)
def test_lesson_verifies(project, lesson):
    ran = project.cli("course", "verify", "--lesson", lesson.number)
    assert ran.status == 0, ran.text
    assert ran.out.count("✓") == 2 + len(lesson.plan.answer)


@pytest.mark.parametrize("lesson", COURSE.lessons, ids=lambda lesson: lesson.key)
def test_lesson_is_complete_and_fits_a_terminal(lesson):
    assert max(map(len, lesson.text.splitlines())) <= 80
    assert lesson.text.startswith(f"# Lesson {lesson.number}: {lesson.title}\n")
    assert "## On Databricks" in lesson.text
    assert len(lesson.plan.hints) >= 3
    assert {answer.fails_with is None for answer in lesson.plan.answer} == {True, False}


def test_the_first_pipeline_lesson_says_why_python_cannot_run_the_file():
    text = COURSE.lesson(2).text
    assert "`python bronze.py` fails" in text
    assert "dltlab run" in text
