"""A reset takes all of a lesson's state, an undo returns it, and backups stay bounded."""

import json
import os

import pyarrow
import pytest
from deltalake import CommitProperties, Transaction, write_deltalake

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Kind, Owner, Table, new_folder, sink_entry_name
from dltlab.course.backups import BACKUPS_KEPT_WHOLE, Backups
from dltlab.course.reset import apply_reset, reset_of_lesson, undo_reset
from dltlab.events import UpdateStarted
from dltlab.events.event_log import event_log_table
from dltlab.events.history import History
from dltlab.project.settings import pipeline_id


def append(folder, query=None):
    properties = CommitProperties(app_transactions=[Transaction(query, 0)]) if query else None
    write_deltalake(folder, pyarrow.table({"n": [1]}), mode="append", commit_properties=properties)


def enter(tutor, name, kind, source=None, inputs=()):
    """Returns its folder. `source` is a file in a lesson's folder."""
    full, pipeline = TableName("c", "s", name), source and source.split("/")[0]
    table = Table(
        name=sink_entry_name(full) if kind == Kind.SINK else full,
        kind=kind,
        folder=new_folder(full),
        owner=source and Owner(pipeline_id(pipeline), pipeline, f"{pipeline}/pipeline.json"),
        source_file=source,
        inputs=tuple(TableName("c", "s", each) for each in inputs),
    )
    tutor.catalog.put(table)
    return tutor.catalog.data_folder(table)


def sink(tutor, name, source="flows/flows.py", inputs=()):
    checkpoint = enter(tutor, name, Kind.SINK, source, inputs) / "_dltlab/checkpoints/flow"
    checkpoint.mkdir(parents=True)
    (checkpoint / "metadata").write_text(json.dumps({"id": f"query of {name}"}))
    return f"query of {name}"


def state(lab):
    files = (f for f in lab.root.rglob("*") if f.is_file() or f.is_symlink())
    return {
        str(f.relative_to(lab.root)): f.readlink() if f.is_symlink() else f.read_bytes()
        for f in files
        if "backups" not in f.parts and f.stem not in ("busy", "editing", "progress")
    }


def entries(tutor):
    return [table.name.name for table in tutor.catalog.entries()]


def reset(tutor, number):
    return apply_reset(tutor, reset_of_lesson(tutor, tutor.lesson(number)))


def test_a_reset_takes_sinks_with_all_else_and_an_undo_returns_it(project, tutor):
    lab, lesson = tutor.lab, tutor.lesson(8)
    tutor.open(lesson)
    append(enter(tutor, "unrelated", Kind.TABLE), "another query")
    fresh = state(lab)
    append(enter(tutor, "out", Kind.TABLE), sink(tutor, "out"))
    append(lab.root / "dbfs/out", sink(tutor, "to_dbfs"))
    append(tutor.catalog.volume_folder(lesson.volume) / "out", sink(tutor, "to_volume"))
    append(placed := enter(tutor, "placed", Kind.STREAMING_TABLE, "flows/flows.py"))
    (lab.root / "dbfs/placed").symlink_to(os.path.relpath(placed, lab.root / "dbfs"))
    failed = UpdateStarted(
        update_id="0" * 32, pipeline_id=pipeline_id("flows"), pipeline_name="flows"
    )
    with History(lab).recording(failed) as record:
        record(failed)
    assert event_log_table(lab, failed.pipeline_id)
    project.write("lab/.dltlab/probes/flows/t.parquet", "probed")
    used = state(lab)

    ran = project.cli("reset", "8", "--yes")

    assert state(lab) == fresh
    assert "forget what the sink c.s.out has written" in ran.text
    assert "drop the table c.s.out" in ran.text
    append(enter(tutor, "newer", Kind.TABLE), sink(tutor, "newer"))
    assert project.cli("reset", "--undo").status == 0
    assert state(lab) == used
    assert list(lab.store.glob("backups/*/.dltlab/catalog/c/s/newer.json"))


