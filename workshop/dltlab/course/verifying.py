"""Tests a lesson three ways: its starter, right answers, and typical wrong ones."""

from collections.abc import Iterator
from dataclasses import dataclass

from dltlab.course.checking import Examiner, Outcome
from dltlab.course.course import Answer, Lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.runner.runner import Runner

STARTER = Answer(name="the starter", edits=(), fails_with="")
SOLUTION = Answer(name="the solution", edits=())


@dataclass(frozen=True)
class Trial:
    answer: Answer
    # What is wrong with the lesson, if the check did not treat the answer as it should.
    flaw: str | None


def answers_of(lesson: Lesson) -> list[Answer]:
    return [STARTER, SOLUTION, *lesson.plan.answer]


def try_answer(tutor: Tutor, lesson: Lesson, answer: Answer) -> Trial:
    """The tutor's lab must be a new one."""
    tutor.prepare(lesson)
    if answer is not STARTER:
        files = _edited({**lesson.solution, "": lesson.plan.solution_sql or ""}, answer, lesson)
        sql = files.pop("")
        tutor.solve(lesson, files, sql)
        for batch in tutor.data.waiting(lesson) if lesson.plan.solution_sql is None else ():
            tutor.data.place(lesson, batch)
    outcome = Examiner(tutor, Runner(tutor.lab)).check(lesson)
    said = " ".join(_failure_texts(outcome))
    if answer.fails_with is None:
        return Trial(answer, None if outcome.passed else f"It should pass, and failed: {said}")
    if outcome.passed:
        return Trial(answer, "It should fail, and passed.")
    is_meant = answer.fails_with in said
    return Trial(
        answer, None if is_meant else f"It should get {answer.fails_with!r}, and got: {said}"
    )


def _edited(files: dict[str, str], answer: Answer, lesson: Lesson) -> dict[str, str]:
    for old, new in answer.edits:
        if not any(old in text for text in files.values()):
            raise DltlabError(
                "INVALID_COURSE",
                f"The answer `{answer.name}` of lesson {lesson.number} replaces {old!r}, "
                "which the solution does not hold.",
            )
        files = {name: text.replace(old, new) for name, text in files.items()}
    return files


def _failure_texts(outcome: Outcome) -> Iterator[str]:
    if failure := outcome.failure:
        yield f"{failure.name} (expected {failure.expected}, found {failure.found})."
        yield failure.mistake or ""
        for problem in failure.problems:
            yield f"{problem.code}: {problem.message} {problem.hint or ''}"
