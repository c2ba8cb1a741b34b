"""Steps through a course."""

from functools import partial

from dltlab.course import reset as resetting
from dltlab.course.checking import Examiner, Outcome
from dltlab.course.download import for_practice
from dltlab.course.quiz import Quiz
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.operations import downloads, lessons
from dltlab.ui.handlers.base import Handlers
from dltlab.ui.parts.lesson import reset_dialog, solution_dialog
from dltlab.ui.state.context import download_progress
from dltlab.ui.state.jobs import Job


class LessonHandlers(Handlers):
    def lesson(self, number: int | None = None) -> None:
        title = f"Opening lesson {self._context.tutor().lesson(number).number}"
        self._start("lesson", title, partial(open_lesson, number=number))

    def check(self, may_wait: bool = False) -> None:
        self._start("check", "Checking", check, may_wait=may_wait)

    def land(self) -> None:
        """Beside the main lane, since a continuous update is there to pick the batch up."""
        self._state.queries.start(Job(self._context, "land", "Landing a batch", land))

    def download(self, practice: bool = False) -> None:
        self._start("download", "Getting the data", partial(download, practice=practice))

    def hint(self) -> None:
        tutor = self._context.tutor()
        tutor.next_hint(tutor.lesson())

    def answer(self, name: str, typed: str) -> None:
        quiz = self._quiz()
        if (question := quiz.named(name)) is None:
            raise quiz.not_found(name)
        if question.read(typed) is None:
            wanted = "one of the choices" if question.choices else question.wanted
            raise DltlabError("ANSWER_NOT_UNDERSTOOD", f"This question takes {wanted}.")
        quiz.answer(question, typed)

    def skip_questions(self) -> None:
        quiz = self._quiz()
        for question in quiz.unanswered():
            quiz.skip(question)

    def solution(self) -> str:
        return solution_dialog(self._state.renderer(), self._context.tutor())

    def solve(self) -> None:
        self._start("solve", "Applying the solution", apply_solution)

    def plan_reset(self, number: int | None = None) -> str:
        return reset_dialog(self._state.renderer(), self._context.tutor(), number)

    def reset(self, number: int) -> None:
        self._start("reset", "Resetting", partial(reset, number=number))

    def undo(self) -> None:
        self._start("undo", "Undoing the reset", undo_reset)

    def _quiz(self) -> Quiz:
        tutor = self._context.tutor()
        return Quiz(tutor, tutor.lesson())


def tutor_of(job: Job) -> Tutor:
    return job.context.tutor(job.tell, job.wait_for)


def open_lesson(job: Job, number: int | None) -> None:
    tutor = tutor_of(job)
    tutor.open(tutor.lesson(number))


def check(job: Job) -> Outcome:
    tutor = tutor_of(job)
    with job.holding_lab():
        lesson = tutor.lesson()
        tutor.prepare(lesson)
        outcome = Examiner(tutor, job.runner()).check(lesson)
    Quiz(tutor, lesson).settle(outcome.update, has_passed=outcome.passed)
    return outcome


def land(job: Job) -> None:
    tutor = tutor_of(job)
    batch, _ = lessons.land_batch(tutor, tutor.lesson())
    job.tell(f"Landed `{batch.file}`. {batch.about}")


def download(job: Job, *, practice: bool) -> None:
    tutor = tutor_of(job)
    first = downloads.first_to_use_download(tutor)
    obtained = (
        for_practice() if practice else downloads.real_names(None, download_progress(job.wait_for))
    )
    with job.holding_lab():
        file = downloads.install(tutor, first, obtained, job.tell)
    job.tell(
        f"Got {len(obtained.names):,} rows from {obtained.origin}. "
        f"{downloads.tutorial_rows(obtained):,} of them are in `{file.name}`."
    )


def apply_solution(job: Job) -> None:
    tutor = tutor_of(job)
    with job.holding_lab():
        backup = lessons.apply_solution(tutor, tutor.lesson())
    kept = f" Your own version is in `{tutor.lab.portable(backup.folder)}`." if backup else ""
    job.tell(f"The solution is in place.{kept}")


def reset(job: Job, number: int) -> None:
    tutor = tutor_of(job)
    with job.holding_lab():
        lesson = tutor.lesson(number)
        resetting.apply_reset(tutor, resetting.reset_of_lesson(tutor, lesson))
        tutor.open(lesson)
    job.tell(f"Lesson {number} is back at its start. To take that back: `dltlab reset --undo`")


def undo_reset(job: Job) -> None:
    tutor = tutor_of(job)
    with job.holding_lab():
        restored, newer = resetting.undo_reset(tutor)
    job.tell(
        f"Took back {restored.manifest.reason}. What you had done since is in "
        f"`{tutor.lab.portable(newer.folder)}`."
    )
