"""A request acts on what its tab showed, or is refused. `terminal` changes the lab meanwhile."""

import inspect
import re
from dataclasses import replace
from threading import Event

import pytest

from dltlab.course.quiz import Quiz
from dltlab.course.reset import apply_reset, last_reset, reset_of_lesson
from dltlab.events.results import UpdateResult
from dltlab.runner.runner import Runner
from dltlab.ui.handlers.commands import run_command
from dltlab.ui.server.app import HANDLERS
from dltlab.ui.state.jobs import Job
from support.page import text_of
from support.project import wait_until

SOURCE = "expectations/reports.py"


@pytest.fixture
def terminal(course):
    tutor = course.state.context.tutor()
    tutor.open(tutor.lesson(5))
    return tutor


def failure(tab, order=None, lane="main", **fields):
    """The code of a job's refusal, which the tab is also told in a message."""
    shown = tab.finish(order, **fields)["jobs"][lane]
    problem = getattr(tab.state, lane).job.problem
    assert problem.message in text_of(shown["notes"][-1])
    return problem.code


def contents(lab):
    files = [*lab.root.glob("[!.]*/**/*"), lab.store / "progress.json"]
    return {file: file.read_bytes() for file in files if file.is_file()}


def test_no_handler_can_act_on_a_lesson_that_its_request_does_not_name(course, terminal):
    before, refused = contents(terminal.lab), set()
    for handlers in HANDLERS:
        for name, method in inspect.getmembers(handlers, inspect.isfunction):
            if name.startswith("_"):
                continue
            if any(hasattr(each, "is_on_any_lesson") for each in (handlers, method)):
                source = inspect.getsource(method)
                assert not re.search(r"\.(lesson|pipeline|namespace)\(\)", source), name
                continue
            for query, code in [("?lesson=6", "LESSON_CHANGED"), ("", "INVALID_REQUEST")]:
                answer = course.client.post(
                    f"/do/{name}{query}", json={}, headers={"Origin": course.origin}
                ).json()
                assert (answer["code"], "lesson" in answer["html"]) == (code, True), name
            refused.add(name)
    assert refused >= {"hint", "land", "answer", "solve", "reset", "check", "run", "test", "sql"}
    assert contents(terminal.lab) == before
    assert course.refusal("hint", lesson="five") == "INVALID_REQUEST"


def test_a_hint_a_batch_and_a_skip_are_for_what_the_tab_showed(course, terminal):
    lesson, seen = terminal.lesson(), course.topics()["lesson"]["subject"]
    course.ask("hint", shown=seen["hints"])
    course.finish("land", batch=seen["batch"])
    before = contents(terminal.lab)

    assert course.refusal("hint", shown=seen["hints"]) == "HINT_CHANGED"
    assert failure(course, "land", "queries", batch=seen["batch"]) == "BATCH_CHANGED"
    assert course.refusal("skip_questions", shown=seen["questions"]) == "QUESTIONS_CHANGED"
    assert contents(terminal.lab) == before
    assert terminal.progress.read().of(lesson).hints == 1

    course.ask("skip_questions")
    assert course.topics()["lesson"]["subject"]["questions"] == []
    course.finish("land")
    assert failure(course, "land", "queries") == "NOTHING_TO_LAND"


def test_a_solution_or_a_reset_takes_only_the_work_that_its_dialog_showed(course, terminal):
    file = terminal.lab.root / SOURCE
    compared, planned = (course.ask(order)["version"] for order in ("solution", "plan_reset"))
    file.write_text("# saved in another tab\n")
    assert failure(course, "solve", version=compared) == "SOLUTION_CHANGED"
    assert failure(course, "reset", number=5, version=planned) == "RESET_CHANGED"

    planned = course.ask("plan_reset")["version"]
    _, landed = terminal.land(terminal.lesson())
    assert failure(course, "reset", number=5, version=planned) == "RESET_CHANGED"
    assert landed.exists() and file.read_text() == "# saved in another tab\n"


def test_undo_takes_back_its_own_reset_or_none(course, terminal):
    file = terminal.lab.root / SOURCE
    file.write_text("# first\n")
    first = course.finish("reset", number=5)["jobs"]["main"]["subject"]["reset"]
    file.write_text("# second\n")
    second = apply_reset(terminal, reset_of_lesson(terminal, terminal.lesson())).name

    assert failure(course, "undo", reset=first) == "UNDO_CHANGED"
    assert last_reset(terminal).name == second
    course.finish("undo", reset=second)
    assert failure(course, "undo", reset=second) == "UNDO_CHANGED"
    assert file.read_text() == "# second\n"
    course.finish("undo", reset=first)
    assert file.read_text() == "# first\n"


@pytest.mark.parametrize(
    ("order", "fields"),
    [("check", {}), ("run", {"run": {}}), ("solve", {}), ("reset", {"number": 5})],
)
def test_a_job_that_waited_for_the_lab_looks_at_the_lesson_again(course, terminal, order, fields):
    with terminal.lab.exclusive("a run", print):
        course.ask(order, **fields)
        wait_until(lambda: course.state.main.job.waiting, 30)
        terminal.open(terminal.lesson(6))
        before = contents(terminal.lab)
    assert failure(course) == "LESSON_CHANGED"
    assert contents(terminal.lab) == before


def test_a_queued_job_keeps_its_lesson_and_stop_keeps_its_job(course, terminal):
    lane, may_end = course.state.main, Event()
    earlier = lane.job.number
    lane.start(Job(course.state.context, "download", "Getting", lambda _: may_end.wait(30)))
    course.ask("check", may_wait=True)
    assert course.refusal("stop", job=earlier) == "JOB_CHANGED"
    assert not lane.job.is_stopped

    terminal.open(terminal.lesson(6))
    may_end.set()
    wait_until(lambda: lane.job.kind == "check", 30)
    assert failure(course) == "LESSON_CHANGED"


def test_a_command_looks_at_the_lesson_again_once_it_has_started(course, terminal):
    before = contents(terminal.lab)
    job = Job(replace(course.state.context, named_lesson=6), "command", "Running", print)
    assert run_command(job, ["land"], "") != 0
    assert "meant for lesson 6" in " ".join(job.printed)
    assert contents(terminal.lab) == before


def test_a_command_finds_a_file_by_the_name_that_the_page_shows(workbench, shop, monkeypatch):
    monkeypatch.setattr(
        "dltlab.ui.handlers.commands.run_command", lambda _, arguments, given: arguments
    )
    workbench.finish("command", text="dltlab exec source/orders.py lab/a source")
    lab = workbench.state.context.lab
    assert workbench.state.queries.job.result == [
        "exec",
        f"{shop}/orders.py",
        f"{lab.root}/a",
        "source",
    ]


def test_an_update_settles_the_questions_of_the_lesson_that_it_ran(course, terminal, monkeypatch):
    def update_while_another_lesson_opens(*_, **__):
        terminal.open(terminal.lesson(6))
        return UpdateResult()

    settled = []
    monkeypatch.setattr(Runner, "update", update_while_another_lesson_opens)
    monkeypatch.setattr(Quiz, "settle", lambda quiz, _: settled.append(quiz.lesson.number))
    course.finish("run", run={})
    assert settled == [5]
