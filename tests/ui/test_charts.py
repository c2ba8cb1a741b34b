import html
import json
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow
import pytest

from dltlab.catalog.secrets import Secrets
from dltlab.rows import charts
from support.page import grid_in, text_of, update_of

DAY = 86_400_000


def chart_in(markup):
    found = re.search(r'class="chart" data-chart="([^"]*)"', markup)
    return found and json.loads(html.unescape(found[1]))


@pytest.fixture
def table(workbench, project, shop):
    """Stores these columns, and gives a function that charts them: its data, and its notes."""

    def store(**columns):
        with update_of(project.lab, shop) as update:
            update.dataset("cases", pyarrow.table(columns))
        result = grid_in(workbench.ask("dataset", name="cases", view="rows")["html"])["result"]

        def draw(kind="line", view=None, **choices):
            fields = {"view": view or {}, "kind": kind, "choices": choices or None}
            markup = workbench.ask("chart", result=result, **fields)
            return chart_in(markup), text_of(markup.partition('role="status">')[2])

        return draw

    return store


def places(chart, series=0):
    return [tuple(mark[:2]) for mark in chart["series"][series]["marks"]]


def test_dates_are_in_order_and_to_scale_and_a_repeated_one_is_combined(table):
    days = [date(1971, 1, 1), date(1970, 1, 2), date(1970, 1, 3), date(1970, 1, 3)]
    draw = table(day=days, shop=["a", "a", "a", "b"], n=[5, 1, 2, 7])
    chart, notes = draw()
    assert (chart["scale"], places(chart)) == ("date", [(DAY, 1), (2 * DAY, 9), (365 * DAY, 5)])
    assert notes == "The sum of n for each day: 4 rows in 3 points."
    for aggregate, value in {"average": 4.5, "minimum": 2, "maximum": 7, "count": 2}.items():
        assert places(draw(x=0, y=2, aggregate=aggregate)[0])[1] == (2 * DAY, value)

    chart, notes = draw(x=0, y=2, split=1)
    assert [series["name"] for series in chart["series"]] == ["a", "b"]
    assert (places(chart, 1), notes) == ([(2 * DAY, 7)], "")
    chart, notes = draw("scatter")
    assert (len(places(chart)), notes) == (4, "")
    assert table(id=[1], day=days[:1], n=[5])()[0]["label"] == "n by day"


def test_categories_keep_their_order_and_null_is_one_of_them(table):
    draw = table(name=["z", None, "", "z", "NULL"], flag=[True, False, True, None, True])
    chart, _ = draw("bar")
    assert chart["categories"] == ["z", "NULL", '""', "NULL"]
    assert places(chart) == [(0, 2), (1, 1), (2, 1), (3, 1)]
    assert draw("bar", x=1)[0]["categories"] == ["true", "false", "NULL"]


def test_what_has_no_place_is_counted_and_leaves_a_gap(table):
    nan, inf = float("nan"), float("inf")
    draw = table(x=[1.0, 2.0, 3.0, 4.0, None, nan, -inf], y=[1.0, None, nan, inf, 1.0, 1.0, 1.0])
    chart, notes = draw()
    assert places(chart) == [(1, 1), (2, None), (3, None), (4, None)]
    assert notes.startswith("Only a part is drawn. It leaves out 3 rows whose x is NULL")
    assert "It leaves out 3 points" in notes
    assert table(x=[1], y=pyarrow.array([None], "int64"))()[0] is None


def test_large_numbers_and_times_keep_their_digits(table):
    big, exact = 2**62 + 1, Decimal("12345678901234567890.12")
    noon = datetime(1970, 1, 1, 12, 0, 0, 500, UTC)
    draw = table(id=[big + 1, big, big], at=[noon] * 3, amount=[exact] * 3)
    chart, _ = draw(x=0, y=2)
    assert [int(chart["origin"]) + int(x) for x, _ in places(chart)] == [big, big + 1]
    texts = [mark[2:] for mark in chart["series"][0]["marks"]]
    assert texts == [[str(big), str(2 * exact)], [str(big + 1), str(exact)]]
    [mark] = draw(x=1, y=0)[0]["series"][0]["marks"]
    assert mark[0] == pytest.approx(DAY / 2 + 0.5, abs=0.001)
    assert mark[2:] == ["1970-01-01 12:00:00.0005", str(3 * big + 1)]


def test_it_is_drawn_from_all_rows_and_says_when_it_shows_a_part(table, monkeypatch):
    monkeypatch.setattr(charts, "MOST_POINTS", 800)
    numbers = range(2999, -1, -1)
    draw = table(n=numbers, text=list(map(str, numbers)), digit=[n % 10 for n in numbers])
    chart, notes = draw(x=2)
    assert places(chart) == [(digit, 300) for digit in range(10)]
    assert "part" not in notes
    assert "the lowest 800 of the 3,000 values of n" in draw(x=0, y=2)[1]
    assert "the first 200 of the 3,000 values of text" in draw("bar", x=1, y=2)[1]
    assert "8 of the 10 values of digit" in draw(x=2, y=0, split=2)[1]
    chart, notes = draw("scatter", x=0, y=2)
    assert f"a sample of {len(places(chart))} of 3,000 rows" in notes
    assert {y for _, y in places(chart)} == set(range(10))
    view = {"filters": [{"column": 0, "conditions": [{"operator": ">=", "value": "10"}]}]}
    chart, notes = draw(view=view, x=2)
    assert places(chart) == [(digit, 299) for digit in range(10)]
    assert "filter leaves 2,990 of 3,000 rows" in notes


def test_a_secret_is_neither_written_nor_drawn(table, project):
    Secrets(project.lab).put("shop", "pin", "84731")
    chart, _ = table(name=["pin 84731", "b"], n=[84731, 1])("bar")
    assert "84731" not in json.dumps(chart)
    assert places(chart) == [(0, None), (1, 1)]
    Secrets(project.lab).put("shop", "account", str(10**18 + 100))
    assert table(id=[10**18 + 100, 10**18 + 170], n=[1, 2])()[0]["origin"] == str(10**18 + 170)


def test_the_quality_chart_says_which_updates_it_has(workbench, project, shop):
    def quality():
        return chart_in(workbench.ask("dataset", name="paid", view="quality")["html"])

    assert quality()["label"] == "Failures in each update that judged rows"
    for failed in range(11):
        with update_of(project.lab, shop) as update:
            rules = [("positive", "drop", "total > 1"), ("new", "warn", "id > 0")]
            update.dataset("paid", [{"id": 1}], rules=rules, failed={"positive": failed})
    chart = quality()
    assert chart["label"] == "Failures in the last 12 updates that judged rows"
    assert places(chart) == list(enumerate([1, *range(11)]))
    assert chart["series"][0]["marks"][0][3] == "1, of an earlier condition"
    assert places(chart, 1)[0] == (1, 0)
