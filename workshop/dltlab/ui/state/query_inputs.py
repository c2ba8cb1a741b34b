"""What the text of a query reads, and whether it also changes anything."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from dltlab.catalog.names import backticked, meant_by
from dltlab.catalog.short_names import names_read
from dltlab.catalog.tables import Catalog
from dltlab.errors import SourceError
from dltlab.events.history import History
from dltlab.lab.stamps import Listing
from dltlab.sql.cursor import Cursor, split_statements
from dltlab.sql.references import is_query

_QUESTIONS = ("SHOW", "DESCRIBE", "DESC", "EXPLAIN", "LIST")
_OF_THE_SESSION = (
    *("SET", "RESET", "USE", "DECLARE"),
    *(f"CREATE {how}{word}" for how in ("", "OR REPLACE ") for word in ("TEMP", "TEMPORARY")),
)
# With one of these, the text does not say which tables are read.
_ANY_TABLE = {"IDENTIFIER", "INFORMATION_SCHEMA"}
_LISTINGS = {
    **dict.fromkeys(("SHOW TABLES", "SHOW VIEWS", "SHOW TABLE"), Listing.TABLES),
    **dict.fromkeys(
        ("SHOW CATALOGS", "SHOW SCHEMAS", "SHOW DATABASES", "SHOW VOLUMES"), Listing.SCHEMAS
    ),
}


@dataclass
class QueryInputs:
    # Tables' full names, and paths.
    names: set[str] = field(default_factory=set)
    listings: set[Listing] = field(default_factory=set)


class Script:
    """Text that cannot be split into statements counts as none."""

    def __init__(self, text: str) -> None:
        self._statements: list[Cursor] = []
        with suppress(SourceError):
            self._statements = split_statements(text)

    @property
    def reads(self) -> bool:
        return any(map(_reads, self._statements))

    @property
    def shows_own_writes(self) -> bool:
        """Whether it writes, and reads nothing before its last write that it then shows."""
        writes = any(map(_writes, self._statements))
        return writes and (_reads(self._statements[-1]) or not self.reads)

    def without_writes(self) -> str:
        kept = (each for each in self._statements if not _writes(each))
        return ";\n".join(Cursor(each.text, each.tokens).rest() for each in kept)

    def inputs(self, catalog: Catalog) -> QueryInputs:
        tables = {table.name: table for table in catalog.tables()}
        found = QueryInputs()
        unread = [each for each in self._statements if not _writes(each)]
        while unread:
            statement = unread.pop()
            words = {token.word for token in statement.tokens}
            typed = [".".join(map(backticked, parts)) for parts in names_read(statement)]
            named = {name for each in typed for name in meant_by(each, tables)}
            if words & _ANY_TABLE:
                named = set(tables)
                found.listings |= {Listing.TABLES, Listing.SCHEMAS}
            unknown = [each for each in typed if not meant_by(each, tables)]
            if "EVENT_LOG" in words or any(_is_event_log(catalog, each) for each in unknown):
                found.listings.add(Listing.UPDATES)
            if question := statement.sees(*_LISTINGS):
                found.listings.add(_LISTINGS[question])
            for name in named:
                if str(name) not in found.names and (view := tables[name].query):
                    unread += Script(view.text)._statements
                found.names.add(str(name))
            found.names |= {token.value for token in statement.tokens if _is_path(token.value)}
        return found


@lru_cache(maxsize=2)
def script_of(text: str) -> Script:
    """For what asks at each look."""
    return Script(text)


def _is_event_log(catalog: Catalog, typed: str) -> bool:
    """One that a pipeline publishes has no entry in the catalog."""
    published = (start.event_log for _, start in History(catalog.lab).starts())
    return bool(meant_by(typed, filter(None, published)))


def _is_path(text: str) -> bool:
    return len(text) > 1 and (text.startswith("/") or ":/" in text)


def _reads(statement: Cursor) -> bool:
    with suppress(SourceError):
        return bool(statement.sees(*_QUESTIONS)) or is_query(statement)
    return False


def _writes(statement: Cursor) -> bool:
    return not (_reads(statement) or statement.sees(*_OF_THE_SESSION))
