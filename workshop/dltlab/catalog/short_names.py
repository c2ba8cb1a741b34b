"""Spells out the short names in typed SQL that would otherwise find no table.

Only what is read is guessed: a statement never changes a table that it does not name.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from dltlab.catalog.answers.table_questions import table_question
from dltlab.catalog.names import (
    Namespace,
    TableName,
    backticked,
    meant_by,
    split_name,
    sql_name,
    sql_string,
)
from dltlab.catalog.tables import Catalog
from dltlab.errors import SourceError
from dltlab.sql.cursor import Cursor, split_statements
from dltlab.sql.references import find_references, is_query
from dltlab.sql.tokens import Edit, splice

_HOLD_QUERIES = (
    *("CREATE", "REPLACE", "INSERT", "MERGE", "UPDATE", "DELETE", "WITH", "FROM", "EXPLAIN"),
    *("DESCRIBE QUERY", "DESC QUERY", "DESCRIBE SELECT", "DESC SELECT"),
)


@dataclass(frozen=True)
class _Mention:
    parts: tuple[str, ...]
    start: int
    end: int
    is_quoted: bool = False


def with_full_names(
    text: str, catalog: Catalog, preferred: Callable[[], Namespace | None]
) -> tuple[str, list[TableName]]:
    """The new text, and the tables that were taken. Mistakes are left for whoever runs it."""
    edits: list[Edit] = []
    taken: dict[TableName, None] = {}
    with suppress(SourceError):
        known = [table.name for table in catalog.tables() if not table.private]
        # A name that the script gives or takes away is its own from then on.
        own: set[str] = set()
        for statement in split_statements(text):
            if statement.sees("USE", "SET CATALOG"):
                break
            for mention in _reads(statement):
                if len(mention.parts) > 2 or mention.parts[-1].lower() in own:
                    continue
                if name := _guess(mention.parts, catalog, known, preferred):
                    full = sql_string(sql_name(name)) if mention.is_quoted else sql_name(name)
                    edits.append(Edit(mention.start, mention.end, full))
                    taken[name] = None
            own |= _defined_by(statement)
    return splice(text, edits), list(taken)


def names_read(statement: Cursor) -> list[tuple[str, ...]]:
    """The parts of each name, as typed, of what the statement reads."""
    return [mention.parts for mention in _reads(statement)]


def _guess(
    parts: tuple[str, ...],
    catalog: Catalog,
    known: list[TableName],
    preferred: Callable[[], Namespace | None],
) -> TableName | None:
    try:
        if catalog.get(Namespace().qualify(parts)):
            return None
    except SourceError:
        return None  # a path
    typed = ".".join(map(backticked, parts))
    matches = meant_by(typed, known)
    matches = meant_by(typed, matches, preferred()) if len(matches) > 1 else matches
    return matches[0] if len(matches) == 1 else None


def _reads(statement: Cursor) -> list[_Mention]:
    found: dict[int, _Mention] = {}
    with suppress(SourceError):
        for mention in _mentions(statement):
            found.setdefault(mention.start, mention)
    return list(found.values())


def _mentions(statement: Cursor) -> Iterator[_Mention]:
    text, tokens = statement.text, statement.tokens
    if question := table_question(statement):
        yield from [_Mention(question.parts, *question.span)] if question.span else []
        return
    only_reads = is_query(statement)
    if not (only_reads or statement.sees(*_HOLD_QUERIES)):
        return
    deleted = {t.start for n, t in enumerate(tokens) if statement.peek(n - 2).word == "DELETE"}
    sql = Cursor(text, tokens)
    while not sql.at_end:
        if sql.accept("( DESCRIBE HISTORY", "( DESC HISTORY", "( DESCRIBE DETAIL", "( DESC DETAIL"):
            start = sql.peek().start
            yield from [_Mention(sql.name(), start, sql.peek(-1).end)] if sql.peek().is_name else []
        elif sql.accept("TABLE_CHANGES (") and sql.peek().kind == "string":
            token = sql.next()
            yield _Mention(split_name(token.value), token.start, token.end, is_quoted=True)
        elif sql.accept("EVENT_LOG ( TABLE ("):
            start = sql.peek().start
            yield _Mention(sql.name(), start, sql.peek(-1).end)
        else:
            sql.next()
    for reference in find_references(Cursor(text, tokens)):
        # Outside a query, `TABLE name` may be what the statement makes.
        may_change = reference.start in deleted or (reference.is_query and not only_reads)
        if not (reference.is_target or may_change or reference.arguments or reference.is_cte):
            span = Cursor(text, [t for t in tokens if reference.start <= t.start < reference.end])
            if reference.is_query or reference.is_streaming:
                span.accept("TABLE", "STREAM")
                span.accept("(")
            start = span.peek().start
            yield _Mention(span.name(), start, span.peek(-1).end)


def _defined_by(statement: Cursor) -> set[str]:
    sql = Cursor(statement.text, statement.tokens)
    if not sql.accept("CREATE", "REPLACE", "DROP"):
        return set()
    sql.until("TABLE", "VIEW")
    sql.next()
    sql.accept("IF NOT EXISTS", "IF EXISTS")
    if sql.accept("IDENTIFIER ("):
        return {split_name(sql.string())[-1].lower()}
    return {sql.name()[-1].lower()} if sql.peek().is_name else set()
