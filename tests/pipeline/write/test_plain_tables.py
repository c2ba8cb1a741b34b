import pytest
from pyspark.sql import types as T

from dltlab.catalog.tables import Shape
from dltlab.pipeline.write.plain_tables import is_plain


def schema_of(kind, **metadata):
    return T.StructType([T.StructField("c", kind, metadata=metadata)])


NUMBER = schema_of(T.LongType())


@pytest.mark.parametrize(
    ("shape", "schema", "settings"),
    [
        (Shape(partition_columns=("c",)), NUMBER, {}),
        (Shape(declared_columns="c LONG NOT NULL"), NUMBER, {}),
        (Shape(properties={"delta.enableChangeDataFeed": "true"}), NUMBER, {}),
        (Shape(), NUMBER, {"spark.databricks.delta.properties.defaults.appendOnly": "true"}),
        (Shape(), schema_of(T.StringType(), __CHAR_VARCHAR_TYPE_STRING="char(3)"), {}),
        *(
            (Shape(), schema_of(T.ArrayType(kind)), {})
            for kind in (
                T.TimestampNTZType(),
                T.VariantType(),
                T.NullType(),
                T.StringType("UTF8_LCASE"),
                T.StructType(),
            )
        ),
    ],
)
def test_what_delta_must_see_to_is_left_to_delta(shape, schema, settings):
    assert not is_plain(shape, schema, settings)


@pytest.mark.jvm
def test_a_plain_table_is_the_one_that_deltas_writer_makes(project):
    project.source("""
        def rows():
            return spark.sql('''
                SELECT id, double(IF(id = 0, 'NaN', '1')) AS d, 1.50 AS m, timestamp'1901-02-03 04:05:06.789012' AS t,
                    date'2024-02-29' AS day, X'00ff' AS b, map('k', array(named_struct('a', tinyint(id)))) AS deep
                FROM range(2)''').withMetadata("id", {"comment": "the key"})
        about = {"comment": "it's ünï", "table_properties": {"quality": "gold"}}
        dlt.table(rows, name="quick", **about)
        dlt.table(rows, name="usual", spark_conf={"spark.databricks.delta.stats.collect": "true"}, **about)
        dlt.table(lambda: rows().limit(0), name="empty")
        """)
    project.complete()
    quick, usual = project.delta("quick"), project.delta("usual")
    assert (quick.version(), usual.version()) == (0, 1)
    assert quick.schema().to_json() == usual.schema().to_json()
    for table in (quick, usual):
        assert (table.metadata().description, table.metadata().configuration) == (
            "it's ünï",
            {"quality": "gold"},
        )
    differing = "(FROM quick EXCEPT FROM usual)".replace(
        "FROM", "SELECT id, d, m, t, day, b, to_json(deep) FROM"
    )
    counts = [differing, "quick", "quick WHERE d > 5", "empty"]
    assert project.sql("SELECT " + ", ".join(f"(SELECT count(*) FROM {c})" for c in counts)) == [
        (0, 2, 1, 0)
    ]
