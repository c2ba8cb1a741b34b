"""What no longer holds is refreshed or marked, and what still holds is left alone."""

import json
import os
import time
from unittest.mock import Mock

import pytest
from deltalake import DeltaTable, write_deltalake
from msgspec.structs import replace

from dltlab.atomic import replace_file
from dltlab.catalog.redaction import Redactor
from dltlab.catalog.tables import Catalog
from dltlab.course import reset
from dltlab.course.checking import Examiner
from dltlab.events import Counted, GraphResolved
from dltlab.events.history import History, read_events
from dltlab.lab.stamps import Listing, Versions
from dltlab.lab.update_stamps import UpdateStamper, redact, stamp_of_update
from dltlab.project.discovery import Choices, find_pipeline
from dltlab.project.pipeline_files import files_of
from dltlab.records import to_json
from dltlab.runner.runner import Runner
from dltlab.ui.state.context import PageContext
from dltlab.ui.state.jobs import Job
from dltlab.ui.state.query_inputs import Script
from support.page import Tab, serving, text_of, update_of
from support.past_updates import arrow, named

LANDING = "/Volumes/main/default/landing"
SOURCE = "import dlt\nimport rates\n\n@dlt.table\ndef orders():\n    return spark.range(3)\n"
ROWS = [{"id": 1, "name": "Ada"}, {"id": 2, "name": "Zebedee"}]


def reasons(tab):
    """By panel."""
    topics = tab.topics()
    assert "INTERNAL_ERROR" not in topics["problems"], topics["problems"]
    shown = topics["out-of-date"].items()
    return {name.split()[0]: each["reason"] for name, each in shown if each["reason"]}


def folder_of(lab, name):
    return Catalog(lab).data_folder(Catalog(lab).get(named(name)))


def update(lab, source, meanwhile=lambda note: None, reads=f"{LANDING}/*.csv", **start_fields):
    """A stamped update of `orders`, which reads landed files, and of `paid` from it."""
    with update_of(lab, source) as past:
        past.dataset("orders", ROWS, outside_inputs=[reads])
        past.dataset("paid", ROWS, inputs=["orders"])
    start, *rest, end = read_events(History(lab).files()[-1])
    start = replace(start, **start_fields)
    stamper = UpdateStamper(lab, find_pipeline([source], Choices()), {}, start)
    for event in (start, *rest):
        stamper.note(event)
    meanwhile(stamper.note)
    stamper.note(end)


@pytest.fixture
def store(project):
    project.write("store/orders.py", SOURCE)
    project.write("store/rates.py", "VAT = 20\n")
    project.write("store/notes.md", "Nothing reads this.\n")
    project.write("store/test_orders.py", "def test_nothing(): pass\n")
    land(project.lab.create(), "monday.csv")
    update(project.lab, project.folder / "store")
    return project.folder / "store"


@pytest.fixture
def tab(project, store):
    return Tab(PageContext(project.lab, None, [store])).enter()


def land(lab, name):
    file = lab.root / LANDING[1:] / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("id\n1\n")
    return file


def job_of(tab, kind, subject="", work=lambda job: None):
    lane = tab.state.main if kind in ("run", "test") else tab.state.queries
    lane.start(Job(tab.state.context, kind, kind, work, subject))
    return tab.finish()


def test_an_edit_marks_the_update_until_it_is_taken_back_even_after_a_restart(project, store, tab):
    (store / "notes.md").write_text("Edited.")
    land(project.lab, "other.json")
    assert reasons(tab) == {}

    (store / "rates.py").write_text("VAT = 21\n")
    restarted = Tab(tab.state.context).enter()
    assert reasons(restarted) == reasons(tab)
    assert reasons(tab).keys() == {"graph", "events", "problems", "dataset", "traced"}
    assert reasons(tab)["graph"] == "rates.py has changed since this update."
    (store / "rates.py").write_text("VAT = 20\n")
    assert reasons(tab) == reasons(restarted) == {}

    (store / "more.sql").write_text("CREATE MATERIALIZED VIEW more AS SELECT 1")
    assert reasons(tab)["graph"] == "more.sql has been added since this update."
    (store / "rates.py").unlink()
    assert reasons(tab)["graph"] == "rates.py has been removed since this update."


def test_what_changes_while_an_update_runs_marks_it(project, store, tab):
    update(project.lab, store, lambda _: (store / "rates.py").write_text("VAT = 0\n"))
    assert "rates.py has changed" in reasons(tab)["graph"]
    update(project.lab, store, lambda _: land(project.lab, "tuesday.csv"))
    assert reasons(tab)["graph"] == f"the data in {LANDING}/*.csv has changed since this update."
    assert "problems" not in reasons(tab)
    (project.lab.root / LANDING[1:] / "tuesday.csv").unlink()
    assert reasons(tab) == {}


