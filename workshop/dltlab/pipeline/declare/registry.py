"""Collects a pipeline's definitions as its source files run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dltlab.catalog.names import Namespace, TableName, meant_by, split_name
from dltlab.catalog.tables import Kind
from dltlab.errors import DltlabError, SourceError, did_you_mean
from dltlab.events import Notice
from dltlab.pipeline.declare.definitions import Dataset, Expectation, Expression, Flow, Hook, Query
from dltlab.pipeline.diagnosis.locations import Span, function_span
from dltlab.pipeline.seam.reads import TableRead
from dltlab.project.settings import Pipeline


class Registry:
    # Not a context variable: source may declare datasets from threads of its own.
    _active: "Registry | None" = None
    # Takes what is declared while no source is loading, as when a test imports a source file.
    fallback: "Registry | None" = None

    def __init__(
        self,
        pipeline: Pipeline,
        current_namespace: Callable[[], Namespace],
        notify: Callable[[Notice], None],
        show: Callable[[TableName], None] | None = None,
    ) -> None:
        """A notebook gives `show`. There a definition can be previewed, and replaced."""
        self.pipeline, self.notify, self.show = pipeline, notify, show
        self.may_redefine = show is not None
        self.datasets: dict[TableName, Dataset] = {}
        self.flows: list[Flow] = []
        self.hooks: dict[str, Hook] = {}
        # The globals of each source file.
        self.variables: dict[Path, dict[str, object]] = {}
        # Made by a decorator, and not yet part of a dataset.
        self.loose_expectations: set[Expectation] = set()
        # Decorators that have been made and not applied, each with what then becomes of it.
        self.idle_decorators: dict[object, Callable[[], None]] = {}
        self._current_namespace = current_namespace

    @classmethod
    def active(cls) -> "Registry":
        registry = cls._active or cls.fallback
        if registry is None:
            raise SourceError(
                "DEFINITION_INSIDE_QUERY",
                "Datasets and flows are declared while the source files load, and no later.",
                "Move this declaration out of the query function.",
            )
        return registry

    @classmethod
    def is_loading(cls) -> bool:
        return cls._active is not None and cls._active.show is None

    @classmethod
    def is_in_notebook(cls) -> bool:
        return cls._active is not None and cls._active.show is not None

    @contextmanager
    def collecting(self) -> Iterator[None]:
        Registry._active = self
        try:
            yield
        finally:
            Registry._active = None

    def conclude_decorators(self) -> None:
        for conclude in list(self.idle_decorators.values()):
            conclude()

    def qualify(self, name: str, kind: Kind | None = None) -> TableName:
        parts = split_name(name)
        if kind in (Kind.VIEW, Kind.SINK) or self.pipeline.is_legacy:
            full_name = self.pipeline.namespace.qualify(parts)
            if len(parts) > 1 and parts[0].lower() != "live":
                cause, other_way = f"A {kind} belongs to no schema", ""
                if kind not in (Kind.VIEW, Kind.SINK):
                    cause = "With `target` in the settings, every table is in that schema"
                    other_way = ", or change `target` to `schema` in the settings"
                raise SourceError(
                    "MULTIPART_NAME_NOT_SUPPORTED",
                    f"{cause}, so its name cannot be `{name}`.",
                    f"Name it `{parts[-1]}`{other_way}.",
                )
            return full_name
        return self._current_namespace().qualify(parts)

    def add_dataset(
        self, dataset: Dataset, query: Query | None = None, replace_where: Expression | None = None
    ) -> None:
        if self.may_redefine:
            self.flows = [flow for flow in self.flows if flow.target != dataset.name]
        elif first := self.datasets.get(dataset.name):
            hint = "Rename or remove one of them."
            if first.span == dataset.span:
                hint = (
                    "In a loop, give each dataset a `name=` of its own. A file that is both "
                    "listed and imported runs twice, so do only one of the two."
                )
            raise SourceError(
                "DUPLICATE_DATASET",
                f"Cannot redefine the dataset `{self.short(dataset.name)}`: "
                f"{_where(first.span)} defines it already.",
                hint,
                dataset.span.location,
            )
        self.datasets[dataset.name] = replace(dataset, expectations=(), namespace=self.namespace)
        self.add_expectations(dataset.name, dataset.expectations)
        if query:
            span = function_span(query) or dataset.span
            flow = Flow(dataset.name.name, dataset.name, query, span, self.namespace)
            self.add_flow(replace(flow, replace_where=replace_where))

    def add_expectations(self, name: TableName, added: tuple[Expectation, ...]) -> None:
        dataset = self.datasets[name]
        expectations = (*added, *dataset.expectations)
        by_name: dict[str, Expectation] = {}
        for expectation in expectations:
            if expectation.name in by_name:
                raise SourceError(
                    "DUPLICATE_EXPECTATION",
                    f"`{self.short(name)}` has two expectations named `{expectation.name}`.",
                    "Give each its own name.",
                    expectation.span.location,
                )
            by_name[expectation.name] = expectation
        self.datasets[name] = replace(dataset, expectations=expectations)
        self.loose_expectations -= set(added)

    def add_flow(self, flow: Flow) -> None:
        if flow.capture and (contradiction := flow.capture.contradiction()):
            raise SourceError("INVALID_ARGUMENT", contradiction, at=flow.span.location)
        if self.may_redefine:
            self.flows = [other for other in self.flows if other.name != flow.name]
        for other in self.flows:
            # A flow is named in its target's schema, as a table's own flow is.
            if other.name == flow.name and other.target.namespace == flow.target.namespace:
                raise SourceError(
                    "DUPLICATE_FLOW",
                    f"There are two flows named `{flow.name}`; {_where(other.span)} has the other.",
                    "Give each its own `name=`. A flow's checkpoint is kept under its name.",
                    flow.span.location,
                )
        self.flows.append(flow)

    @property
    def namespace(self) -> Namespace:
        return self._current_namespace()

    def find(self, read: TableRead) -> Dataset | None:
        """The dataset that a name in a query means. A view hides a table."""
        parts, namespace = read.parts, read.namespace
        # LIVE is passed over, unless it is the catalog's real name.
        has_live = len(parts) > 2 and parts[0].lower() == "live" and not self.pipeline.is_legacy
        if has_live and (dataset := self.find(replace(read, parts=parts[1:]))):
            return dataset
        is_short = len(parts) == 1 or (len(parts) == 2 and parts[0].lower() == "live")
        if self.pipeline.is_legacy:
            if not is_short or (len(parts) == 1 and not read.is_live):
                return None
            namespace = self.pipeline.namespace
        view = self.datasets.get(self.pipeline.namespace.qualify(parts))
        if view and view.is_view and is_short and not view.published:
            return view
        dataset = self.datasets.get(namespace.qualify(parts))
        is_hidden = dataset and dataset.kind in (Kind.VIEW, Kind.SINK) and not dataset.published
        return None if is_hidden else dataset

    def named(self, text: str) -> TableName:
        """The dataset whose name ends in what a person typed."""
        matches = meant_by(text, self.datasets, self.pipeline.namespace)
        if len(matches) != 1:
            message = f"`{text}` does not name one dataset of this pipeline."
            raise DltlabError("DATASET_NOT_FOUND", message, did_you_mean(text, self.names()))
        return matches[0]

    def flows_into(self, name: TableName) -> list[Flow]:
        # The last part first, since to compare whole names is slow in a pipeline of thousands.
        return [f for f in self.flows if f.target.name == name.name and f.target == name]

    def short(self, name: TableName) -> str:
        return self.pipeline.namespace.shorten(name)

    def names(self) -> list[str]:
        return [self.short(name) for name in self.datasets]


def _where(span: Span) -> str:
    return f"line {span.location.line} of {Path(span.location.file).name}"
