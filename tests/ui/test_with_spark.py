"""Whole journeys in Chromium, with no terminal. UI_SCREENSHOTS names a folder for pictures."""

import json

import pytest

from dltlab.course.course import Course
from support.page import serving
from support.project import VOLUME

pytestmark = pytest.mark.jvm

PATIENCE_SECONDS = 240

PIPELINE = f"""\
import dlt
from pyspark.sql import functions as F

@dlt.table
def orders():
    return spark.read.csv("{VOLUME}/orders.csv", schema="id INT, total INT", header=True)

@dlt.table
@dlt.expect_or_drop("positive", "total > 0")
def paid():
    return dlt.read("orders").select("id", "totl")

@dlt.table
def takings():
    return dlt.read("paid").agg(F.sum("total").alias("total"))
"""

TESTS = """
from pyspark.pipelines.testing import TestPipeline, test_spark

def paid_ids(session):
    session.sql("CREATE TABLE shop.sales.orders AS SELECT * FROM VALUES (1, 5), (2, -4) AS t(id, total)")
    assert TestPipeline.active().run(session, {"shop.sales.paid"}).is_success
    return [row.id for row in session.table("shop.sales.paid").collect()]

def test_refunds_are_dropped(test_spark):
    assert paid_ids(test_spark) == [1]

def test_that_is_wrong():
    assert 1 + 1 == 3
"""


def test_a_new_lab_goes_through_the_first_five_lessons(project, visit):
    solved = {k: v for lesson in Course.built_in().lessons[:5] for k, v in lesson.solution.items()}
    with serving(project, "--no-browser", "--port", 0) as server:
        screen = visit(server.address, seconds=PATIENCE_SECONDS)

        def save_and_pass(number):
            with screen.job():
                screen.page.keyboard.press("ControlOrMeta+s")
            assert f"Lesson {number} passed" in screen["#panel-check"].text_content()
            screen.picture(f"lesson-{number}-passed")

        def go_on(title):
            screen.show("Check")
            screen.press(f"Next: {title}", "#below")
            screen.sees("#lesson-text h2", title)

        def predict(name, typed):
            screen[f".question[id$='-{name}'] input"].fill(typed)
            screen.page.keyboard.press("Enter")
            screen.sees(f".question[id$='-{name}']", "You predict:")

        def run(ending):
            screen.press("Run")
            assert ending in screen["#update-line"].inner_text(), screen["#below"].text_content()

        predict("tables", "0")
        screen.query(Course.built_in().lesson(1).plan.solution_sql)
        screen.press("Use practice data", "#side")
        screen.sees("#panel-volumes .ag-header-cell", "First Name")
        screen.press("Check")
        screen.sees(".question.right")
        screen.picture("lesson-1-passed")

        go_on("Bronze")
        screen.edit(
            "bronze.py",
            solved["bronze.py"].replace('.withColumnRenamed("First Name", "First_Name")', ""),
        )
        run("Failed")
        screen.sees("#panel-problems", "First Name")
        screen.picture("lesson-2-refused")
        screen.edit("bronze.py", solved["bronze.py"])
        save_and_pass(2)

        go_on("Silver")
        screen.edit("silver.py", solved["silver.py"].replace("<>", "="))
        screen.press("Check")
        screen.sees("#panel-check h2", "Not yet")
        screen.picture("lesson-3-not-yet")
        screen.edit("silver.py", solved["silver.py"])
        save_and_pass(3)
        screen.choose("baby_names_silver", "Quality")
        screen.sees("#dataset .is-marked", "OLIVIA")
        screen.picture("lesson-3-quality")

        go_on("Gold")
        settings = json.loads((project.lab.root / "baby_names/pipeline.json").read_text())
        settings["libraries"].insert(0, {"file": {"path": "gold.py"}})
        screen.edit("pipeline.json", json.dumps(settings, indent=2))
        screen.edit("gold.py", solved["gold.py"])
        save_and_pass(4)
        screen.choose("top_baby_names_2021", "Rows")
        screen.sees("#dataset .foot", "10 rows")
        screen.picture("lesson-4-rows")

        go_on("Expectations")
        screen.edit(
            "reports.py", solved["reports.py"].replace('.withColumn("Sex", F.upper("Sex"))', "")
        )
        run("Completed")
        screen.press("Land", "#lesson-tools", "queries", exact=False)
        predict("bad_counts", "3")
        predict("dropped", "6")
        run("Completed")
        screen.sees(".question.right", "valid_count")
        screen.sees(".question.wrong", "the sum of every rule's failures")
        screen.sees("a[data-dataset]", "4 dropped")
        screen.picture("lesson-5-predicted")
        screen.press("Land", "#lesson-tools", "queries", exact=False)
        run("Failed")
        screen.sees("#panel-problems", "known_sex")
        screen.picture("lesson-5-failed")
        screen.edit("reports.py", solved["reports.py"])
        save_and_pass(5)
        screen.sees(".tally", "5 of")
        assert screen.serious_faults() == []


