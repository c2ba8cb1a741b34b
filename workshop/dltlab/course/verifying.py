"""Tests a lesson three ways: its starter, right answers, and typical wrong ones."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from threading import Event as Flag

from dltlab.course.checking import Examiner, Outcome
from dltlab.course.course import Course, Lesson
from dltlab.course.course_files import SOLUTION, Answer
from dltlab.course.passages import stray_tags
from dltlab.course.question_flaws import question_flaws
from dltlab.course.trial_labs import fresh_starts
from dltlab.course.tutor import Tutor
from dltlab.engine.control import Engine
from dltlab.runner.runner import Runner, ensure_kafka_connector

_STARTER = Answer(name="the starter", edits=(), fails_with="")
_QUESTIONS = Answer(name="the questions", edits=())
_TEXT = Answer(name="the text", edits=())
LABS_AT_ONCE = 2


@dataclass(frozen=True)
class Trial:
    lesson: Lesson
    answer: Answer
    # What is wrong with the lesson, if the check did not treat the answer as it should.
    flaw: str | None


def verify(course: Course, lessons: Sequence[Lesson]) -> Iterator[Trial]:
    """A lesson's answers take turns in one lab. A lesson that is verified alone gets several."""
    for lesson in lessons:
        yield from (Trial(lesson, _TEXT, flaw) for flaw in text_flaws(lesson))
        yield from (Trial(lesson, _QUESTIONS, flaw) for flaw in question_flaws(course, lesson))
    prepare_engine(course, lessons)
    is_over, turns = Flag(), []

    def try_in_turn(lesson: Lesson, answers: list[Answer]) -> list[Trial]:
        with closing(fresh_starts(course, lesson)) as tutors:
            return [_try(next(tutors), lesson, each) for each in answers if not is_over.is_set()]

    with ThreadPoolExecutor(LABS_AT_ONCE) as pool:
        try:
            for lesson in lessons:
                # The starter comes first, while the hub is empty.
                answers = [_STARTER, SOLUTION, *lesson.plan.answer]
                share = math.ceil(len(answers) / max(1, LABS_AT_ONCE // len(lessons)))
                for first in range(0, len(answers), share):
                    turns.append(pool.submit(try_in_turn, lesson, answers[first : first + share]))
            for turn in turns:
                yield from turn.result()
        finally:
            is_over.set()


def text_flaws(lesson: Lesson) -> list[str]:
    texts = {f"Hint {n}": hint for n, hint in enumerate(lesson.plan.hints, start=1)}
    return [
        f"{where} has a `{tag}` that has no partner, or stands inside another passage."
        for where, text in ({"lesson.md": lesson.text} | texts).items()
        for tag in stray_tags(text)
    ]


def prepare_engine(course: Course, lessons: Sequence[Lesson]) -> None:
    if any(each.plan.hub for lesson in lessons for each in [*course.foundations(lesson), lesson]):
        ensure_kafka_connector(Engine.warm(), lambda _: None)  # now, and not under another trial


def place_answer(tutor: Tutor, lesson: Lesson, answer: Answer) -> None:
    """With every batch landed."""
    tutor.solve(lesson, answer)
    for batch in tutor.data.waiting(lesson) if lesson.plan.solution_sql is None else ():
        tutor.data.place(lesson, batch)


def _try(tutor: Tutor, lesson: Lesson, answer: Answer) -> Trial:
    if answer is not _STARTER:
        place_answer(tutor, lesson, answer)
    examiner = Examiner(tutor, Runner(tutor.lab), probes_early=answer.fails_with is None)
    return Trial(lesson, answer, _flaw(examiner.check(lesson), answer.fails_with))


def _flaw(outcome: Outcome, fails_with: str | None) -> str | None:
    failure = outcome.failure
    if failure is None:
        return None if fails_with is None else "It should fail, and passed."
    heading = f"{failure.name} (expected {failure.expected}, found {failure.found})."
    problems = [f"{each.code}: {each.message} {each.hint or ''}" for each in failure.problems]
    said = " ".join([heading, failure.mistake or "", *problems])
    if fails_with is None:
        return f"It should pass, and failed: {said}"
    return None if fails_with in said else f"It should get {fails_with!r}, and got: {said}"
