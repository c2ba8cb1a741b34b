"""A learner's reply to the questions that they were shown."""

from collections.abc import Collection

from dltlab.course.quiz import Quiz
from dltlab.operations.subjects import SubjectChanged


def skip_questions(quiz: Quiz, shown: Collection[str]) -> None:
    """One that has come up since is not skipped unseen, since a run may give its answer away."""
    still_open = [each for each in quiz.unanswered() if not quiz.reply(each).was_skipped]
    if any(question.name not in shown for question in still_open):
        raise SubjectChanged(
            "QUESTIONS_CHANGED",
            f"Lesson {quiz.lesson.number} has a new question, so none was skipped and nothing ran.",
            "To see it, run `dltlab answer`.",
        )
    for question in still_open:
        quiz.skip(question)