def test_a_file_that_landed_while_the_update_was_planned_may_not_have_been_read(
    project, store, tab
):
    def graph_after_planning(note):
        events = read_events(History(project.lab).files()[-1])
        graph = next(event for event in events if isinstance(event, GraphResolved))
        reader = replace(graph.datasets[0], outside_inputs=(LANDING,))
        note(GraphResolved(datasets=(reader,), planning_seconds=60))

    update(project.lab, store, graph_after_planning)
    assert reasons(tab)["graph"] == f"the data in {LANDING} has changed since this update."
    os.utime(land(project.lab, "monday.csv"), (0, time.time() - 90))
    update(project.lab, store, graph_after_planning)
    assert reasons(tab) == {}


@pytest.mark.parametrize(("reported_by", "is_marked"), [("orders", False), ("paid", True)])
def test_a_continuous_update_is_marked_by_what_it_had_no_time_to_read(
    project, store, tab, reported_by, is_marked
):
    def land_a_file(note):
        land(project.lab, "tuesday.csv")
        note(Counted(dataset=named(reported_by), flow=reported_by, written=1))

    update(project.lab, store, land_a_file, continuous=True)
    assert ("graph" in reasons(tab)) == is_marked


def test_events_sent_to_the_hub_mark_an_update_that_reads_it(project, store, tab):
    update(project.lab, store, reads="births at ward.servicebus.windows.net:9093")
    assert reasons(tab) == {}
    project.write(project.lab.store / "hub/events/ward.births-0/0.log", "an event")
    assert reasons(tab)["graph"] == "the hub has changed since this update."


def test_a_large_folder_is_not_listed_at_each_look_and_no_change_is_missed(project, monkeypatch):
    edited = land(project.lab, "last.csv")
    empty = land(project.lab, "empty.csv")
    for number in range(5100):
        os.link(empty, f"{empty.parent}/{number}.csv")
    versions, clock = Versions(project.lab), [0]
    monkeypatch.setattr("dltlab.lab.stamps.time", Mock(time=time.time, monotonic=lambda: clock[0]))

    def version():
        return versions.of_inputs([f"{LANDING}/[^a]*.csv"], {})

    first = version()
    land(project.lab, "more.csv")
    assert (second := version()) != first
    edited.write_text("edited in place")
    assert version() == second
    clock[0] += 3
    assert version() != second


def test_an_update_goes_on_when_it_cannot_be_stamped(project, store, tab):
    update(project.lab, store, reads=f"{LANDING}/{'x' * 300}/*.csv")
    (project.lab.store / "stamps").rename(project.lab.store / "elsewhere")
    (project.lab.store / "stamps").write_text("no folder")
    update(project.lab, store)
    assert reasons(tab) == {}
    land(project.lab, "tuesday.csv")
    assert "graph" in reasons(tab)


def test_source_that_has_moved_is_not_said_to_be_removed(project, store):
    settings = {"name": "p", "libraries": [{"file": {"path": "orders.py"}}]}
    update(project.lab, project.write("store/pipeline.json", json.dumps(settings)))
    moved = store.rename(project.folder / "moved")
    tab = Tab(PageContext(project.lab, None, [moved / "pipeline.json"])).enter()
    assert "have been moved since this update" in reasons(tab)["graph"]


def test_a_preview_of_edited_source_may_read_any_table(project, store, tab):
    def preview_and_append():
        job_of(tab, "preview", "main.default.orders")
        write_deltalake(folder_of(project.lab, "paid"), arrow(ROWS), mode="append")
        return reasons(tab).get("preview")

    assert preview_and_append() is None
    (store / "orders.py").write_text(SOURCE.replace("range(3)", "table('paid')"))
    assert preview_and_append() == "the table paid has changed since this preview."


def test_broken_settings_mark_the_update_and_not_the_run_that_reported_them(project, store):
    settings = {"name": "p", "libraries": [{"file": {"path": "orders.py"}}]}
    file = project.write("store/pipeline.json", json.dumps(settings))
    update(project.lab, file)
    tab = Tab(PageContext(project.lab, None, [file])).enter()
    assert reasons(tab) == {}
    file.write_text("{")
    assert "INVALID_SETTINGS" in tab.finish("run", run={})["problems"]
    assert "pipeline.json has changed" in reasons(tab)["graph"] and "problems" not in reasons(tab)
    file.write_text(json.dumps(settings))
    assert reasons(tab) == {"problems": "pipeline.json has changed since this attempt."}


