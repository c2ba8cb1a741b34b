from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dltlab.cli.commands.options import (
    BundlePipeline,
    BundleTarget,
    Catalog,
    Conf,
    Json,
    Mount,
    Schema,
    Sources,
    Var,
)

app = Typer()

Limit = Annotated[int, Option(min=0, metavar="N", help="How many rows to show.")]


def _table_names(incomplete: str) -> list[str]:
    from dltlab.catalog.lab import Lab
    from dltlab.catalog.tables import Catalog

    names = {table.name.name for table in Catalog(Lab.locate()).tables()}
    return sorted(name for name in names if name.startswith(incomplete))


@app.command(epilog="Example: dltlab run bronze.py silver.py --schema sales")
def run(
    sources: Sources = None,
    catalog: Catalog = None,
    schema: Schema = None,
    conf: Conf = None,
    mount: Mount = None,
    pipeline: BundlePipeline = None,
    target: BundleTarget = None,
    var: Var = None,
    refresh: Annotated[list[str] | None, Option(metavar="T", help="Only this table.")] = None,
    full_refresh: Annotated[
        bool, Option("--full-refresh", help="Empty the streaming tables and read all input again.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check everything; write nothing.")] = False,
    production: Annotated[
        bool, Option("--production", help="Use an engine of its own, and stop it afterwards.")
    ] = False,
    continuous: Annotated[
        bool, Option("--continuous", help="Keep the tables up to date, until Ctrl-C.")
    ] = False,
    json: Json = False,
) -> None:
    """Run one update of a pipeline."""
    from dltlab.cli.actions import updates
    from dltlab.cli.actions.target import Target

    chosen = Target(sources or [], catalog, schema, conf or [], mount or [], pipeline, target, var)
    updates.run(chosen, refresh or [], full_refresh, dry_run, production, continuous, json)


@app.command(epilog="Example: dltlab show baby_names_silver")
def show(
    table: Annotated[str, Argument(autocompletion=_table_names)],
    limit: Limit = 10,
    json: Json = False,
) -> None:
    """Show a table's columns and some of its rows."""
    from dltlab.cli.actions import inspection

    inspection.show_table(table, limit, json)


@app.command(epilog="Example: dltlab graph")
def graph(json: Json = False) -> None:
    """Draw the graph of the last update."""
    from dltlab.cli.actions import inspection

    inspection.graph(json)


@app.command(epilog="Example: dltlab quality baby_names_silver")
def quality(
    table: Annotated[str | None, Argument(autocompletion=_table_names)] = None, json: Json = False
) -> None:
    """Show what the expectations counted in the last update."""
    from dltlab.cli.actions import inspection

    inspection.quality(table, json)


@app.command(epilog="Example: dltlab report --out page.html")
def report(
    out: Annotated[Path | None, Option(metavar="FILE", help="By default, in the lab.")] = None,
) -> None:
    """Write the last pipeline's graph, tables and quality as one HTML page."""
    from dltlab.cli.actions import sharing

    sharing.report(out)


@app.command(epilog="Example: dltlab export --out my_bundle")
def export(
    sources: Sources = None,
    catalog: Catalog = None,
    schema: Schema = None,
    conf: Conf = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, in the lab.")] = None,
) -> None:
    """Write a pipeline as a Databricks bundle."""
    from dltlab.cli.actions import sharing
    from dltlab.cli.actions.target import Target

    sharing.export(Target(sources or [], catalog, schema, conf or [], []), out)


@app.command(epilog='Example: dltlab sql "SHOW TABLES IN dbx_dlt_102.baby_names"')
def sql(
    query: Annotated[str, Argument(help="Statements parted by semicolons; - reads stdin.")],
    catalog: Catalog = None,
    schema: Schema = None,
    conf: Conf = None,
    mount: Mount = None,
    limit: Annotated[
        int | None, Option(min=0, metavar="N", help="By default 100 rows, and all with --json.")
    ] = None,
    json: Json = False,
) -> None:
    """Run Databricks SQL against the lab's catalog."""
    from dltlab.cli.actions import queries
    from dltlab.cli.actions.target import Target

    queries.sql(query, Target([], catalog, schema, conf or [], mount or []), limit, json)


@app.command(epilog="Example: dltlab preview orders_silver pipeline.py")
def preview(
    table: str,
    sources: Sources = None,
    catalog: Catalog = None,
    schema: Schema = None,
    conf: Conf = None,
    mount: Mount = None,
    pipeline: BundlePipeline = None,
    target: BundleTarget = None,
    var: Var = None,
    limit: Limit = 10,
    json: Json = False,
) -> None:
    """Compute one dataset's rows and counts, and write no table."""
    from dltlab.cli.actions import notebooks
    from dltlab.cli.actions.target import Target

    chosen = Target(sources or [], catalog, schema, conf or [], mount or [], pipeline, target, var)
    notebooks.preview(table, chosen, limit, json)


@app.command("exec", epilog="Example: dltlab exec setup.py --conf env=dev")
def execute(
    file: Path,
    catalog: Catalog = None,
    schema: Schema = None,
    conf: Conf = None,
    mount: Mount = None,
    json: Json = False,
) -> None:
    """Run a notebook or script outside any pipeline."""
    from dltlab.cli.actions import notebooks
    from dltlab.cli.actions.target import Target

    notebooks.execute(file, Target([], catalog, schema, conf or [], mount or []), json)


@app.command(epilog="Example: dltlab kernel")
def kernel() -> None:
    """Install a Jupyter kernel that has spark, dbutils and previews."""
    from dltlab.cli.actions import notebooks

    notebooks.install_kernel()


secrets_app = Typer(
    help="Keep the values that dbutils.secrets gives.",
    epilog="Example: dltlab secrets list",
    no_args_is_help=True,
)
app.add_typer(secrets_app, name="secrets")


@secrets_app.command("put", epilog="Example: dltlab secrets put shop api-key < key.txt")
def put_secret(scope: str, key: str) -> None:
    """Store a value, read from a prompt or from standard input."""
    from dltlab.cli.actions import secrets

    secrets.put(scope, key)


@secrets_app.command("list", epilog="Example: dltlab secrets list")
def list_secrets(json: Json = False) -> None:
    """List the scopes and keys, without their values."""
    from dltlab.cli.actions import secrets

    secrets.list_keys(json)


@secrets_app.command("delete", epilog="Example: dltlab secrets delete shop api-key")
def delete_secret(scope: str, key: str) -> None:
    """Remove one value."""
    from dltlab.cli.actions import secrets

    secrets.delete(scope, key)
