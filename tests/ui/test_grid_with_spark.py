"""A grid's sort and filter against Spark's own, and how a query's whole result is kept."""

import itertools

import pytest

from dltlab.catalog.names import sql_string
from dltlab.rows.results.saved import MOST_ROWS
from dltlab.ui.state.context import PageContext
from support.grids import Grid
from support.page import Tab, text_of
from support.project import wait_until

pytestmark = pytest.mark.jvm

ZONE = "SET TIME ZONE 'America/New_York';"
INTERPRETED = "SET spark.sql.codegen.factoryMode = NO_CODEGEN;"
NINES = "9" * 28 + ".999999999"
# Each is cast from this text. A NULL is added to every column.
TEXTS = {
    "STRING": ["a10", "a9", "B", "é", "", "\uff5e", "😀", "50%_\\\\ ${x}", "it\\'s", "a9 "],
    "BIGINT": [2**53 + 1, 2**53, -(2**63), 2**63 - 1, 0, 2, 0],
    "TINYINT": [-128, 127, 1, 2],
    "DECIMAL(38,10)": [f"{NINES}9", f"{NINES}8", f"-{NINES}9", 0, "0.0000000001"],
    "DOUBLE": ["NaN", "Infinity", "-Infinity", "0.0", "-0.0", "1e-320", "0.1", "1e21"],
    "FLOAT": ["0.1", "NaN", "-0.0", "0.0", "16777217", "3.4028235e38"],
    "BOOLEAN": ["true", "false"],
    "DATE": ["2024-02-29", "0001-01-01", "+12345-06-07", "-0044-03-15", "1969-12-31"],
    "TIMESTAMP": [
        *("2024-11-03 01:30:00", "2024-11-03 00:59:59.999999", "2024-03-10 03:00:00"),
        *("+20000-01-01 00:00:00", "1800-01-01 00:00:00"),
    ],
    "TIMESTAMP_NTZ": ["2024-03-10 02:30:00", "2024-03-10 02:30:00.000001", "0001-01-01 00:00:00"],
    "BINARY": ["a", "", "é", "ab", "\\u0000"],
}
EXPRESSIONS = [
    ["array(1, NULL)", "array(1, 2)", "array(1)", "array()", "array(NULL)", "array(10)"],
    [
        f"named_struct('s', {text}, 'd', array({number}))"
        for text, number in [
            ("'b'", "double('NaN')"),
            ("'b'", "1D"),
            ("'b'", "NULL"),
            ("NULL", "0D"),
        ]
    ],
    [f"array({each})" for each in ("struct(1)", "struct(int(NULL))", "NULL", "struct(-1), NULL")],
]
UNSTORABLE = {
    "INTERVAL DAY TO SECOND": ["10 00:00:00", "9 23:59:59.5", "-0 00:00:01"],
    "INTERVAL YEAR TO MONTH": ["10-0", "9-11", "-0-1"],
}
COMPARISONS = ["=", "!=", "<", "<=", ">", ">="]


def casts(texts_by_type):
    return [
        [f"CAST('{text}' AS {kind})" for text in texts] for kind, texts in texts_by_type.items()
    ]


def rows_of(columns):
    """Twelve rows, so that each column has ties."""
    cycles = [itertools.cycle([*values, "NULL"]) for values in columns]
    rows = [f"({n}, {', '.join(map(next, cycles))})" for n in range(12)]
    names = ", ".join(f"c{n}" for n in range(len(columns) + 1))
    return f"SELECT * FROM VALUES {', '.join(rows)} AS t({names})"


@pytest.fixture
def tab(project):
    project.source("@dlt.table\ndef many():\n    return spark.range(1500)\n", "shop/many.py")
    return Tab(PageContext(project.lab.create(), None, [project.folder / "shop"])).enter()


def query(tab, text):
    shown = tab.finish("sql", text=text)["sql-result"]
    assert "data-grid" in shown, text_of(shown)
    return Grid(tab, shown)


