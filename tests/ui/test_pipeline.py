"""The graph, a dataset and the jobs, driven by a lab's files and recorded events."""

import json
import os
import subprocess
import sys
import time

import pytest

from dltlab import events
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Kind
from dltlab.errors import Problem
from dltlab.events.history import History
from dltlab.records import to_json
from dltlab.ui.state.jobs import Job
from support.page import MARKUP, grid_in, text_of, update_of
from support.past_updates import named
from support.project import wait_until

VIEWS = ("rows", "schema", "quality", "changes", "code")


def start_of(tab):
    return events.UpdateStarted("u", tab.state.context.pipeline().id, "shop")


def fail_with(tab, problem):
    with History(tab.state.context.lab).recording(start := start_of(tab)) as record:
        record(start)
        record(events.Finished("FAILED", problem))


def statuses(topics):
    return [dataset["status"] for dataset in topics["update"]["datasets"]]


def test_a_datasets_rows_violations_and_changes(workbench):
    def shown(view, **fields):
        return workbench.ask("dataset", name="paid", view=view, **fields)["html"]

    rows = grid_in(shown("rows"))
    assert rows["rows"] == [["1", "10", MARKUP], ["2", "9", None]]
    assert [column["isNumber"] for column in rows["columns"]] == [True, True, False]
    assert "total bigint" in text_of(shown("schema"))
    assert len(grid_in(shown("quality"))["rows"]) == 2
    broken = grid_in(shown("quality", rule="positive"))
    assert (broken["rows"], broken["marks"]) == (
        [["dropped", "positive", "-5", "3", "refund"]],
        [[2]],
    )
    assert grid_in(shown("changes"))["rows"] == [["added", "2", "9", None]]
    assert workbench.refusal("dataset", name="payd", view="rows") == "TABLE_OR_VIEW_NOT_FOUND"


def test_a_trace_counts_each_dataset_and_names_the_rule(workbench):
    traced = text_of(workbench.finish("trace", condition="id = 3")["trace-result"])
    assert "orders 1 row" in traced and "paid no rows 1 dropped by positive" in traced


def test_a_trace_is_of_the_pages_pipeline_whichever_ran_last(project, workbench):
    project.source("", "other/visits.py")
    settings = '{"name": "other", "libraries": [{"file": {"path": "visits.py"}}]}'
    with update_of(project.lab, project.write("other/pipeline.json", settings)) as update:
        update.dataset("visits", [{"id": 3}])
    traced = text_of(workbench.finish("trace", condition="id = 3")["trace-result"])
    assert "orders 1 row" in traced and "visits" not in traced


def test_completions(workbench):
    names = workbench.ask("names")
    by_name = {each["name"]: each for each in names["dlt"]}
    assert by_name["expect_or_drop"]["signature"] == "(name, inv)"
    assert "sequence_by" in by_name["apply_changes"]["signature"]
    assert {each["name"]: list(each["columns"]) for each in names["datasets"]}["paid"] == [
        "id",
        "total",
        "note",
    ]


def test_a_terminals_update_is_followed_as_it_runs_and_when_it_is_killed(project, workbench):
    info = events.DatasetInfo(named("orders"), Kind.MATERIALIZED_VIEW)
    with History(project.lab).recording(start := start_of(workbench)) as record:
        with project.lab.exclusive("an update", print):
            record(start)
            topics = workbench.finish("sql", text="SHOW CATALOGS")
            assert statuses(topics) == ["QUEUED", "QUEUED"], "the last graph stands in"
            record(events.GraphResolved((info,)))
            record(events.StatusChanged(info.name, events.Status.RUNNING))
            record(events.Counted(info.name, "orders", written=1200, dropped=7))
            topics = workbench.topics()
            assert topics["update"]["isLive"] and statuses(topics) == ["RUNNING"]
            assert "7 dropped 1,200 rows" in text_of(topics["drawing"])
        topics = workbench.topics()
    assert "Cut short" in topics["update-line"] and statuses(topics) == ["SKIPPED"]


def test_a_problem_is_marked_on_its_line_until_the_file_changes(workbench, shop):
    earlier = workbench.topics()["update"]["id"]
    fail_with(workbench, Problem("BAD", "No `x`.", "Run `dltlab run`.", str(shop / "orders.py"), 6))
    problems = workbench.topics()["problems"]
    assert "data-mark" in problems and "orders.py, line 6" in problems
    assert statuses(workbench.ask("earlier", update=earlier)) == ["COMPLETED", "COMPLETED"]

    (shop / "orders.py").write_text("mended")
    os.utime(shop / "orders.py", (time.time() + 1,) * 2)
    assert "data-mark" not in workbench.topics()["problems"]
    assert "The file has changed since" in workbench.topics()["problems"]


