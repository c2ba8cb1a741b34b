from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dltlab.cli.commands.options import Catalog, Conf, Json, Mount, Schema

app = Typer()

Limit = Annotated[int, Option(min=0, metavar="N", help="How many rows to show.")]


@app.command(epilog="Example: dltlab run bronze.py silver.py --schema sales")
def run(
    sources: Annotated[
        list[Path] | None,
        Argument(
            metavar="[SOURCE]...",
            help="Files, folders or one settings file. By default, the current lesson's pipeline.",
        ),
    ] = None,
    catalog: Catalog = None,
    schema: Schema = None,
    conf: Conf = None,
    mount: Mount = None,
    refresh: Annotated[list[str] | None, Option(metavar="T", help="Only this table.")] = None,
    full_refresh: Annotated[
        bool, Option("--full-refresh", help="Empty the streaming tables and read all input again.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check everything; write nothing.")] = False,
    production: Annotated[
        bool, Option("--production", help="Use an engine of its own, and stop it afterwards.")
    ] = False,
    json: Json = False,
) -> None:
    """Run one update of a pipeline."""
    from dltlab.cli.actions import updates
    from dltlab.cli.actions.target import Target

    target = Target(sources or [], catalog, schema, conf or [], mount or [])
    updates.run(target, refresh or [], full_refresh, dry_run, production, json)


@app.command(epilog="Example: dltlab show baby_names_silver")
def show(table: str, limit: Limit = 10, json: Json = False) -> None:
    """Show a table's columns and some of its rows."""
    from dltlab.cli.actions import inspection

    inspection.show_table(table, limit, json)


@app.command(epilog="Example: dltlab graph")
def graph(json: Json = False) -> None:
    """Draw the graph of the last update."""
    from dltlab.cli.actions import inspection

    inspection.graph(json)


@app.command(epilog="Example: dltlab quality baby_names_silver")
def quality(table: Annotated[str | None, Argument()] = None, json: Json = False) -> None:
    """Show what the expectations counted in the last update."""
    from dltlab.cli.actions import inspection

    inspection.quality(table, json)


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
