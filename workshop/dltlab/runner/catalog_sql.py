"""Runs a script of SQL without Spark, if it concerns only the catalog."""

from collections.abc import Sequence
from pathlib import Path

from dltlab.catalog.answers.answer import Answer
from dltlab.catalog.answers.directory import Directory
from dltlab.catalog.answers.questions import Questions
from dltlab.catalog.names import Namespace
from dltlab.catalog.paths import Paths
from dltlab.catalog.statements import CatalogStatements
from dltlab.catalog.tables import Catalog
from dltlab.events import Rows
from dltlab.events.history import History
from dltlab.sql.cursor import Cursor


class CatalogSql:
    def __init__(self, paths: Paths, namespace: Namespace) -> None:
        self._directory = Directory(paths, is_unlisted=self._is_event_log)
        self._changes = CatalogStatements(Catalog(paths.lab), namespace)

    def handles(self, statements: Sequence[Cursor]) -> bool:
        trial = CatalogStatements(self._changes.catalog, self._changes.namespace)
        for sql in statements:
            if _has_parameters(sql):
                return False
            if not (trial.handles(sql) or Questions(self._directory, trial.namespace).handles(sql)):
                return False
            if sql.sees("USE"):
                trial.run(Cursor(sql.text, sql.tokens))
        return True

    def run(self, sql: Cursor) -> Answer:
        if self._changes.handles(sql):
            return self._changes.run(sql)
        return Questions(self._directory, self._changes.namespace).run(sql)

    def _is_event_log(self, parts: tuple[str, ...], namespace: Namespace) -> bool:
        name, catalog = namespace.qualify(parts), self._changes.catalog
        return not catalog.get(name) and bool(History(catalog.lab).publisher_of(name))


def rows_of_answer(answer: Answer, most: int | None, file: Path | None = None) -> Rows:
    """With a `file`, the rows are saved there, as a worker would save them."""
    if file and answer.columns:
        from dltlab.rows.results.sources import save_answer  # pyarrow is slow to import

        save_answer(answer, file)
        return Rows.of(list(answer.columns), [])
    shown = answer.rows[:most]
    return Rows.of(list(answer.columns), shown, is_cut=len(shown) < len(answer.rows))


def _has_parameters(sql: Cursor) -> bool:
    """The worker fills those in."""
    ahead = Cursor(sql.text, sql.tokens)
    ahead.until("IDENTIFIER (")
    return not ahead.at_end or "${" in Cursor(sql.text, sql.tokens).rest()
