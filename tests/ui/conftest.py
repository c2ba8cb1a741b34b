import pytest

from dltlab.course.course import Course
from dltlab.ui.state.context import PageContext
from support.page import LAPTOP, MARKUP, Screen, Tab, update_of

RULES = [("positive", "drop", "total > 0"), ("named", "warn", "note IS NOT NULL")]


@pytest.fixture(autouse=True)
def no_engine(request, monkeypatch, tmp_path):
    """The page starts the engine by itself. Unless a test wants one, it finds no Java."""
    monkeypatch.delenv("BROWSER", raising=False)
    if not request.node.get_closest_marker("jvm"):
        monkeypatch.setenv("JAVA_HOME", str(tmp_path / ".no-java"))
        monkeypatch.setenv("DLTLAB_HOME", str(tmp_path / ".home"))


@pytest.fixture
def shop(project):
    """A pipeline's folder, and a lab that it has updated twice."""
    project.source("\n\n@dlt.table\ndef orders():\n    return spark.range(3)\n", "shop/orders.py")
    folder = project.folder / "shop"
    rows = [{"id": 1, "total": 10, "note": MARKUP}, {"id": 2, "total": 9, "note": None}]
    bad = {"id": 3, "total": -5, "note": "refund"}
    broken = [(bad, ["positive"], "dropped"), (rows[1], ["named"], "kept")]
    for kept in (rows[:1], rows):
        with update_of(project.lab, folder) as update:
            update.dataset("orders", [*rows, bad])
            update.dataset("paid", kept, inputs=["orders"], rules=RULES, broken=broken)
    return folder


@pytest.fixture
def workbench(project, shop):
    return Tab(PageContext(project.lab, None, [shop])).enter()


@pytest.fixture
def course(lab):
    tab = Tab(PageContext(lab, Course.built_in())).enter()
    tab.finish("lesson")
    return tab


@pytest.fixture
def visit(browser):
    """Opens a tab, in a new browser profile unless `beside` names another tab."""
    screens = []

    def open_tab(address, beside=None, seconds=30, **options):
        context = (
            beside.page.context if beside else browser.new_context(**{"viewport": LAPTOP} | options)
        )
        screens.append(Screen(context, address, seconds))
        return screens[-1]

    yield open_tab
    for context in browser.contexts:
        context.close()
    assert [fault for screen in screens for fault in screen.faults] == []
