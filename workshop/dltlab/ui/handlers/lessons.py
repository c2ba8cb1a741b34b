"""Steps through a course."""

from functools import partial

from msgspec import Struct

from dltlab.course.checking import Examiner, Outcome
from dltlab.course.download import for_practice
from dltlab.course.quiz import Quiz
from dltlab.course.reset import last_reset, reset_of_lesson
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.operations import downloads, lessons, questions, resets
from dltlab.ui.handlers.base import Handlers, on_any_lesson
from dltlab.ui.parts.lesson import solution_dialog
from dltlab.ui.state.context import download_progress
from dltlab.ui.state.jobs import Job


class Proposal(Struct):
    """A dialog, and the version of what it shows, which the request that agrees has to name."""

    html: str
    version: str


class LessonHandlers(Handlers):
    @on_any_lesson
    def lesson(self, number: int | None = None) -> None:
        title = f"Opening lesson {self._context.tutor().lesson(number).number}"
        self._start("lesson", title, partial(open_lesson, number=number))

    def check(self, may_wait: bool = False) -> None:
        self._start("check", "Checking", check, may_wait=may_wait)

    def land(self, batch: str) -> None:
        self._start("land", "Landing a batch", partial(land, file=batch))

    def download(self, practice: bool = False) -> None:
        self._start("download", "Getting the data", partial(download, practice=practice))

    def hint(self, shown: int) -> None:
        self._context.tutor().next_hint(self._context.lesson(), shown)

    def answer(self, name: str, typed: str) -> None:
        quiz = self._quiz()
        if (question := quiz.named(name)) is None:
            raise quiz.not_found(name)
        if question.read(typed) is None:
            wanted = "one of the choices" if question.choices else question.wanted
            raise DltlabError("ANSWER_NOT_UNDERSTOOD", f"This question takes {wanted}.")
        quiz.answer(question, typed)

    def skip_questions(self, shown: list[str]) -> None:
        questions.skip_questions(self._quiz(), shown)

    def solution(self) -> Proposal:
        tutor, lesson = self._context.tutor(), self._context.lesson()
        # The version first: if a file changes in between, the solution is not put in its place.
        version = lessons.version_of_work(tutor, lesson)
        return Proposal(solution_dialog(self._state.renderer(), tutor, lesson), version)

    def solve(self, version: str) -> None:
        self._start("solve", "Applying the solution", partial(apply_solution, compared=version))

    def plan_reset(self, number: int | None = None) -> Proposal:
        tutor = self._context.tutor()
        lesson = self._context.lesson() if number is None else tutor.lesson(number)
        planned = reset_of_lesson(tutor, lesson)
        told = resets.consequences(tutor, planned, tutor.lab.portable)
        html = self._state.renderer()(
            "reset", lesson=lesson, told=told, shared_title=resets.SHARED_WITH_SINK
        )
        return Proposal(html, resets.version_of_plan(planned))

    def reset(self, number: int, version: str) -> None:
        self._start("reset", "Resetting", partial(reset, number=number, agreed=version))

    @on_any_lesson
    def plan_undo(self) -> Proposal:
        backup = last_reset(self._context.tutor())
        return Proposal(self._state.renderer()("undo", reason=backup.manifest.reason), backup.name)

    @on_any_lesson
    def undo(self, reset: str) -> None:
        self._start("undo", "Undoing the reset", partial(undo_reset, name=reset))

    def _quiz(self) -> Quiz:
        return Quiz(self._context.tutor(), self._context.lesson())


def tutor_of(job: Job) -> Tutor:
    return job.context.tutor(job.tell, job.wait_for)


def open_lesson(job: Job, number: int | None) -> None:
    tutor = tutor_of(job)
    tutor.open(tutor.lesson(number))


def check(job: Job) -> Outcome:
    tutor = tutor_of(job)
    with job.holding_lab():
        lesson = job.context.lesson()
        outcome = Examiner(tutor, job.runner()).check(lesson)
        Quiz(tutor, lesson).settle(outcome.update, has_passed=outcome.passed)
    return outcome


def land(job: Job, file: str) -> None:
    batch, _ = lessons.land_batch(tutor_of(job), job.context.lesson(), file)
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


def apply_solution(job: Job, compared: str) -> None:
    tutor = tutor_of(job)
    with job.holding_lab():
        backup = lessons.apply_solution(tutor, job.context.lesson(), compared)
    kept = f" Your own version is in `{tutor.lab.portable(backup.folder)}`." if backup else ""
    job.tell(f"The solution is in place.{kept}")


def reset(job: Job, number: int, agreed: str) -> None:
    tutor = tutor_of(job)
    with job.holding_lab():
        job.context.lesson()  # the reset would leave a lesson that was opened during the wait
        lesson = tutor.lesson(number)
        backup = resets.reset_as_agreed(tutor, partial(reset_of_lesson, tutor, lesson), agreed)
        tutor.open(lesson)
    job.reset = backup.name
    job.tell(f"Lesson {number} is back at its start. To take that back, run `dltlab reset --undo`.")


def undo_reset(job: Job, name: str) -> None:
    tutor = tutor_of(job)
    with job.holding_lab():
        restored, newer = resets.undo_named_reset(tutor, name)
    job.tell(
        f"Took back {restored.manifest.reason}. Anything that you had done since is in the "
        f"backup `{tutor.lab.portable(newer.folder)}`."
    )
