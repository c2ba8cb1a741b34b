"""`answer`, and the questions around `lesson`, `land`, `run` and `check`."""

import os
import sys
from contextlib import suppress

from dltlab.catalog.lab import Lab
from dltlab.cli import terminal
from dltlab.cli.actions.context import mention_practice_data, open_lab, tutor_for
from dltlab.cli.views import questions as views
from dltlab.course.course import Lesson
from dltlab.course.questions import Question
from dltlab.course.quiz import Quiz, lesson_run_by
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.events.results import UpdateResult
from dltlab.project.settings import Pipeline
from dltlab.values.text import count_of


def answer(words: list[str], number: int | None) -> None:
    tutor = tutor_for(open_lab())
    quiz = Quiz(tutor, tutor.lesson(number))
    if words:
        question, typed = _meant(quiz, words)
        views.show_reply(question, quiz.answer(question, typed))
    else:
        _review(quiz)
    replies = [(question, quiz.reply(question)) for question in quiz.due()]
    if any(question.query and reply.outcome for question, reply in replies):
        mention_practice_data(tutor.lab, [quiz.lesson.volume.namespace])
    terminal.emit_json(
        {"lesson": quiz.lesson.number, "questions": [views.document(*each) for each in replies]}
    )


def announce(tutor: Tutor, lesson: Lesson) -> None:
    """Only shows them: the learner has a text or a file to read first."""
    quiz = Quiz(tutor, lesson)
    if questions := quiz.unanswered():
        terminal.heading("Predict, before you run")
        for question in questions:
            views.show_question(question)
        _say_how_to_answer(quiz, questions)
        terminal.say()


def ask_before_run(quiz: Quiz) -> None:
    if not _can_ask():
        return
    if questions := [q for q in quiz.unanswered() if not quiz.reply(q).was_skipped]:
        terminal.heading("First, predict. A wrong answer costs nothing")
        for question in questions:
            _ask(quiz, question)
        terminal.say()


def show_outcomes(quiz: Quiz, update: UpdateResult, *, has_passed: bool = False) -> None:
    if settled := quiz.settle(update, has_passed=has_passed):
        terminal.say("Predictions", "bold")
        for question in settled:
            views.show_reply(question, quiz.reply(question))
        terminal.say()


def quiz_on(lab: Lab, pipeline: Pipeline) -> Quiz | None:
    """`run FILE` goes on without a course."""
    with suppress(DltlabError):
        tutor = tutor_for(lab)
        if lesson := lesson_run_by(tutor, pipeline):
            return Quiz(tutor, lesson)
    return None


def _meant(quiz: Quiz, words: list[str]) -> tuple[Question, str]:
    """The name can be left out where only one question is open."""
    if question := quiz.named(words[0]):
        return question, " ".join(words[1:])
    still_open = quiz.unanswered() or [q for q in quiz.due() if not quiz.is_past(q)]
    if len(still_open) != 1:
        raise quiz.not_found(words[0])
    return still_open[0], " ".join(words)


def _review(quiz: Quiz) -> None:
    terminal.say(f"Lesson {quiz.lesson.number}: {quiz.lesson.title}", "bold")
    due, unanswered = quiz.due(), quiz.unanswered()
    for question in due:
        if question in unanswered and _can_ask():
            _ask(quiz, question)
        else:
            views.show_reply(question, quiz.reply(question))
    if left := [
        q for q in due if quiz.reply(q).result == "unanswered" and not quiz.reply(q).outcome
    ]:
        _say_how_to_answer(quiz, left)
    if later := len(quiz.questions) - len(due):
        terminal.say(f"Still to come, after `dltlab land`: {count_of(later, 'question')}.")
    if not quiz.questions:
        terminal.say("This lesson has no questions.")


def _ask(quiz: Quiz, question: Question) -> None:
    views.show_question(question)
    while True:
        try:
            typed = input(f"    Type {question.wanted}, or just Enter to skip: ")
        except EOFError:
            terminal.say()
            return
        except UnicodeDecodeError:
            typed = "?"
        if not typed.strip():
            quiz.skip(question)
            return
        if question.read(typed) is not None:
            break
        terminal.say(f"That is not {question.wanted}.", "yellow", indent="    ")
    try:
        quiz.answer(question, typed)
    except DltlabError as error:  # another terminal got there first
        terminal.remark(terminal.with_hint(error.problem))


def _say_how_to_answer(quiz: Quiz, questions: list[Question]) -> None:
    which = "" if quiz.lesson == quiz.tutor.lesson() else f" --lesson {quiz.lesson.number}"
    first = questions[0]
    example = (
        f"dltlab answer{which} {first.name} {'LETTER' if first.choices else first.kind.upper()}"
    )
    terminal.say(f"To answer: `{example}`. A wrong answer costs nothing.", "dim")


def _can_ask() -> bool:
    """Not in the background either, where reading would stop the command."""
    if terminal.wants_json or not (terminal.can_ask() and sys.stdout.isatty()):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # not the controlling terminal, so nothing stops a read
        return True
