"""Finds what a SQL statement reads and writes, and where in its text.

This walks tokens and builds no tree. sqlglot's parser rejects valid pipeline SQL (`WATERMARK`,
`WITH (SKIPCHANGECOMMITS)`), and only the places after FROM and JOIN matter here.
"""

from dataclasses import dataclass, field

from dltlab.catalog.sql_tokens import Cursor, SqlSyntaxError

DEEPEST_NESTING = 100

_ENDS_FROM = {
    *("WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "WINDOW", "QUALIFY", "UNION", "EXCEPT"),
    *("INTERSECT", "MINUS", "CLUSTER", "DISTRIBUTE", "SORT", "SET", "OFFSET", "INSERT", "|>"),
}
_NOT_AN_ALIAS = _ENDS_FROM | {
    *("ON", "USING", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "SEMI"),
    *("ANTI", "LATERAL", "PIVOT", "UNPIVOT", "WHEN", "SELECT"),
}
_STARTS_QUERY = {"SELECT", "WITH", "FROM", "VALUES", "TABLE"}
_TIME_UNITS = ("SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR")
_FUNCTIONS_WITH_FROM = {"EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "OVERLAY"}


@dataclass
class Star:
    """A `*` in a select list. `exceptions` is where its EXCEPT list begins, if it has one."""

    qualifier: str | None
    end: int
    exceptions: int | None


@dataclass
class Select:
    stars: list[Star] = field(default_factory=list)
    names_metadata: bool = False


@dataclass
class Reference:
    """A table, or with `arguments` a table function, at `start:end` of the text."""

    parts: tuple[str, ...]
    start: int
    end: int
    arguments: Cursor | None = None
    is_streaming: bool = False
    is_target: bool = False
    options: dict[str, str] = field(default_factory=dict)
    alias: str | None = None
    # Where an alias can be added, if the grammar allows one and the text has none.
    alias_offset: int | None = None
    select: Select = field(default_factory=Select)


@dataclass
class _Level:
    """One pair of brackets."""

    opener: str = ""
    ctes: frozenset[str] = frozenset()
    select: Select = field(default_factory=Select)
    in_from: bool = False
    in_with: bool = False
    is_recursive: bool = False
    cte_being_defined: str | None = None


def find_references(sql: Cursor) -> list[Reference]:
    return _Scanner(sql).scan()


def is_query(sql: Cursor) -> bool:
    """Whether the statement only returns rows."""
    rest = Cursor(sql.text, sql.tokens)
    rest.until("INSERT INTO", "INSERT OVERWRITE", "MERGE INTO", "DELETE FROM")
    return sql.tokens[0].word in _STARTS_QUERY | {"("} and rest.at_end


class _Scanner:
    def __init__(self, sql: Cursor) -> None:
        self.sql = sql
        self.levels = [_Level()]
        self.found: list[Reference] = []

    @property
    def level(self) -> _Level:
        return self.levels[-1]

    def scan(self) -> list[Reference]:
        self._statement_target()
        while not self.sql.at_end:
            if not self.sql.skip_nested_type():
                self._step()
        return self.found

    def _statement_target(self) -> None:
        sql = self.sql
        if sql.accept("UPDATE", "DELETE FROM"):
            self._table(is_target=True)
        elif sql.accept("CREATE TABLE", "CREATE OR REPLACE TABLE", "REPLACE TABLE"):
            sql.accept("IF NOT EXISTS")
            self._table(is_target=True, takes_alias=False)
        elif sql.accept("ALTER TABLE", "TRUNCATE TABLE", "RESTORE TABLE", "RESTORE"):
            self._table(is_target=True, takes_alias=False)
        elif sql.accept("OPTIMIZE", "VACUUM"):
            # Anyone may tidy a pipeline's table, but a path may lie in a read-only mount.
            self._table(is_target=bool(sql.sees("DELTA .")), takes_alias=False)
        elif sql.accept("SHOW TBLPROPERTIES", "SHOW COLUMNS IN"):
            self._table(takes_alias=False)
        elif sql.accept("DESCRIBE", "DESC"):
            sql.accept("TABLE", "HISTORY", "DETAIL")
            sql.accept("EXTENDED", "FORMATTED")
            if not sql.sees("QUERY", "FUNCTION", *_STARTS_QUERY):
                self._table(takes_alias=False)

    def _step(self) -> None:
        sql, level = self.sql, self.level
        before = sql.peek(-1).word
        token = sql.next()
        word = "" if before in (".", ":") and token.is_name else token.word
        if token.value.lower() == "_metadata" and token.is_name:
            level.select.names_metadata = True
        elif word in ("(", "["):
            self._open(before)
        elif word in (")", "]"):
            self._close()
        elif word == "WITH" and sql.peek(1).word in ("AS", "(") and sql.peek().is_name:
            self._cte()
        elif word == "WITH" and sql.accept("RECURSIVE"):
            level.is_recursive = True
            self._cte()
        elif word == "," and level.in_with:
            self._cte()
        elif word == "SELECT":
            level.in_from = level.in_with = False
            level.select = Select()
        elif word == "*" and before in ("SELECT", "DISTINCT", "ALL", ",", ".", "("):
            self._star(before)
        elif word == "FROM" and self._begins_from_clause(before):
            level.in_from, level.in_with = True, False
            self._relation()
        elif (
            (word == "JOIN" and before != "AS")
            or (word == "," and level.in_from)
            or (word == "USING" and self._is_merge_source())
        ):
            self._relation()
        elif word == "TABLE" and before in ("", "(", "AS", "ALL", "UNION") and sql.peek().is_name:
            if sql.position == 1 or before:
                self._table(takes_alias=False)
        elif word == "INSERT" and sql.accept("INTO", "OVERWRITE") and not sql.sees("DIRECTORY"):
            level.in_from = level.in_with = False
            sql.accept("TABLE")
            self._table(is_target=True, takes_alias=False)
        elif word == "MERGE" and sql.accept("INTO", "WITH SCHEMA EVOLUTION INTO"):
            level.in_with = False
            self._table(is_target=True)
        elif word in _ENDS_FROM or (word == "LATERAL" and sql.sees("VIEW")):
            level.in_from = False

    def _open(self, opener: str) -> None:
        if len(self.levels) > DEEPEST_NESTING:
            message = f"Brackets nest more than {DEEPEST_NESTING} deep here."
            raise SqlSyntaxError(message, self.sql.peek(-1).start, "Split the query into views.")
        self.levels.append(_Level(opener, self.level.ctes, self.level.select))

    def _close(self) -> None:
        if len(self.levels) == 1:
            return  # Spark words the complaint
        closed = self.levels.pop()
        # Only now: inside its own definition, a CTE's name still means the dataset.
        if closed.opener == "AS" and self.level.cte_being_defined:
            self.level.ctes |= {self.level.cte_being_defined}
            self.level.cte_being_defined = None

    def _cte(self) -> None:
        level = self.level
        level.in_with = True
        level.cte_being_defined = self.sql.next().value.lower()
        if level.is_recursive:
            level.ctes |= {level.cte_being_defined}

    def _star(self, before: str) -> None:
        sql = self.sql
        if self.level.opener == "COUNT":
            return
        qualifier = sql.peek(-3).value.lower() if before == "." else None
        exceptions = sql.peek(1).end if sql.sees("EXCEPT (") else None
        self.level.select.stars.append(Star(qualifier, sql.peek(-1).end, exceptions))

    def _begins_from_clause(self, before: str) -> bool:
        is_comparison = before == "DISTINCT" and self.sql.peek(-3).word in ("IS", "NOT")
        is_name = before == "AS" and self.sql.peek().word in (",", "FROM")
        return not (is_comparison or is_name or self.level.opener in _FUNCTIONS_WITH_FROM)

    def _is_merge_source(self) -> bool:
        has_only_target = len(self.found) == 1 and self.found[0].is_target
        is_merge = any(token.word == "MERGE" for token in self.sql.tokens[: self.sql.position])
        return len(self.levels) == 1 and has_only_target and is_merge

    def _relation(self) -> None:
        sql = self.sql
        sql.accept("LATERAL")
        while sql.accept("("):
            self._open("FROM")
            if sql.peek().word in _STARTS_QUERY:
                return
            self.level.in_from = True
        if sql.accept("VALUES"):
            sql.until("AS", ")", "JOIN", *_ENDS_FROM)
        elif sql.peek().is_name:
            self._table()

    def _table(self, *, is_target: bool = False, takes_alias: bool = True) -> None:
        sql = self.sql
        start = sql.peek().start
        after = sql.peek(1)
        is_streaming = bool(sql.sees("STREAM")) and (
            after.word == "(" or (after.is_name and after.word not in _NOT_AN_ALIAS | {"AS"})
        )
        source = sql
        if is_streaming:
            sql.next()
            if sql.sees("("):
                source = sql.parenthesised()
                if source.peek().word in _STARTS_QUERY:
                    hint = "Put STREAM around the table that the subquery reads."
                    raise SqlSyntaxError("STREAM takes a table, not a query.", start, hint)
        reference = Reference(source.name(), start, 0, select=self.level.select)
        if source.sees("(") and takes_alias and not is_target:
            reference.arguments = source.parenthesised()
        if source is not sql:
            source.expect_end()
        if is_streaming and sql.accept("WITH"):
            reference.options = sql.parenthesised().options()
        reference.end = sql.peek(-1).end
        reference.is_streaming, reference.is_target = is_streaming, is_target
        if takes_alias:
            self._alias(reference)
        is_cte = len(reference.parts) == 1 and reference.parts[0].lower() in self.level.ctes
        if is_target or reference.arguments or not is_cte:
            self.found.append(reference)

    def _alias(self, reference: Reference) -> None:
        """Steps over the clauses that come between a table and its alias."""
        sql = self.sql
        while True:
            sql.accept("FOR")
            if sql.accept("VERSION AS OF", "TIMESTAMP AS OF"):
                sql.next()
                if sql.sees("("):
                    sql.parenthesised()
            elif sql.accept("TABLESAMPLE", "REPEATABLE") or (sql.sees("WITH (") and sql.next()):
                sql.parenthesised()
            elif sql.accept("WATERMARK"):
                sql.until("DELAY OF")
                sql.expect("DELAY OF INTERVAL")
                while sql.peek().kind in ("number", "string"):
                    sql.next()
                    if sql.peek().word.rstrip("S").endswith(_TIME_UNITS):
                        sql.next()
            else:
                break
        following = sql.peek(1) if sql.sees("AS") else sql.peek()
        if following.is_name and (sql.sees("AS") or following.word not in _NOT_AN_ALIAS):
            reference.alias = following.value
        else:
            reference.alias_offset = sql.peek(-1).end