def test_a_failing_pipeline_is_debugged_in_the_workbench(project, visit):
    settings = {
        "name": "shop",
        "catalog": "shop",
        "schema": "sales",
        "libraries": [{"file": {"path": "sales.py"}}],
    }
    project.write("shop/pipeline.json", json.dumps(settings))
    project.write("shop/sales.py", PIPELINE)
    project.write("shop/test_sales.py", TESTS)
    project.lab.create()
    project.land("orders.csv", "id,total\n1,30\n2,-5\n3,12\n")
    line = project.line_of("totl", "shop/sales.py")

    with serving(project, "shop", "--no-browser", "--port", 0) as server:
        screen = visit(server.address, seconds=PATIENCE_SECONDS)
        with screen.job():
            screen.button("Run", "#top").click()
            screen.picture("workbench-waiting")
        assert "totl" in screen["#panel-problems"].text_content()
        screen.button(f"sales.py, line {line}", "#panel-problems").click()
        screen.sees(".cm-focused .cm-activeLine.at-fault", "totl")
        screen.picture("workbench-problem")

        for key in ("End", *["Backspace"] * len('l")')):
            screen.page.keyboard.press(key)
        screen.page.keyboard.insert_text('al")')
        with screen.job():
            screen.page.keyboard.press("ControlOrMeta+s")
        assert "Dry run" in screen["#update-line"].inner_text()
        assert screen[".problem:visible, .at-fault"].count() == 0, screen["#below"].inner_text()
        screen.press("Run")
        assert "Completed" in screen["#update-line"].inner_text(), screen["#below"].text_content()

        screen.choose("paid", "Quality")
        screen.button("positive", "#dataset", exact=False).click()
        screen.sees("#dataset .foot", "1 row broke positive")
        screen.sees("#dataset .is-marked", "-5")
        screen.picture("workbench-violations")

        screen.query("SELECT 'earlier' AS mark")
        screen.type_over("SELECT 2", "#query")
        screen.sees("[data-out-of-date=sql]", "another statement: SELECT 'earlier' AS mark")
        screen.query("SELECT id, total * 2 AS twice FROM paid ORDER BY id")
        screen.until(lambda: not screen["[data-out-of-date=sql]"].count())
        screen.sees("#sql-result .ag-cell", "60")
        screen["#sql-result .chart-kind"].select_option("bar")
        screen.sees("#sql-result .chart-frame canvas")
        screen.picture("workbench-sql")

        screen.show("Trace")
        screen["#condition"].fill("id = 2")
        screen.press("Trace rows", "#below", "queries")
        screen.sees("#trace-result", "1 dropped by positive")
        screen.sees("a[data-trace=drop]", "paid")
        screen.picture("workbench-trace")

        screen.press("Test")
        outcomes = screen["#panel-test .strip .chip"].all_inner_texts()
        assert outcomes == ["1 failed", "1 passed"], screen["#panel-test"].text_content()
        screen.picture("workbench-tests")

        with screen.job():
            screen.button("More ways to run").click()
            screen.button("Continuous", "#run-menu", exact=False).click()
            screen.sees("#update-line", "Continuous")
            screen.sees("a[data-dataset$='.takings']", "1 row")
            screen.picture("workbench-continuous")
            screen["#stop"].click()
        assert "Stopped" in screen["#update-line"].inner_text()
        assert screen.serious_faults() == []