def test_a_dry_run_does_not_make_a_datasets_rows_current(store, tab):
    (store / "rates.py").write_text("VAT = 0\n")
    tab.finish("run", run={"dry_run": True})  # which fails, with no Java
    assert reasons(tab).keys() == {"dataset", "traced"}
    stamp = stamp_of_update(tab.state.context.lab, tab.topics()["update"]["id"])
    assert set(stamp.sources) == {str(store / "orders.py"), str(store / "rates.py")}


def test_a_change_of_a_table_marks_only_what_read_it(project, tab):
    tab.finish("trace", condition="id > 0")
    job_of(tab, "sql", "SELECT count(*) AS orders FROM paid")
    revision = tab.topics()["revision"]
    write_deltalake(folder_of(project.lab, "orders"), arrow(ROWS), mode="append")
    assert reasons(tab).keys() == {"graph", "events", "trace"}
    assert tab.topics()["revision"] != revision, "so that a tab reads the rows again"
    write_deltalake(folder_of(project.lab, "paid"), arrow(ROWS), mode="append")
    assert reasons(tab)["sql"] == "the table paid has changed since this query."

    again = tab.topics()["out-of-date"]["trace"]["button"].action["job"]
    assert "orders 4 rows" in text_of(tab.finish("again", job=again)["trace-result"])
    assert "trace" not in reasons(tab)
    assert tab.refusal("again", job=again) == "JOB_CHANGED"


def test_a_query_is_marked_by_others_writes_while_it_runs_and_not_by_its_own(project, tab):
    def append(_):
        write_deltalake(folder_of(project.lab, "paid"), arrow(ROWS), mode="append")

    job_of(tab, "sql", "SELECT * FROM paid", append)
    assert "sql" in reasons(tab)
    job_of(tab, "sql", "INSERT INTO paid VALUES (3, 'Bo'); SELECT * FROM paid", append)
    assert "sql" not in reasons(tab)


def test_a_dropped_table_is_not_drawn_as_built(tab):
    tab.finish("sql", text="SHOW TABLES")
    topics = job_of(
        tab, "command", work=lambda job: job.runner().sql("DROP MATERIALIZED VIEW paid")
    )
    assert [each["status"] for each in topics["update"]["datasets"]] == ["COMPLETED", "SKIPPED"]
    assert "no longer exists" in topics["drawing"]
    assert reasons(tab)["graph"] == "the table paid has been dropped since this update."
    assert "sql" in reasons(tab) and "command" not in reasons(tab)


def test_erased_rows_leave_every_topic(project, tab):
    tab.finish("trace", condition="id > 0")
    for kind in ("command", "run"):
        topics = job_of(tab, kind, work=lambda job: job.printed.append("Zebedee"))
    assert all("Zebedee" in topics[t] for t in ("trace-result", "command-result", "printed"))
    DeltaTable(folder_of(project.lab, "orders")).delete("id = 2")
    assert b"Zebedee" not in to_json(tab.topics())
    assert all("deleted" in reasons(tab)[panel] for panel in ("trace", "command", "events"))


def test_printed_lines_and_problems_go_with_their_update(project, store, tab):
    def fail(job):
        job.printed.append("Hello")
        raise FileNotFoundError("gone")

    topics = job_of(tab, "run", work=fail)
    assert "Hello" in topics["printed"] and "No problems" not in topics["problems"]
    update(project.lab, store)  # as from a terminal
    assert not tab.topics()["printed"] and "No problems" in tab.topics()["problems"]


def test_an_update_that_has_only_begun_claims_nothing(project, store, tab):
    update(project.lab, store)
    log = History(project.lab).files()[-1]
    replace_file(log, log.read_text().splitlines(keepends=True)[0])
    with project.lab.exclusive("an update", print):
        topics = tab.topics()
    assert "none so far" in topics["problems"]
    assert "not known yet" in topics["drawing"] and "queued" not in text_of(topics["drawing"])


def test_tests_are_marked_by_their_own_files_and_the_pipelines(store, tab):
    job_of(tab, "test")
    (store / "notes.md").write_text("Edited.")
    assert reasons(tab) == {}
    (store / "test_more.py").write_text("def test_more(): pass\n")
    assert reasons(tab) == {"test": "test_more.py has been added since these tests ran."}
    job_of(tab, "test", work=lambda _: (store / "rates.py").write_text("VAT = 0\n") and None)
    assert reasons(tab)["test"] == "rates.py has changed since these tests ran."


