"""What a tab may ask of the server. Each method's parameters are the fields of its request."""

from collections.abc import Callable
from functools import partial

from dltlab.course.quiz import Quiz
from dltlab.engine.cluster import Cluster, chosen_spark
from dltlab.errors import DltlabError
from dltlab.operations.lessons import warm_engine
from dltlab.rows.broken import find_dataset
from dltlab.ui import command_work, editing, lesson_work, pipeline_work
from dltlab.ui.board import Board, Topics
from dltlab.ui.completions import completions
from dltlab.ui.drafts import Draft, Drafts
from dltlab.ui.jobs import Job
from dltlab.ui.parts import lesson
from dltlab.ui.parts.dataset import Dataset
from dltlab.ui.parts.volumes import volumes_part
from dltlab.ui.pipeline_work import Run


class _Orders:
    def __init__(self, board: Board) -> None:
        self._board, self._desk = board, board.desk

    def _start(
        self, kind: str, title: str, work: Callable[[Job], object], *, may_wait: bool = False
    ) -> None:
        is_query = kind in ("sql", "trace", "preview", "command")
        lane = self._board.queries if is_query else self._board.main
        lane.start(Job(self._desk, kind, title, work), may_wait=may_wait)


class FileOrders(_Orders):
    def read(self, key: str) -> editing.Opened:
        return editing.open_file(self._desk.lab, self._board.shelf.file(key))

    def save(self, key: str, text: str, base: str | None, insists: bool = False) -> object:
        shelf = self._board.shelf
        version, aside = editing.save_file(
            self._desk.lab, shelf.place(key), text, base, insists=insists
        )
        return {"version": version, "aside": aside and shelf.key_of(aside)}

    def set_aside(self, key: str, text: str) -> str:
        name = self._board.shelf.place(key).name
        return self._board.shelf.key_of(editing.set_aside(self._desk.lab, name, text.encode()))

    def compare(self, key: str, text: str) -> str:
        lines = lesson.difference(self.read(key).text, text)
        return self._board.renderer()("conflict", key=key, lines=lines)

    def drafts(self) -> list[Draft]:
        return Drafts(self._desk).all()

    def keep_draft(self, draft: Draft) -> None:
        Drafts(self._desk).put(draft)

    def names(self) -> object:
        return completions(self._desk.lab, self._board.graph(), self._board.renderer().redactor)

    def volumes(self, key: str | None = None) -> str:
        first = None
        if self._desk.course:
            tutor = self._desk.tutor()
            first = tutor.catalog.volume_folder(tutor.lesson().volume)
        return volumes_part(self._board.renderer(), self._desk.lab, key, first)


class LessonOrders(_Orders):
    def lesson(self, number: int | None = None) -> None:
        title = f"Opening lesson {self._desk.tutor().lesson(number).number}"
        self._start("lesson", title, partial(lesson_work.open_lesson, number=number))

    def check(self, may_wait: bool = False) -> None:
        self._start("check", "Checking", lesson_work.check, may_wait=may_wait)

    def land(self) -> None:
        """Beside the main lane, since a continuous update is there to pick the batch up."""
        self._board.queries.start(Job(self._desk, "land", "Landing a batch", lesson_work.land))

    def download(self, practice: bool = False) -> None:
        self._start(
            "download", "Getting the data", partial(lesson_work.download, practice=practice)
        )

    def hint(self) -> None:
        tutor = self._desk.tutor()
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
        return lesson.solution_dialog(self._board.renderer(), self._desk.tutor())

    def solve(self) -> None:
        self._start("solve", "Applying the solution", lesson_work.apply_solution)

    def plan_reset(self, number: int | None = None) -> str:
        return lesson.reset_dialog(self._board.renderer(), self._desk.tutor(), number)

    def reset(self, number: int) -> None:
        self._start("reset", "Resetting", partial(lesson_work.reset, number=number))

    def undo(self) -> None:
        self._start("undo", "Undoing the reset", lesson_work.undo_reset)

    def _quiz(self) -> Quiz:
        tutor = self._desk.tutor()
        return Quiz(tutor, tutor.lesson())


class PipelineOrders(_Orders):
    def warm(self) -> None:
        try:
            if not isinstance(chosen_spark(), Cluster):
                warm_engine()
            self._board.engine_problem = None
        except DltlabError as error:
            self._board.engine_problem = error.problem

    def run(self, run: Run, may_wait: bool = False) -> None:
        self._start("run", run.title, partial(pipeline_work.update, run=run), may_wait=may_wait)

    def test(self) -> None:
        self._start("test", "Running the tests", pipeline_work.test)

    def sql(self, text: str) -> None:
        self._start("sql", "Running the query", partial(pipeline_work.sql, text=text))

    def trace(self, condition: str) -> None:
        self._start("trace", "Tracing", partial(pipeline_work.trace, condition=condition))

    def preview(self, name: str) -> None:
        self._start("preview", f"Previewing {name}", partial(pipeline_work.preview, name=name))

    def command(self, text: str, given: str = "") -> None:
        work = partial(
            command_work.run_command, arguments=command_work.arguments_of(text), given=given
        )
        self._start("command", "Running the command", work)

    def stop(self, is_query: bool = False) -> None:
        (self._board.queries if is_query else self._board.main).stop()

    def earlier(self, update: str) -> Topics:
        return self._board.earlier(update)

    def dataset(
        self,
        name: str,
        view: str,
        update: str | None = None,
        rule: str | None = None,
        key: tuple[str, ...] = (),
    ) -> object:
        board, lab = self._board, self._desk.lab
        graph = board.graph(update)
        in_graph = next((full for full in graph.datasets if str(full) == name), None)
        found = in_graph or find_dataset(lab, name, self._desk.namespace())
        preview = board.queries.latest.get("preview")
        html = Dataset(board.renderer(), lab, found, graph, rule, key, preview).html(view)
        return {"name": str(found), "html": html}


class Orders(FileOrders, LessonOrders, PipelineOrders):
    pass
