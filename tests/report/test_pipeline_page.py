"""The report, in a real Chromium."""

import pytest

pytestmark = pytest.mark.jvm

MARKUP = "<img src=x onerror=document.title='hacked'>"


@pytest.fixture(scope="module")
def page_file(shared_project):
    shared_project.source(f"""
        @dlt.table(name="`<i>bronze`", comment="{MARKUP}")
        def bronze():
            return spark.createDataFrame([(int(spark.conf.get("n")), "{MARKUP}")], "n INT, text STRING")
        @dlt.table(table_properties={{"Quality": "gold"}})
        @dlt.expect("{MARKUP}", "n > 1")
        @dlt.expect_or_fail("small", "n < 9")
        def silver(): return dlt.read("`<i>bronze`")
        """)
    for n in "129":
        shared_project.run(conf={"n": n})
    assert shared_project.cli("report").status == 0
    return shared_project.lab.root / "report.html"


def test_the_page_shows_the_failure_and_the_past_and_keeps_text_as_text(browser, page_file):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(page_file.as_uri())

    assert requests == [page_file.as_uri()]
    assert page.locator("img, script").count() == 0
    assert page.get_by_role("cell", name=MARKUP, exact=True).count() == 3
    assert '{"n":9,' in page.locator(".alert").inner_text()
    assert page.get_by_role("region", name="Past updates of silver").get_by_role("img").count() == 2
    assert page.locator("svg .title").all_text_contents() == ["bronze", "gold"]


def test_a_keyboard_reaches_each_table_from_the_graph(browser, page_file):
    page = browser.new_page()
    page.goto(page_file.as_uri())
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator("section:target h2").inner_text() == "silver"


def test_it_follows_light_and_dark(browser, page_file):
    def background(scheme):
        page = browser.new_page(color_scheme=scheme)
        page.goto(page_file.as_uri())
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert (background("light"), background("dark")) == ("rgb(246, 247, 249)", "rgb(18, 21, 26)")
