"""What each kind of commit erases. The tables are written by delta-rs, so none of this needs Java."""

import dataclasses
import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import PurePath

import pyarrow
import pytest
from deltalake import CommitProperties, DeltaTable, write_deltalake
from msgspec.structs import replace

from dltlab import events
from dltlab.catalog.answers.history import CHANGED_ROWS
from dltlab.catalog.delta.commits import commits
from dltlab.catalog.delta.reader import read_rows
from dltlab.catalog.flow_state import FlowState, has_old_hidden_tables
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.tables import Catalog, Kind, delta_version
from dltlab.catalog.violations import ViolationStore
from dltlab.course.backups import Backups
from dltlab.errors import Problem
from dltlab.events.event_log import event_log_table
from dltlab.events.history import History
from dltlab.lab.places import place_of
from dltlab.lab.upkeep import bring_up_to_date
from dltlab.report.pipeline_page import pipeline_page
from dltlab.ui.state.recordings import Recordings
from support.lab_bytes import places_holding, unlisted_files
from support.past_updates import PastUpdate, named

EVE, BOB = {"id": 1, "email": "EVE@EXAMPLE.ORG"}, {"id": 2, "email": "bob@example.org"}
JUDGED = {"rules": [("short", "warn", "length(email) < 5")]}
JUDGED["broken"] = [(row, ["short"], "kept") for row in (EVE, BOB)]
ALL = ["before", "view", "t", "later_view", "after", "unrelated"]
REACHED = ["view", "t", "later_view", "after"]


@pytest.fixture
def filled(lab):
    with PastUpdate(lab) as update:
        update.dataset("before", [BOB], **JUDGED)
        update.dataset("view", kind=Kind.VIEW, inputs=["before"], **JUDGED)
        update.dataset("t", [EVE, BOB], Kind.STREAMING_TABLE, ["view"], **JUDGED)
        update.dataset("later_view", kind=Kind.VIEW, inputs=["t"], **JUDGED)
        update.dataset("after", [BOB], inputs=["later_view"], **JUDGED)
        update.dataset("unrelated", [BOB], **JUDGED)
    bring_up_to_date(lab)
    return lab


def folder_of(lab, name="t"):
    return Catalog(lab).data_folder(Catalog(lab).get(named(name)))


def delta(lab, name="t"):
    return DeltaTable(folder_of(lab, name))


def vacuum(table):
    table.vacuum(0, dry_run=False, enforce_retention_duration=False)


def erased(lab):
    bring_up_to_date(lab)
    kept = {each.dataset.name: each for each in ViolationStore(lab).all()}
    assert {each.total for each in kept.values()} == {2}
    return [
        name
        for name in ALL
        if name not in kept or (kept[name].is_erased, kept[name].rows) == (True, [])
    ]


def merge(table, rows, **options):
    return table.merge(pyarrow.Table.from_pylist(rows), "t.id = s.id", "s", "t", **options)


def fail(lab, *more, names=("t",), is_over=True):
    """Records an update whose error quotes Eve's row."""
    problem = Problem("BAD", f"It broke.\nRow: {EVE}", "Mend it.").quoting(str(EVE))
    start = events.UpdateStarted("0" * 32, "id", "names")
    graph = events.GraphResolved(tuple(events.DatasetInfo(named(n), Kind.TABLE) for n in names))
    failure = events.StatusChanged(named(names[0]), events.Status.FAILED, problem)
    with History(lab).recording(start) as record:
        for event in [start, graph, failure, *more]:
            record(event)
        if is_over:
            record(events.Finished("FAILED", dataclasses.replace(problem, others=(problem,))))
    return record


def write_report(lab):
    update = next(update for update in History(lab).newest_first() if update.state == "COMPLETED")
    (lab.root / "report.html").write_text(pipeline_page(lab, update, is_practice=False))


def holding_eve(lab):
    bring_up_to_date(lab)
    return places_holding(lab, [EVE["email"]]).get(EVE["email"], set())


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.delete("lower(email) = 'eve@example.org'"),
        lambda t: t.update({"email": "''"}, predicate="id = 1"),
        lambda t: merge(t, [EVE]).when_matched_delete().execute(),
        lambda t: write_deltalake(t, pyarrow.Table.from_pylist([BOB]), mode="overwrite"),
    ],
)
def test_a_change_reaches_the_views_before_its_table_and_all_after(filled, change):
    change(delta(filled))
    assert erased(filled) == REACHED


@pytest.mark.parametrize(
    "statement",
    [
        lambda t: t.delete("id = 7"),
        lambda t: write_deltalake(t, pyarrow.Table.from_pylist([EVE]), mode="append"),
        lambda t: merge(t, [EVE | {"id": 3}]).when_not_matched_insert_all().execute(),
        lambda t: t.optimize.z_order(["id"]),
        lambda t: (t.optimize.z_order(["id"]), vacuum(t)),
    ],
)
def test_what_changes_no_row_keeps_the_violations(filled, statement):
    statement(delta(filled))
    assert erased(filled) == []