def test_without_java_the_engine_and_a_run_both_say_what_to_do(workbench):
    workbench.ask("warm")
    topics = workbench.finish("run", run={})
    assert "Engine cannot start" in topics["engine"]
    assert all("JAVA_HOME" in topics[part] for part in ("engine", "problems"))


def test_no_secret_and_no_markup_reaches_the_page(project, workbench, shop):
    secret, odd = "hunter-2-swordfish", "<b>odd"
    project.land("in.csv", f"a,b\n{secret},{MARKUP}\n")
    project.write("shop/keys.py", f"key = '{secret}'\n")
    row = {"id": 1, secret: secret, MARKUP: MARKUP}
    for number in (1, 2):
        with update_of(project.lab, shop) as update:
            rules = [(MARKUP, "drop", f"id <> '{secret}'")]
            update.dataset(
                odd, [row | {"id": number}], rules=rules, broken=[(row, [MARKUP], "dropped")]
            )
    fail_with(workbench, Problem("BAD", f"`{MARKUP}` {MARKUP} {secret}", secret))
    assert secret in workbench.topics()["problems"]

    Secrets(project.lab).put("scope", "key", secret)
    workbench.ask("keep_draft", draft={"id": "a" * 16, "key": "lab/a.py", "text": secret})
    workbench.finish("sql", text=f"DESCRIBE `{odd}`")
    sent = [
        workbench.finish("trace", condition=f"id = 1 OR 'a' = '{secret}'"),
        *(workbench.ask("dataset", name=odd, view=view)["html"] for view in VIEWS),
        workbench.ask("dataset", name=odd, view="quality", rule=MARKUP)["html"],
        workbench.ask("volumes"),
        workbench.ask("compare", key="source/keys.py", text=MARKUP),
        workbench.post("read", key=secret + MARKUP).json(),
    ]
    assert secret not in to_json(sent[0]["out-of-date"]).decode()
    for topic in (
        "update",
        "files",
        "tree",
        "out-of-date",
    ):  # data, which the page's script sets as text
        del sent[0][topic]
    for each in map(json.dumps, sent):
        assert secret not in each and "<img" not in each and odd not in each, each
    assert secret not in json.dumps([workbench.ask("names"), workbench.ask("drafts")])
    assert grid_in(sent[1])["rows"] == [["2", "[REDACTED]", MARKUP]]


@pytest.fixture
def terminal(project):
    """Another process, which holds the lab until its input ends."""
    script = (
        "import sys, pathlib; from dltlab.catalog.lab import Lab\n"
        "with Lab(pathlib.Path(sys.argv[1])).exclusive('a reset', print): print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, project.lab.create().root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_a_run_waits_for_a_terminal_refuses_a_second_tab_and_can_be_stopped(
    project, workbench, terminal
):
    updates = History(project.lab).files()
    workbench.ask("run", run={})
    wait_until(lambda: "Waiting for a reset" in workbench.topics()["jobs"]["main"]["waiting"], 10)
    assert workbench.refusal("run", run={}) == "BUSY"
    job = workbench.finish("stop")["jobs"]["main"]
    assert (job["isStopped"], job["hasFailed"], History(project.lab).files()) == (
        True,
        False,
        updates,
    )


def test_saves_made_during_a_job_lead_to_one_more(workbench):
    done, lane, context = [], workbench.state.main, workbench.state.context
    lane.start(Job(context, "run", "First", lambda _: wait_until(lambda: done)))
    for name in ("second", "third"):
        lane.start(Job(context, "run", name, lambda job: done.append(job.title)), may_wait=True)
    done.append("first")
    wait_until(lambda: lane.job.title != "First" and not lane.job.is_running, 10)
    assert done == ["first", "third"]


def test_a_continuous_update_is_stopped_gently_and_then_at_once(workbench):
    seen = []

    def work(job):
        job.stops_gently, stop = True, job.runner().stop
        seen.append("begun")
        wait_until(stop.is_set)
        seen.append("asked")
        wait_until(lambda: not stop.is_set())

    workbench.state.main.start(Job(workbench.state.context, "run", "Continuous update", work))
    wait_until(lambda: seen)
    workbench.ask("stop")
    wait_until(lambda: "asked" in seen, 10)
    assert not workbench.finish("stop")["jobs"]["main"]["hasFailed"]
