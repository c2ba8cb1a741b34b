"""Judges a lesson's checks with DuckDB, which shares no code with Spark."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import duckdb
import pyarrow

from dltlab.course.course_files import Check
from dltlab.engine.home import plain_alias
from dltlab.errors import DltlabError, Problem
from dltlab.json_values import JsonValue, json_value

_ROWS_SHOWN = 4
_ROWS_LISTED = 12

Row = tuple[object, ...]


@dataclass(frozen=True)
class Verdict:
    name: str
    status: Literal["passed", "failed", "skipped"]
    # A single value, a short list of rows, or how many rows there are.
    expected: JsonValue = None
    found: JsonValue = None
    columns: tuple[str, ...] = ()
    missing: tuple[Row, ...] = ()
    unexpected: tuple[Row, ...] = ()
    mistake: str | None = None
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Facts:
    """A small table about the lab or the update, given as SQL columns and rows."""

    columns: str
    rows: Sequence[Row]


class Judge:
    def __init__(
        self,
        lab: Path,
        volume: Path,
        tables: Mapping[str, pyarrow.Table],
        facts: Mapping[str, Facts],
    ) -> None:
        self._database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._database.execute("SET TimeZone = 'UTC'; CREATE SCHEMA lab")
        for macro, folder in (("volume", volume), ("lab_file", lab)):
            self._database.execute(f"SET VARIABLE {macro} = ?", [f"{plain_alias(folder)}/"])
            self._database.execute(f"CREATE MACRO {macro}(file) AS getvariable('{macro}') || file")
        for name, table in tables.items():
            self._database.register(name, table)
        for name, fact in facts.items():
            self._database.execute(f"CREATE TABLE lab.{name} ({fact.columns})")
            if fact.rows:
                lists = [list(column) for column in zip(*fact.rows, strict=True)]
                unnested = ", ".join(["unnest(?)"] * len(lists))
                self._database.execute(f"INSERT INTO lab.{name} SELECT {unnested}", lists)

    def prepare(self, prelude: str) -> None:
        try:
            self._database.execute(prelude)
        except duckdb.Error as error:
            raise _unreadable(error) from error

    def judge(self, check: Check) -> Verdict:
        try:
            _, expected = self._rows(check.expected)
        except duckdb.Error as error:
            raise _unreadable(error) from error
        try:
            columns, found = self._rows(check.found)
        except duckdb.Error as error:
            reason = str(error).splitlines()[0].split(": ", 1)[-1]
            return Verdict(
                check.name, "failed", _summary(expected), reason, mistake=self._why(check)
            )
        if expected == found:
            return Verdict(check.name, "passed", _summary(expected), _summary(found), columns)
        return Verdict(
            check.name,
            "failed",
            _summary(expected),
            _summary(found),
            columns,
            missing=tuple(expected - found)[:_ROWS_SHOWN],
            unexpected=tuple(found - expected)[:_ROWS_SHOWN],
            mistake=self._why(check),
        )

    def close(self) -> None:
        self._database.close()

    def _rows(self, query: str) -> tuple[tuple[str, ...], Counter[Row]]:
        result = self._database.execute(query)
        columns = tuple(column[0] for column in result.description)
        return columns, Counter(tuple(map(_hashable, row)) for row in result.fetchall())

    def _why(self, check: Check) -> str:
        for clue in check.clue:
            try:
                if self._database.execute(clue.when).fetchone() == (True,):
                    return clue.say
            except duckdb.Error:
                continue  # it asks about something that this attempt does not have
        return check.advice


def _hashable(value: object) -> object:
    return str(value) if isinstance(value, list | dict) else value


def _summary(rows: Counter[Row]) -> JsonValue:
    if rows.total() > _ROWS_LISTED:
        return f"{rows.total():,} rows"
    listed = list(rows.elements())
    return json_value(listed[0][0] if len(listed) == 1 and len(listed[0]) == 1 else listed)


def _unreadable(error: duckdb.Error) -> DltlabError:
    return DltlabError(
        "CHECK_CANNOT_RUN",
        f"DuckDB could not work out the expected result: {str(error).splitlines()[0]}",
        "If you changed the files in the lesson's volume, `dltlab reset` restores them.",
    )
