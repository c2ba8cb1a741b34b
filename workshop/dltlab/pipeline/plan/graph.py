"""What is known of a pipeline's datasets, as a value: to learn more is to get a new graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from types import MappingProxyType
from typing import Any

from pyspark.sql.types import StructType

from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Kind
from dltlab.errors import SourceError
from dltlab.events import DatasetInfo, FlowInfo, GraphResolved
from dltlab.pipeline.declare.registry import Registry
from dltlab.pipeline.plan.expectations import describe


@dataclass(frozen=True)
class Node:
    # None while it is left to a query that has not been analysed.
    kind: Kind | None
    schema: StructType | None = None
    inputs: tuple[TableName, ...] = ()
    outside_inputs: tuple[str, ...] = ()
    is_streamed: bool = False
    # Flows share the session's settings, so one that changes them must run alone.
    changes_settings: bool = False


@dataclass(frozen=True)
class Graph:
    registry: Registry
    nodes: Mapping[TableName, Node]

    @staticmethod
    def of(registry: Registry) -> "Graph":
        nodes = {name: Node(dataset.kind) for name, dataset in registry.datasets.items()}
        return Graph(registry, MappingProxyType(nodes))

    def __getitem__(self, name: TableName) -> Node:
        return self.nodes[name]

    def knowing(self, name: TableName, **facts: Any) -> "Graph":
        nodes = {**self.nodes, name: replace(self[name], **facts)}
        return Graph(self.registry, MappingProxyType(nodes))

    def upstream_tables(self, name: TableName) -> set[TableName]:
        """The tables that a dataset reads, directly or through views."""
        return self._read_by(name) - self.views_under(name)

    def views_under(self, name: TableName) -> set[TableName]:
        return {other for other in self._read_by(name) if self[other].kind == Kind.VIEW}

    def depends_on(self, name: TableName, other: TableName) -> bool:
        return other in self._read_by(name, through_tables=True)

    def ordered(self) -> list[TableName]:
        try:
            inputs = {name: node.inputs for name, node in self.nodes.items()}
            return list(TopologicalSorter(inputs).static_order())
        except CycleError:
            return list(self.nodes)

    def cycle_error(self, start: TableName) -> SourceError:
        paths, seen = [[start]], set()
        while (path := paths.pop(0))[-1] != start or len(path) == 1:
            unseen = [name for name in self[path[-1]].inputs if name not in seen]
            seen.update(unseen)
            paths += [[*path, name] for name in unseen]
        chain = " reads ".join(f"`{self.registry.short(name)}`" for name in path)
        return SourceError(
            "CYCLE",
            f"The datasets form a cycle: {chain}.",
            "No dataset can depend on itself. Point one of these reads at an earlier table.",
        ).about(start.name)

    def event(self) -> GraphResolved:
        return GraphResolved(datasets=tuple(map(self._info, self.ordered())))

    def _read_by(self, name: TableName, *, through_tables: bool = False) -> set[TableName]:
        found, unread = set(), list(self[name].inputs)
        while unread:
            other = unread.pop()
            if other not in found and (through_tables or self[other].kind == Kind.VIEW):
                unread += self[other].inputs
            found.add(other)
        return found

    def _info(self, name: TableName) -> DatasetInfo:
        dataset, node = self.registry.datasets[name], self[name]
        return DatasetInfo(
            name=name,
            kind=node.kind or Kind.MATERIALIZED_VIEW,
            private=dataset.private,
            comment=dataset.comment,
            at=dataset.span.location,
            inputs=node.inputs,
            outside_inputs=node.outside_inputs,
            columns=tuple((f.name, f.dataType.simpleString()) for f in node.schema or ()) or None,
            rules=tuple(map(describe, dataset.expectations)),
            flows=tuple(
                FlowInfo(name=flow.name, once=flow.once, captures_changes=bool(flow.capture))
                for flow in self.registry.flows_into(name)
            ),
            quality={k.lower(): v for k, v in dataset.properties.items()}.get("quality"),
        )
