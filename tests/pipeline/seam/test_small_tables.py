"""Reading a table as a list of files gives what Delta's own reader gives."""

import pyarrow
import pytest
from deltalake import DeltaTable, write_deltalake

from dltlab.catalog.names import Namespace
from dltlab.pipeline.seam.readers.small_tables import as_stored
from dltlab.pipeline.seam.reads import TableRead

EVERY_TYPE = (
    "SELECT 1Y AS tiny, 1.50 AS money, X'ff' AS bytes, DATE'1500-03-01' AS day, "
    "TIMESTAMP'2024-01-31 08:00:00.000001' AS at, map('k', array(named_struct('a', 'é'))) AS nested"
)
# Each table's query, its arguments, and whether it is read as a list of files.
TABLES = {
    "typed": (f'spark.sql("{EVERY_TYPE}").withMetadata("tiny", {{"comment": "c"}})', "", True),
    "empty": ("spark.range(1).where('false')", "", True),
    "parted": ("spark.range(2).withColumn('p', F.col('id'))", "partition_cols=['p']", False),
    "mapped": ("spark.range(2)", "table_properties={'delta.columnMapping.mode': 'name'}", False),
    "generated": ("spark.range(2)", "schema='id LONG, n LONG GENERATED ALWAYS AS (id + 1)'", False),
    "voided": ("spark.range(2).withColumn('v', F.lit(None))", "", False),
}


@pytest.fixture(scope="module")
def built(shared_project):
    shared_project.source(
        "".join(
            f"dlt.table(lambda: {query}, name='{name}', {arguments})\n"
            f"dlt.table(lambda: spark.sql('SELECT * FROM {name}'), name='{name}_copy')\n"
            for name, (query, arguments, _) in TABLES.items()
        )
    )
    return shared_project.complete()


@pytest.mark.jvm
@pytest.mark.parametrize("name", TABLES)
def test_a_copy_equals_its_original(shared_project, built, name):
    copy, plain = f"{name}_copy", TABLES[name][2]
    assert built[copy].info.columns == built[name].info.columns
    assert shared_project.columns(copy) == shared_project.columns(name) != []
    rows = shared_project.sql(f"TABLE {name}")
    assert len(rows) == {"typed": 1, "empty": 0}.get(name, 2)
    assert shared_project.sql(f"TABLE {copy}") == rows
    stored = as_stored(shared_project.table_folder(name), TableRead((name,), Namespace()))
    assert (stored.files is not None) == plain


def test_a_table_that_was_emptied_is_left_to_deltas_reader(tmp_path):
    read = TableRead(("t",), Namespace())
    write_deltalake(tmp_path, pyarrow.table({"id": [1]}))
    assert as_stored(tmp_path, read).files.paths == [str(*tmp_path.glob("*.parquet"))]
    DeltaTable(tmp_path).delete()
    assert as_stored(tmp_path, read).files is None