def test_a_drop_is_an_erasure(filled):
    Catalog(filled).drop(Catalog(filled).get(named("t")))
    assert erased(filled) == REACHED


def test_rows_that_were_judged_after_a_change_stay(filled):
    delta(filled).delete("id = 1")
    with PastUpdate(filled) as update:
        update.dataset("after", [BOB], inputs=["later_view"], **JUDGED)
        store = ViolationStore(filled)
        later = datetime.now(UTC)
        store.put(replace(store.get(named("after")), time=later))
        # Judged before the clock was set back.
        store.put(replace(store.get(named("view")), time=later + timedelta(hours=1)))
    assert erased(filled) == ["view", "t", "later_view"]


def test_a_delta_folder_that_is_read_by_its_path_counts_too(lab):
    path = "/Volumes/main/default/files/people"
    write_deltalake(f"{lab.root}{path}", pyarrow.Table.from_pylist([EVE, BOB]))
    with PastUpdate(lab) as update:
        update.dataset("t", [BOB], outside_inputs=[path], **JUDGED)
    assert "t" not in erased(lab)
    DeltaTable(f"{lab.root}{path}").delete("id = 1")
    assert "t" in erased(lab)


def test_a_change_to_a_table_may_concern_what_any_sink_was_given(lab):
    with PastUpdate(lab) as update:
        update.dataset("t", [EVE, BOB], Kind.TABLE)
        update.dataset("view", kind=Kind.VIEW, **JUDGED)
        update.dataset("sink", kind=Kind.SINK, inputs=["view"])
    delta(lab).delete("id = 1")
    assert "view" in erased(lab)


@pytest.mark.parametrize(("scd_type", "left"), [(1, [2, 9]), (2, [1, 1, 2, 9])])
def test_a_feed_s_delete_takes_only_its_own_keys_from_the_feed_s_rows(lab, scd_type, left):
    rows = [(EVE, "kept"), (EVE, "dropped"), (BOB, "kept"), (BOB | {"id": 9}, "dropped")]
    judged = JUDGED | {"broken": [(row, ["short"], outcome) for row, outcome in rows]}
    with PastUpdate(lab) as update:
        update.dataset("raw", kind=Kind.VIEW, **judged)
        update.dataset("feed", kind=Kind.VIEW, inputs=["raw"], **judged)
        update.dataset("t", [EVE, BOB], Kind.STREAMING_TABLE, ["feed"])
    ledger = {"captured_on": {"keys": ["ID"], "scd_type": scd_type}}
    FlowState(Catalog(lab), Catalog(lab).get(named("t"))).remember("capture", json.dumps(ledger))
    mark = CommitProperties(custom_metadata={"userMetadata": "__present"})
    merge(delta(lab), [EVE], commit_properties=mark).when_matched_delete().execute()
    bring_up_to_date(lab)
    kept = {
        v.dataset.name: [json.loads(r.record)["id"] for r in v.rows]
        for v in ViolationStore(lab).all()
    }
    # A view further up may have other keys under the same name.
    assert kept == {"feed": left, "raw": left if scd_type == 2 else []}


def test_messages_lose_their_rows_and_keep_the_rest(filled):
    fail(filled, events.Notice(f"Tied: {EVE}", without_rows="Tied."))
    page = Recordings(filled, Secrets(filled).redactor())
    assert "EVE" in next(page.newest_first("id")).result.problem.message
    event_log_table(filled, "id")
    delta(filled).delete("id = 1")
    assert "update logs" not in holding_eve(filled)
    for update in (next(History(filled).newest_first()), next(page.newest_first("id")).result):
        assert (update.problem.message, update.problem.hint) == (
            "It broke.\nRow: (erased)",
            "Mend it.",
        )
        assert update.notices[0].message == "Tied."


def test_another_pipeline_s_messages_stay(filled):
    fail(filled, names=["unrelated"])
    delta(filled).delete("id = 1")
    assert "update logs" in holding_eve(filled)


def test_an_update_goes_on_recording_after_its_log_was_erased(filled):
    record = fail(filled, is_over=False)
    delta(filled).delete("id = 1")
    assert "update logs" not in holding_eve(filled)
    record(events.Finished("CANCELED"))
    assert next(History(filled).newest_first()).state == "CANCELED"


def test_the_report_is_withdrawn_but_not_a_page_of_the_user_s_own(filled):
    write_report(filled)
    assert "the report" in holding_eve(filled)
    delta(filled).delete("id = 1")
    assert "the report" not in holding_eve(filled)
    assert "dltlab report" in (filled.root / "report.html").read_text()
    (filled.root / "report.html").write_text("<title>About t</title>")
    delta(filled).delete("id = 2")
    bring_up_to_date(filled)
    assert (filled.root / "report.html").read_text() == "<title>About t</title>"