def assert_agreement(grid, sorted_columns, filters, ask_spark):
    """`filters` has each one's SQL. Spark answers for all in one query."""
    sorts = [key for n in sorted_columns for key in (n, ~n)]
    found = {key: grid.ids(key) for key in sorts} | {f: grid.ids(filters=[f]) for f in filters}
    order = [f"c{max(n, ~n)} {'DESC' if n < 0 else ''}" for n in sorts]
    places = ", ".join(f"row_number() OVER (ORDER BY {term}, c0)" for term in order)
    rows = sorted(ask_spark(f"SELECT c0, array({places}), array({', '.join(filters.values())})"))
    expected = {
        key: [row[0] for row in sorted(rows, key=lambda row: row[1][n])]
        for n, key in enumerate(sorts)
    } | {each: [row[0] for row in rows if row[2][n]] for n, each in enumerate(filters)}
    assert found == expected


def filters_by_own_cells(grid, types):
    """What a cell shows is typed into its column's filter, with each comparison in turn."""
    operators, filters = itertools.cycle(COMPARISONS), {}
    for n, kind in types.items():
        filters[n, "is null", ""], filters[n, "is not null", ""] = (
            f"c{n} IS NULL",
            f"c{n} IS NOT NULL",
        )
        for text in dict.fromkeys(row[n] for row in grid.first["rows"] if row[n] is not None):
            value = f"CAST({sql_string(text)} AS {kind})"
            value = f"X'{text.strip('[]').replace(' ', '')}'" if kind == "BINARY" else value
            for operator in ("=", next(operators)):
                filters[n, operator, text] = f"c{n} {operator} {value}"
    return filters


def test_a_querys_sort_and_filter_are_sparks_for_every_type(project, tab):
    scalars = TEXTS | UNSTORABLE
    source = rows_of([*casts(scalars), *EXPRESSIONS, ["NULL"]])
    grid = query(tab, ZONE + source)
    filters = filters_by_own_cells(grid, dict(enumerate(scalars, start=1)))
    for text in ("%", "_", "\\", "b", "'", "${x}", "a9"):
        for search in ("contains", "startswith", "endswith"):
            filters[1, search, text] = f"{search}(c1, {sql_string(text)})"
    filters[1, "not contains", "a"] = "NOT contains(c1, 'a')"
    for n, text in [(2, "0.5"), (3, "1.5"), (3, "-1000"), (3, "1e30"), (4, "0.00000000005")]:
        filters |= {(n, op, text): f"c{n} {op} {text}" for op in COMPARISONS}
    filters[9, ">", "2024-11-03T05:00:00Z"] = "c9 > TIMESTAMP'2024-11-03T05:00:00Z'"
    filters[9, "=", "2024-03-10 02:00"] = "c9 = TIMESTAMP'2024-03-10 02:00:00'"
    filters[14, "contains", "1, 2"] = "contains(string(c14), '1, 2')"

    def ask_spark(select):
        return project.sql(f"{ZONE} {INTERPRETED} {select} FROM ({source})")

    assert_agreement(grid, range(1, len(grid.columns)), filters, ask_spark)
    for n in range(2, len(scalars) + 1):
        assert grid.refusal(filters=[(n, "=", "1' OR 'x")]) == "INVALID_FILTER"


def test_so_are_a_tables_with_deleted_rows_and_mapped_columns(project, tab):
    rows = rows_of([*casts(TEXTS), *EXPRESSIONS, ["'ab'", "'ab\\t'", "'abc'"]])
    project.sql(f"""
        CREATE TABLE t
        TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name')
        AS SELECT /*+ COALESCE(1) */ * EXCEPT (c15), CAST(c15 AS CHAR(4)) AS c15 FROM ({rows});
        DELETE FROM t WHERE c0 = 1
    """)
    grid = Grid(tab, tab.ask("dataset", name="t", view="rows")["html"])
    filters = filters_by_own_cells(grid, dict(enumerate(TEXTS, start=1)))
    filters |= {(15, op, t): f"c15 {op} '{t}'" for op in COMPARISONS for t in ("ab", "abc   ")}

    def ask_spark(select):
        return project.sql(f"{INTERPRETED} {select} FROM t")

    assert_agreement(grid, range(1, 16), filters, ask_spark)


