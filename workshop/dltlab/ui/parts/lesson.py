"""The lesson: its text, hints, questions and batches, its solution, and its checks."""

import difflib
from dataclasses import dataclass
from functools import partial

from dltlab.course.backups import Backups
from dltlab.course.checking import Outcome
from dltlab.course.course import Lesson
from dltlab.course.last_check import LastCheck
from dltlab.course.quiz import Quiz
from dltlab.course.tutor import Tutor
from dltlab.operations import lessons
from dltlab.operations.verdicts import sides_of
from dltlab.ui.editor.editing import open_file
from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.state.jobs import Job


@dataclass(frozen=True)
class Line:
    kind: str
    number: int | None
    text: str


def lesson_parts(render: Renderer, tutor: Tutor) -> dict[str, object]:
    lesson, progress = tutor.lesson(), tutor.progress.read()
    quiz, undoable = Quiz(tutor, lesson), Backups(tutor.lab).last_undoable()
    waiting = [batch for batch in tutor.data.waiting(lesson) if not batch.at_start]
    values = {
        "lesson": lesson,
        "record": progress.of(lesson),
        "course": tutor.course,
        "standings": {each.number: progress.of(each).standing for each in tutor.course.lessons},
        "questions": [(question, quiz.reply(question)) for question in quiz.due()],
        "later_questions": len(quiz.questions) - len(quiz.due()),
        "waiting": waiting,
        "lacks_download": lesson.plan.uses_download and tutor.data.download() is None,
        "last_reset": undoable,
    }
    files = map(render.editable.key_of, tutor.workbench.files_to_edit(lesson))
    return {
        "lessons": render("lessons", **values),
        "lesson-text": render("lesson", **values),
        "lesson-tools": render("lesson_tools", **values),
        "lesson": {
            "number": lesson.number,
            "title": f"Lesson {lesson.number}: {lesson.title}",
            "files": list(files),
            "folder": render.editable.key_of(tutor.workbench.folder(lesson)),
            "subject": {
                "lesson": lesson.number,
                "hints": progress.of(lesson).hints,
                "batch": waiting[0].file if waiting else None,
                "questions": [q.name for q in quiz.unanswered() if not quiz.reply(q).was_skipped],
            },
            "isPractice": tutor.data.is_practice and lesson.plan.uses_download,
            "hasPipeline": lesson.plan.solution_sql is None,
        },
    }


def check_part(render: Renderer, tutor: Tutor, last: LastCheck | None, job: Job | None) -> str:
    """Only the page's own check has what was expected and found, since the lab keeps no rows."""
    lesson = tutor.lesson()
    outcome = job.result if job and isinstance(job.result, Outcome) else None
    record, quiz = tutor.progress.read().of(lesson), Quiz(tutor, lesson)
    return render(
        "check",
        lesson=lesson,
        job=job,
        outcome=outcome,
        last=None if job and (job.is_running or job.problem) else last,
        record=record,
        next_lesson=lessons.lesson_after(tutor, lesson),
        has_outcomes=any(quiz.reply(question).outcome for question in quiz.questions),
        sides_of=partial(sides_of, redact=render.redactor.text),
    )


def solution_dialog(render: Renderer, tutor: Tutor, lesson: Lesson) -> str:
    tutor.note_solution_seen(lesson)
    return render(
        "solution",
        lesson=lesson,
        before=lessons.commands_before_files(lesson),
        after=lessons.commands_after_files(lesson),
        files=[
            (name, difference(_own_text(render, tutor, lesson, name), text))
            for name, text in lesson.solution.items()
        ],
    )


def difference(old: str, new: str) -> list[Line]:
    """Every line of both, numbered as in the old."""
    before, after, lines = old.splitlines(), new.splitlines(), []
    for tag, start, end, first, last in difflib.SequenceMatcher(None, before, after).get_opcodes():
        kind = "same" if tag == "equal" else "removed"
        lines += [Line(kind, n + 1, before[n]) for n in range(start, end)]
        lines += [Line("added", None, text) for text in after[first:last] if tag != "equal"]
    return lines


def _own_text(render: Renderer, tutor: Tutor, lesson: Lesson, name: str) -> str:
    served = render.editable.look().values()
    files = [file for file in tutor.workbench.places(lesson, [name]) if file in served]
    return "".join(open_file(tutor.lab, file).text for file in files)
