import json

import pytest
from msgspec.structs import replace

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog, Kind, Owner, Table

FILE = {"libraries": [{"file": {"path": "main.py"}}]}


@pytest.fixture
def export_of(project, export):
    project.write("p/main.py", "")

    def export_of(fields, **choices):
        project.write("p/s.json", json.dumps(fields))
        return export("p/s.json", **choices)

    return export_of


def test_every_setting_is_kept(export_of):
    kept = {
        "name": "shop",
        "channel": "PREVIEW",
        "edition": "PRO",
        "photon": True,
        "clusters": [{"label": "default", "num_workers": 2, "spark_conf": {"a": "b"}}],
        "notifications": [{"email_recipients": ["a@shop.example"], "alerts": ["on-flow-failure"]}],
        "event_log": {"name": "log", "catalog": "ops", "schema": "logs"},
        "tags": {"team": "data"},
        "run_as": {"service_principal_name": "deployer"},
        "environment": {"environment_version": "4", "dependencies": ["./dist/gone-1.whl"]},
        "configuration": {"key": "{{secrets/api/key}}"},
        "of_next_year": [1],
    }
    spec = kept | FILE | {"id": "1234", "catalog": "c", "schema": "s"}

    exported = export_of({"state": "IDLE", "spec": spec})

    assert exported.settings == kept | {
        "catalog": "${var.catalog}",
        "schema": "${var.schema}",
        "root_path": "src",
        "libraries": [{"file": {"path": "src/main.py"}}],
    }
    assert "a workspace gives them: `id`" in exported.said
    assert exported.read().configuration == {"a": "b", "key": "{{secrets/api/key}}"}


def test_a_pipeline_of_the_hive_metastore_stays_there(export_of):
    exported = export_of(FILE | {"target": "sales", "storage": "dbfs:/pipelines/sales"})
    assert exported.settings.keys().isdisjoint({"catalog", "schema", "serverless"})
    assert exported.settings["storage"] == "dbfs:/pipelines/sales"
    pipeline = exported.read()
    assert (pipeline.is_legacy, pipeline.uses_unity_catalog) == (True, False)
    assert exported.read(target="prod").namespace.schema == "sales_prod"


def test_apaches_settings_lose_the_paths_of_this_machine(project, export):
    project.write("p/flows/a.sql", "")
    project.write(
        "p/spark-pipeline.yml",
        f"""
        name: shop
        database: sales
        storage: file://{project.folder}/p/pipeline-storage
        configuration: {{spark.sql.shuffle.partitions: 3}}
        libraries: [{{glob: {{include: {project.folder}/p/flows/**}}}}]
        """,
    )
    exported = export()
    assert str(project.folder) not in exported.everything
    pipeline = exported.read()
    assert str(pipeline.namespace) == "main.sales"
    assert pipeline.configuration == {"spark.sql.shuffle.partitions": "3"}
    assert exported.sources() == ["src/flows/a.sql"]


def test_flags_are_written_and_named(project, export_of):
    conf = {"data": f"{project.folder}/p/data"}
    exported = export_of(FILE, schema="other", conf=conf, parameters={"day": "1"})
    pipeline = exported.read()
    assert (pipeline.namespace.schema, pipeline.configuration) == ("other", conf)
    assert "`data`, `day` is written in its settings" in exported.said
    assert "path on this machine that you wrote in `data`" in exported.said


def test_tests_come_along(project, export_of):
    project.write("p/tests/test_a.py", "")
    exported = export_of(FILE | {"testing": {"sources": [{"glob": {"include": "tests/**"}}]}})
    assert exported.read().test_sources == (exported.folder / "src/tests/test_a.py",)


def test_each_source_is_listed_as_the_cli_will_find_it(project, export):
    project.write("p/a.py", "\ufeff# Databricks notebook source\r\n")
    project.write("p/b.py", "\n# Databricks notebook source\n")
    project.write("p/s.json", json.dumps({"libraries": [{"glob": {"include": "./**"}}]}))
    exported = export("p/s.json")
    assert [[*entry] for entry in exported.settings["libraries"]] == [["notebook"], ["file"]]
    assert exported.sources() == ["src/a.py", "src/b.py"]


def test_tables_that_the_added_target_would_share_are_named(project, export_of):
    for name in ("c.s.orders", "c.gold.totals"):
        table = Table(TableName(*name.split(".")), Kind.MATERIALIZED_VIEW, name)
        Catalog(project.lab.create()).put(replace(table, owner=Owner("1234", "shop")))

    said = export_of(FILE | {"id": "1234", "catalog": "c", "schema": "s"}).said

    assert "has the default schema `c.s_prod`" in said
    assert "also puts tables in `c.gold`, and" in said