def test_a_full_refresh_is_an_erasure_and_its_vacuum_removes_the_earlier_folder(lab):
    with PastUpdate(lab) as update:
        update.dataset("t", [EVE, BOB])
    fail(lab)
    write_report(lab)
    bring_up_to_date(lab)
    with PastUpdate(lab, full_refresh=True) as update:
        update.dataset("t", [BOB])
    assert holding_eve(lab) == {"tables", "Delta logs"}
    delta(lab).optimize.z_order(["id"])
    vacuum(delta(lab))
    assert holding_eve(lab) == set()


def test_a_vacuum_takes_bounds_and_conditions_from_the_log_and_nothing_else(lab):
    with PastUpdate(lab) as update:
        update.dataset("t", [EVE], Kind.STREAMING_TABLE)
    table, log = delta(lab), folder_of(lab) / "_delta_log"
    write_deltalake(table, pyarrow.Table.from_pylist([BOB]), mode="append")
    table.create_checkpoint()
    table.delete(f"email = '{EVE['email']}'")
    assert holding_eve(lab) == {"tables", "Delta logs"}
    vacuum(table)
    sizes_and_times = {f: (f.stat().st_size, f.stat().st_mtime_ns) for f in log.iterdir()}
    assert holding_eve(lab) == set()
    assert {f: (f.stat().st_size, f.stat().st_mtime_ns) for f in log.iterdir()} == sizes_and_times
    assert read_rows(folder_of(lab)).to_pylist() == [BOB]
    assert pyarrow.table(delta(lab).get_add_actions(True))["min.email"].to_pylist() == [
        BOB["email"]
    ]
    assert commits(folder_of(lab))[2].info["operationParameters"] == {"predicate": '["(erased)"]'}


def commit(lab, version, info, *actions):
    lines = [json.dumps(action) for action in ({"commitInfo": info}, *actions)]
    (folder_of(lab) / f"_delta_log/{version:020}.json").write_text("\n".join(lines))


def test_a_user_s_text_cannot_pass_for_change_capture_s_mark(filled):
    ledger = {"captured_on": {"keys": ["id"], "scd_type": 2}}
    state = FlowState(Catalog(filled), Catalog(filled).get(named("t")))
    state.remember("capture", json.dumps(ledger))
    delta(filled).delete("id = 1 OR email = 'is__present'")
    assert erased(filled) == REACHED


def test_only_our_own_conditions_outlast_a_vacuum(filled):
    ours, theirs = f"NOT ({CHANGED_ROWS}#1 = )", f"is__present#1 = {EVE['email']}"
    for version, condition in enumerate([ours, theirs], 1):
        parameters = {"matchedPredicates": json.dumps([{"predicate": condition}])}
        removal = {"remove": {"path": "gone.parquet"}}
        commit(filled, version, {"operation": "MERGE", "operationParameters": parameters}, removal)
    commit(filled, 3, {"operation": "VACUUM END"})
    bring_up_to_date(filled)
    merges = [each.info["operationParameters"] for each in commits(folder_of(filled))[1:3]]
    left = [json.loads(each["matchedPredicates"])[0]["predicate"] for each in merges]
    assert left == ["(erased)", ours]


def test_a_commit_keeps_its_time_though_its_erasure_is_cut_short(filled, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    delta(filled).delete("id = 1")
    vacuum(delta(filled))
    times = [each.time for each in commits(folder_of(filled))]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "utime", interrupt)
        bring_up_to_date(filled)
    assert "Delta logs" not in holding_eve(filled)
    assert [each.time for each in commits(folder_of(filled))] == times


def test_a_damaged_file_stops_no_command(filled):
    log = folder_of(filled) / "_delta_log"
    delta(filled).delete("id = 1")
    vacuum(delta(filled))
    (log / f"{0:020}.checkpoint.parquet").write_text("torn")
    (log / f"{0:020} (copy).json").touch()
    FlowState(Catalog(filled), Catalog(filled).get(named("t"))).remember("capture", "{")
    assert erased(filled) == REACHED
    assert not has_old_hidden_tables(filled)


def test_a_backup_outlasts_its_reset_and_loses_what_is_erased_later(filled):
    catalog = Catalog(filled)
    fail(filled)
    _, in_backup = backed_up(filled, "t", "after", "unrelated")
    catalog.drop(catalog.get(named("t")))
    assert "backups" in holding_eve(filled)
    assert len(in_backup.tables()) == 3

    with PastUpdate(filled) as update:
        update.dataset("t", [EVE, BOB], Kind.STREAMING_TABLE)
    delta(filled).delete("id = 1")
    assert "backups" not in holding_eve(filled)
    assert [table.name.name for table in in_backup.tables()] == ["unrelated"]


