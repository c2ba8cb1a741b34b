"""The Spark session that source is given, and what its rewrites share. `requests` opens one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from dltlab.catalog.names import Namespace, TableName
from dltlab.catalog.paths import Paths
from dltlab.catalog.tables import Catalog, Table
from dltlab.engine.control import Session
from dltlab.events import Event, Notice, Waiting
from dltlab.pipeline.seam.connection import connect
from dltlab.pipeline.seam.manual_edits import ManualEdits
from dltlab.pipeline.seam.names_in_force import NamesInForce
from dltlab.pipeline.seam.readers.brokers import Brokers
from dltlab.pipeline.seam.readers.mounts import Mounts
from dltlab.pipeline.seam.reads import Inline, Scope, TableRead

OUTSIDE_SOURCE = Scope()
_is_direct = ContextVar("is_direct", default=False)


class Seam:
    def __init__(
        self,
        session: Session,
        paths: Paths,
        emit: Callable[[Event], None],
        rewrite: Callable[["Seam", object], None],
    ) -> None:
        def intercept(request: object) -> None:
            if not _is_direct.get() and self.scope is not OUTSIDE_SOURCE:
                rewrite(self, request)

        self.spark = connect(session, intercept)
        self.catalog, self.paths = Catalog(paths.lab), paths
        self.is_remote, self._emit = session.is_remote, emit
        self.start_afresh(Namespace())

    def start_afresh(self, namespace: Namespace) -> None:
        """Forgets all that source has done. The session's settings are the caller's to restore."""

        self.mounts = Mounts(self.paths, self.configure, self.notify)
        self.brokers = Brokers(self.paths.lab, self.setting, self.report_wait)
        self.edits = ManualEdits(self.catalog, self.report_wait)
        self.names = NamesInForce(self.catalog, namespace)
        self.scope = OUTSIDE_SOURCE
        # What the pipeline's configuration and its source have set, in the session as a whole.
        self.settings: dict[str, str] = {}
        # Then any plan may call code that we cannot see into.
        self.has_registered_code = False
        self.custom_formats: set[str] = set()
        # External tables that have been entered, and that the statement at hand is to create.
        self.linked_tables: dict[TableName, Table] = {}
        # A test's rows, which take the place of any table or dataset of that name.
        self.find_mock: Callable[[TableRead], Inline | None] = lambda _: None
        self._notices = set[object]()

    @contextmanager
    def entering(self, scope: Scope, namespace: Namespace) -> Iterator[None]:
        """Runs source in a scope. One thread at a time may do so."""
        outer, self.scope = self.scope, scope
        try:
            with self.names.using(namespace), self.direct(False):
                yield
        finally:
            self.scope = outer

    @contextmanager
    def direct(self, is_direct: bool = True) -> Iterator[None]:
        """Lets this thread's own plans, which are bound already, pass untouched."""
        token = _is_direct.set(is_direct)
        try:
            yield
        finally:
            _is_direct.reset(token)

    @contextmanager
    def applying(self, settings: Mapping[str, str]) -> Iterator[None]:
        before = {key: self.setting(key) for key in settings}
        try:
            if settings:
                self.configure(settings)
            yield
        finally:
            with self.direct():
                for key, value in before.items():
                    self.spark.conf.unset(key) if value is None else self.spark.conf.set(key, value)

    def configure(self, settings: Mapping[str, str]) -> None:
        with self.direct():
            self.spark.conf._set_all(dict(settings), silent=False)

    def setting(self, key: str) -> str | None:
        with self.direct():
            return self.spark.conf.get(key, None)

    def report_wait(self, step: str) -> None:
        self._emit(Waiting(message=step))

    def notify(self, notice: Notice) -> None:
        """Each notice once, though source runs several times."""
        if (notice.message, notice.at) not in self._notices:
            self._notices.add((notice.message, notice.at))
            self._emit(notice)