def test_collations_odd_names_and_types_without_an_order(tab):
    grid = query(
        tab,
        """SELECT id AS a, text COLLATE UTF8_LCASE AS A, -id AS a, map(1, id) AS `x"y.z`,
                  parse_json(string(id)) AS ``, make_interval(id), struct(id, id)
           FROM VALUES (1, 'b'), (2, 'A'), (3, NULL), (4, 'B'), (5, 'a') AS t(id, text)""",
    )
    assert [each["isSortable"] for each in grid.columns] == [*[True] * 3, *[False] * 3, True]
    assert grid.ids(~1, 2, filters=[(1, ">=", "a")]) == [4, 1, 5, 2]
    assert grid.ids(filters=[(3, "contains", "-> 4"), (4, "is not null", "")]) == [4]
    assert grid.refusal(3) == grid.refusal(filters=[(4, "=", "1")]) == "INVALID_REQUEST"


def test_a_large_result_is_computed_once_and_keeps_its_order(project, tab):
    grid = query(tab, "SELECT id, uuid(), id % 3, id FROM range(0, 30000, 1, 4) ORDER BY id DESC")
    assert grid.first["total"] == 30_000 and not grid.first["isCut"]
    assert grid.ids(start=29_500) == list(range(499, -1, -1))
    assert grid.page(0, start=29_500)["rows"][::-1] == grid.first["rows"]
    assert grid.page(filters=[(2, "=", "1")])["total"] == 10_000

    tab.finish("run", run={"dry_run": True})
    tab.finish("preview", name="main.default.many")
    previewed = Grid(tab, tab.ask("dataset", name="main.default.many", view="rows")["html"])
    assert previewed.ids(~0)[0] == 1499

    assert "DIVIDE" in tab.finish("sql", text="SELECT raise_error('DIVIDE')")["sql-result"]
    assert grid.refusal() == "RESULT_GONE"
    assert len(list(project.lab.store.glob("results/*"))) == 1


def test_a_result_past_the_limit_says_so_and_offers_no_sort(tab):
    shown = tab.finish("sql", text="SELECT 0 FROM range(1000000000000)")["sql-result"]
    grid = Grid(tab, shown)
    assert grid.first["total"] == MOST_ROWS and "There are more rows" in shown
    assert not grid.columns[0]["isSortable"] and not grid.columns[0]["operators"]
    assert grid.refusal(0) == "INVALID_REQUEST"


def test_the_first_rows_show_at_once_and_the_rest_can_be_done_without(project, tab):
    # The rows after these take minutes to find.
    slow = "SELECT id FROM range(0, 20000000000, 1, 1) WHERE hash(id) = id OR id < 20000"

    def first_rows():
        tab.ask("sql", text=slow)
        wait_until(lambda: "Fetching the rest" in tab.topics()["sql-result"], 60)
        return Grid(tab, tab.topics()["sql-result"])

    grid = first_rows()
    assert grid.ids(start=9500)[-1] == 9999 and grid.refusal(~0) == "INVALID_REQUEST"
    stopped = tab.finish("stop", job=tab.state.queries.job.number, is_query=True)["sql-result"]
    assert "stopped before the rest" in stopped and grid.ids()[0] == 0
    assert not list(project.lab.store.glob("results/*/unfinished"))

    first_rows()
    tab.ask("sql", text="SELECT assert_true(id < 20000) AS a FROM range(0, 30000, 1, 1)")
    wait_until(lambda: "is not true" in tab.topics()["sql-result"], 60)
    assert not list(project.lab.store.glob("results/*"))


def test_a_result_goes_only_with_the_rows_of_a_table_that_it_may_come_from(project, tab):
    project.sql("CREATE TABLE a AS SELECT 1 AS id; CREATE VIEW v AS SELECT * FROM a")
    project.sql("CREATE TABLE b AS SELECT 1 AS id")
    grid = query(tab, "SELECT * FROM v")
    project.sql("DROP TABLE b")
    assert "data-grid" in tab.topics()["sql-result"] and grid.ids(0) == [1]
    project.delta("a").delete("id = 1")
    project.sql("SHOW TABLES")
    assert not list(project.lab.store.glob("results/*/*.arrow"))