def backed_up(lab, *names):
    backup = Backups(lab).make("a reset", History(lab).files(), map(named, names))
    return backup, Catalog(dataclasses.replace(lab, root=backup.folder))


def test_our_weekly_vacuum_clears_the_delta_log_and_leaves_the_user_s_things(filled):
    delta(filled).delete("id = 1")
    bring_up_to_date(filled)
    fail(filled)
    write_report(filled)
    report, (_, saved) = (filled.root / "report.html").read_text(), backed_up(filled, "t", "after")
    vacuum(delta(filled))
    state = FlowState(Catalog(filled), Catalog(filled).get(named("t")))
    state.note_routine_vacuum(range(2, delta_version(folder_of(filled)) + 1))
    assert {"update logs", "Delta logs"} & holding_eve(filled) == {"update logs"}
    assert (len(saved.tables()), (filled.root / "report.html").read_text()) == (2, report)
    vacuum(delta(filled))
    bring_up_to_date(filled)
    assert saved.tables() == []


def test_a_drop_reaches_the_backup_that_the_table_came_back_from(filled):
    catalog, (backup, saved) = Catalog(filled), backed_up(filled, "t")
    catalog.drop(catalog.get(named("t")))
    bring_up_to_date(filled)
    Backups(filled).restore(backup)
    bring_up_to_date(filled)
    assert len(saved.tables()) == 1
    catalog.drop(catalog.get(named("t")))
    assert "backups" not in holding_eve(filled)


def test_a_reset_keeps_a_table_that_a_killed_update_had_rebuilt(filled):
    with PastUpdate(filled) as update:
        update.dataset("after", [EVE])
    catalog, (_, saved) = Catalog(filled), backed_up(filled, "after")
    catalog.drop(catalog.get(named("after")))
    bring_up_to_date(filled)
    assert len(saved.tables()) == 1


def test_a_table_that_is_read_by_its_path_is_refreshed_and_reset_without_loss(lab):
    with PastUpdate(lab) as update:
        update.dataset("source", [EVE, BOB])
        update.dataset("t", [BOB], outside_inputs=["/out"], **JUDGED)
    (link := lab.root / "dbfs/out").parent.mkdir()
    link.symlink_to(folder_of(lab, "source"))
    _, saved = backed_up(lab, "t")
    write_deltalake(link, pyarrow.Table.from_pylist([BOB]), mode="overwrite")
    assert "t" not in erased(lab)
    link.unlink()
    assert "t" in erased(lab)
    assert len(saved.tables()) == 1


def test_a_check_keeps_the_probe_that_ran_beside_its_update(filled):
    (probe := filled.store / "probes/01").mkdir(parents=True)
    (probe.parent / ".DS_Store").touch()
    with PastUpdate(filled) as update:
        delta(filled).delete("id = 1")  # as a sink's function may
        (probe / "after.parquet").touch()
        (probe / "stamp").touch()
        os.utime(probe / "stamp", (commits(folder_of(filled))[0].info["timestamp"] / 1000,) * 2)
        update.dataset("after", [BOB], inputs=["t"])
    bring_up_to_date(filled)
    assert probe.exists()
    delta(filled).delete("id = 2")
    os.utime(probe / "stamp", (0, 0))
    bring_up_to_date(filled)
    assert not probe.exists()


def test_abandoned_work_goes_but_not_while_an_update_may_need_it(filled):
    shutil.copytree(folder_of(filled), filled.store / "tables/t-0123456789")
    (folder_of(filled) / "_batches").mkdir()
    left = [filled.store / "tables/t-0123456789", folder_of(filled) / "_batches"]
    with filled.exclusive("an update", print):
        delta(filled).delete("id = 1")
        bring_up_to_date(filled)
    assert all(folder.exists() for folder in left)
    delta(filled).delete("id = 2")
    bring_up_to_date(filled)
    assert not any(folder.exists() for folder in left)


def test_a_damaged_commit_may_have_removed_anything(filled):
    (folder_of(filled) / "_delta_log" / f"{1:020}.json").write_text('{"commitInfo": {')
    assert erased(filled) == REACHED


def test_the_next_command_makes_up_for_one_that_was_killed(project):
    with PastUpdate(project.lab) as update:
        update.dataset("t", [EVE, BOB], Kind.STREAMING_TABLE, **JUDGED)
    delta(project.lab).delete("id = 1")
    ran = project.cli("violations", "t")
    assert "were erased" in ran.text
    assert "EVE" not in ran.text


def test_every_file_has_its_place(filled):
    assert unlisted_files(filled) == []
    for path in (".dltlab/cache/rows.parquet", ".dltlab/tables/t-0123456789/_dltlab/new/rows.json"):
        assert place_of(PurePath(path)) is None