def test_the_verdict_is_the_last_checks_whoever_ran_it(course):
    def verdict(tab=course):
        return tab.topics()["check"].split('data-verdict="')[1].split('"')[0][:7]

    tutor = course.state.context.tutor()
    lesson = tutor.lesson()
    assert "Expected" in course.finish("check")["check"]
    assert (verdict(), reasons(course)) == ("Not yet", {})
    tutor.solve(lesson)
    assert "since this check" in reasons(course)["check"]

    assert Examiner(tutor, Runner(tutor.lab)).check(lesson).passed
    restarted = Tab(course.state.context).enter()
    assert (verdict(), verdict(restarted), reasons(course)) == ("Passed.", "Passed.", {})
    reset.apply_reset(tutor, reset.reset_of_lesson(tutor, lesson))
    assert verdict() == ""
    reset.undo_reset(tutor)
    assert verdict() == "Passed."


def test_a_result_of_another_lesson_is_not_shown(course):
    course.finish("trace", condition="id = 1")
    assert "NO_UPDATE" in course.topics()["trace-result"]
    tutor = course.state.context.tutor()
    with tutor.progress.editing() as progress:
        progress.current = tutor.lesson(2).key
    assert "NO_UPDATE" not in course.topics()["trace-result"]


@pytest.mark.parametrize(
    ("text", "names", "listings"),
    [
        ("WITH paid AS (SELECT 1) SELECT * FROM paid", [], []),
        ("DESCRIBE HISTORY main.default.paid", ["main.default.paid"], []),
        (f"SELECT * FROM read_files('{LANDING}')", [LANDING], []),
        (f"SELECT * FROM csv.`{LANDING}/a.csv`", [f"{LANDING}/a.csv"], []),
        ("CREATE TEMP VIEW v AS TABLE paid; SELECT * FROM v JOIN paid", ["main.default.paid"], []),
        ("SHOW TABLES", [], [Listing.TABLES]),
        ("SELECT 'never closed", [], []),
    ],
)
def test_what_a_query_reads(project, store, text, names, listings):
    found = Script(text).inputs(Catalog(project.lab))
    assert (list(found.names), list(found.listings)) == (names, listings)


def test_a_stamp_goes_when_part_of_a_path_becomes_a_secret(project, store):
    redact(project.lab, Redactor(["swordfish"]))
    assert list(project.lab.store.glob("stamps/*"))
    redact(project.lab, Redactor(["landing"]))
    assert not list(project.lab.store.glob("stamps/*"))


def test_no_write_is_repeated():
    script = Script("USE s; DELETE FROM t; WITH c AS (SELECT 1) INSERT INTO t TABLE c; TABLE t")
    assert script.without_writes() == "USE s;\nTABLE t"
    assert Script("FROM t INSERT INTO u SELECT *; TABLE t").without_writes() == "TABLE t"


def test_a_bundles_files_include_its_parts(project):
    bundle = project.write("databricks.yml", "bundle: {name: b}\ninclude: [resources/*.yml]\n")
    settings = {"name": "p", "libraries": [{"file": {"path": "../a.py"}}]}
    project.write("resources/p.yml", json.dumps({"resources": {"pipelines": {"p": settings}}}))
    project.write("a.py", SOURCE)
    files = files_of(find_pipeline([bundle], Choices()))
    assert sorted(file.name for file in files) == ["a.py", "databricks.yml", "p.yml"]


@pytest.mark.slow
def test_typing_marks_both_tabs_and_erased_rows_leave_hidden_panels(project, store, visit):
    with serving(project, store, "--no-browser") as server:
        first = visit(server.address)
        second = visit(server.address, beside=first)
        notice = "#graph [data-out-of-date]"
        first.sees("#dataset", "Zebedee")
        assert not first["[data-out-of-date]"].count()
        first.edit("orders.py", f"{SOURCE}# more\n")
        first.sees(notice, "orders.py has changes that are not saved")
        second.sees(notice, "in another tab")
        first.sees("#panel-dataset [data-out-of-date] button", "Run again")
        assert first.serious_faults() == []
        first.type_over(SOURCE)
        second.until(lambda: not (first[notice].count() or second[notice].count()))

        first.show("Trace")
        first["#condition"].fill("id > 0")
        first.press("Trace rows", "#below", "queries")
        first.sees("#tracing")
        DeltaTable(folder_of(project.lab, "paid")).delete("id = 2")
        first.until(lambda: "Zebedee" not in first.page.content())
        assert first["#tracing"].is_hidden()
        first.picture("out-of-date")
        first.press("Trace again", "#below", "queries")
        first.sees("#tracing")
        assert not first["#panel-trace [data-out-of-date]"].count()
