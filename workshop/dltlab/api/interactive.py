"""A notebook session: code runs at once, and a dataset is previewed whenever it is read."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from dltlab.api.surroundings import furnish, refuse_pipeline_modules
from dltlab.catalog.names import Namespace, TableName
from dltlab.events import Event, Output
from dltlab.pipeline.declare.loading import ship_own_modules
from dltlab.pipeline.declare.registry import Registry
from dltlab.pipeline.declare.scopes import PlainScope
from dltlab.pipeline.frames.plan_nodes import relation_of
from dltlab.pipeline.frames.rows import rows_of
from dltlab.pipeline.preview import Preview
from dltlab.pipeline.seam.reads import Inline, Source, TableRead
from dltlab.project.settings import Pipeline

ROWS_DISPLAYED = 1000
ROWS_PREVIEWED = 10


@dataclass(kw_only=True)
class NotebookSession(PlainScope):
    """Use it as the seam's scope, while its registry is collecting."""

    emit: Callable[[Event], None]
    namespace: Namespace
    configuration: Mapping[str, str]

    def __post_init__(self) -> None:
        pipeline = Pipeline(id="", name="notebook", sources=(), namespace=self.namespace)
        self.registry = Registry(
            pipeline, lambda: self.seam.names.namespace, self.emit, show=self._show
        )
        self.variables: dict[str, Any] = furnish(self.seam, self.configuration, self.display)
        refuse_pipeline_modules()

    def display(self, value: object, *_: object, **__: object) -> None:
        if type(value).__module__.startswith("pandas") or (
            isinstance(value, list) and value and hasattr(value[0], "_fields")
        ):
            value = self.seam.spark.createDataFrame(value)
        if isinstance(value, DataFrame):
            with self._streams_read_whole():
                self.emit(rows_of(value, ROWS_DISPLAYED))
        else:
            self.emit(Output(text=str(value)))

    def dataset_names(self) -> list[str]:
        return self.registry.names()

    def read_dataset(self, read: TableRead) -> Source | None:
        dataset = self.registry.find(read)
        return Inline(relation_of(self._preview().of(dataset.name).rows)) if dataset else None

    def _show(self, name: TableName) -> None:
        self.emit(self._preview().report(name, partial(rows_of, most=ROWS_PREVIEWED)))

    def _preview(self) -> Preview:
        """A new one each time: a cell may have changed a definition, or a file."""
        ship_own_modules()
        return Preview(self.seam, self.registry)

    @contextmanager
    def _streams_read_whole(self) -> Iterator[None]:
        self.may_stream = False
        try:
            yield
        finally:
            self.may_stream = True