def test_a_table_with_other_rows_beside_a_sinks_stays_and_is_named(project, tutor):
    tutor.open(tutor.lesson(8))
    append(folder := enter(tutor, "mixed", Kind.TABLE))
    append(folder, sink(tutor, "out"))
    ran = project.cli("reset", "8", "--yes")
    assert entries(tutor) == ["mixed"]
    assert project.rows("mixed") == [(1,), (1,)]
    assert "add its rows again: - c.s.mixed" in ran.text


@pytest.mark.parametrize("source", ["silver.py", "bronze.py", "since_renamed.py"])
def test_a_shared_pipeline_loses_only_what_rests_on_the_lesson(tutor, source):
    tutor.open(tutor.lesson(3))
    append(enter(tutor, "baby_names_raw", Kind.MATERIALIZED_VIEW, "baby_names/bronze.py"))
    append(enter(tutor, "baby_names_silver", Kind.MATERIALIZED_VIEW, f"baby_names/{source}"))
    sink(tutor, "of_raw", "baby_names/extra.py", ["baby_names_raw"])
    sink(tutor, "of_silver", "baby_names/extra.py", ["baby_names_silver"])
    reset(tutor, 3)
    assert entries(tutor) == ["baby_names_raw", "of_raw sink"]


def test_the_export_that_passes_the_capstone_goes_with_it(tutor):
    tutor.open(tutor.lesson(14))
    tutor.solve(tutor.lesson(14))
    reset(tutor, 14)
    assert not (tutor.lab.root / "export/capstone").exists()
    undo_reset(tutor)
    assert (tutor.lab.root / "export/capstone/databricks.yml").exists()


def test_backups_are_bounded_and_keep_each_version_of_the_learners_text(project, tutor):
    lesson, backups = tutor.lesson(8), Backups(tutor.lab).folder
    tutor.open(lesson)
    for turn in range(3 * BACKUPS_KEPT_WHOLE):
        if turn < 3:
            project.write("lab/flows/flows.py", f"# attempt {turn}")
            (tutor.catalog.volume_folder(lesson.volume) / "notes.txt").write_text(f"note {turn}")
        append(enter(tutor, "t", Kind.STREAMING_TABLE, "flows/flows.py"))
        append(tutor.lab.root / "dbfs/out", sink(tutor, "out"))
        reset(tutor, 8)

    # The three attempts, and the starter.
    assert len(list(backups.iterdir())) == BACKUPS_KEPT_WHOLE + 4
    assert len(list(backups.rglob("*.parquet"))) == 2 * BACKUPS_KEPT_WHOLE
    texts = {f.read_text() for name in ("flows.py", "notes.txt") for f in backups.rglob(name)}
    assert {f"{kind} {turn}" for kind in ("# attempt", "note") for turn in range(3)} <= texts


def test_the_last_reset_stays_whole_under_any_number_of_later_backups(project, tutor):
    tutor.open(tutor.lesson(8))
    for _ in range(2):
        append(enter(tutor, "t", Kind.STREAMING_TABLE, "flows/flows.py"))
        reset(tutor, 8)
    for turn in range(BACKUPS_KEPT_WHOLE + 2):
        project.write("lab/flows/flows.py", f"# attempt {turn}")
        tutor.solve(tutor.lesson(8))
    undo_reset(tutor)
    assert project.rows("t") == [(1,)]
    assert "no reset to undo" in project.cli("reset", "--undo").text


@pytest.mark.jvm
def test_a_real_sink_starts_afresh_after_a_reset(project, tutor):
    lesson = tutor.lesson(8)
    tutor.open(lesson)
    project.land("rows.json", '{"n": 1}')
    source = """
        dlt.create_sink("out", "delta", {"tableName": "copied"})
        @dlt.append_flow(target="out")
        def flow():
            return spark.readStream.schema("n INT").json("/Volumes/main/default/files")
        """
    for _ in range(2):
        project.source(source, "lab/flows/flows.py")
        project.complete("lab/flows/pipeline.json")
        assert project.rows("copied") == [(1,)]
        reset(tutor, 8)
        assert entries(tutor) == []
    undo_reset(tutor)
    project.complete("lab/flows/pipeline.json")
    assert project.rows("copied") == [(1,)]
