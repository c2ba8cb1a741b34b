"""A query's or a preview's whole result, and its rows under a sort and filters."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from dltlab.catalog.lab import Lab
from dltlab.catalog.names import Namespace, backticked
from dltlab.events import Event, Rows
from dltlab.lab.query_results import new_folder
from dltlab.project.settings import Pipeline
from dltlab.rows.results.result import Result
from dltlab.rows.results.saved import first_rows_file, saved_result
from dltlab.rows.results.selection import SelectedRows, select
from dltlab.rows.results.view import GridView
from dltlab.runner.runner import Runner

UNFINISHED, _FINISHED = "unfinished", "rows.arrow"
_MOUNT = "/mnt/result"
_PATIENCE_SECONDS = 120


def query_result(
    runner: Runner,
    text: str,
    namespace: Namespace,
    conf: Mapping[str, str],
    folder: Path,
    on_first_rows: Callable[[Result], None] = lambda _: None,
) -> Result | None:
    """That of the last statement that has columns. It lasts as long as the folder.

    A large result's first rows are given early. All that is then left to do is to fetch the rest.
    """
    saved: list[Rows] = []
    first_file = first_rows_file(folder / UNFINISHED)

    def note(event: Event) -> None:
        runner.on_event(event)
        if isinstance(event, Rows) and event.columns:
            saved.append(event)
            if event.is_cut and first_file.exists():
                on_first_rows(saved_result(first_file, is_cut=True))

    replace(runner, on_event=note, rows_file=folder / UNFINISHED).sql(text, namespace, conf)
    return _finished(folder, saved[-1]) if saved else None


def preview_result(runner: Runner, pipeline: Pipeline, name: str, folder: Path) -> Result:
    previewed = replace(runner, rows_file=folder / UNFINISHED).preview(pipeline, name)
    return _finished(folder, previewed.sample)


def select_rows(lab: Lab, result: Result, view: GridView) -> SelectedRows:
    return select(result, view, partial(_ask_spark, lab))


def _finished(folder: Path, rows: Rows) -> Result:
    return saved_result((folder / UNFINISHED).rename(folder / _FINISHED), is_cut=rows.is_cut)


def _ask_spark(
    lab: Lab, expression: str, values: pyarrow.ChunkedArray, collation: str
) -> pyarrow.ChunkedArray:
    """Spark is given each different text once."""
    texts, folder = values.unique(), new_folder(lab)
    try:
        numbered = pyarrow.table({"n": pyarrow.arange(0, len(texts)), "text": texts})
        pyarrow.parquet.write_table(numbered, folder / "texts.parquet")
        collated = f"SELECT n, text COLLATE {backticked(collation)} AS value"
        rows = f"{collated} FROM parquet.`{_MOUNT}/texts.parquet`"
        query = f"SELECT {expression} FROM ({rows}) ORDER BY n"
        runner = Runner(lab, {_MOUNT: folder}, time_limit=_PATIENCE_SECONDS)
        answer = query_result(runner, query, Namespace(), {}, folder)
        assert answer is not None
        answers = pyarrow.concat_tables(answer.read([0])).column(0)
        return answers.take(pyarrow.compute.index_in(values, texts))
    finally:
        shutil.rmtree(folder)
