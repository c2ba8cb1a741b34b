"""Every lesson, three ways: its starter fails, right answers pass, wrong ones get their message."""

import pytest

from dltlab.course.baby_names import as_csv
from dltlab.course.course import Course
from dltlab.course.download import Download, for_practice
from dltlab.course.tutor import Tutor
from dltlab.course.verifying import answers_of, try_answer

COURSE = Course.built_in()
TRIALS = [(lesson, answer) for lesson in COURSE.lessons for answer in answers_of(lesson)]


@pytest.fixture(scope="module")
def sample():
    names = [name for name in for_practice(COURSE.data).names if name.county < "Bs"]
    return Download("a sample", as_csv(names).encode(), names, is_practice=True)


@pytest.mark.parametrize(
    ("lesson", "answer"), TRIALS, ids=[f"{lesson.key}: {answer.name}" for lesson, answer in TRIALS]
)
def test_answer(lab, sample, lesson, answer):
    tutor = Tutor(lab, COURSE, lambda: sample, print, print)
    assert try_answer(tutor, lesson, answer).flaw is None


@pytest.mark.parametrize("lesson", COURSE.lessons, ids=lambda lesson: lesson.key)
def test_lesson_is_complete_and_fits_a_terminal(lesson):
    assert max(map(len, lesson.text.splitlines())) <= 80
    assert lesson.text.startswith(f"# Lesson {lesson.number}: {lesson.title}\n")
    assert "## On Databricks" in lesson.text
    assert len(lesson.plan.hints) >= 3
    assert {answer.fails_with is None for answer in lesson.plan.answer} == {True, False}
