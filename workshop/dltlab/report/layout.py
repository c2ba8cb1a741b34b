"""The drawing of a pipeline's graph.

Boxes stand in columns, each after those that it reads. An arrow curves only in the gaps between
columns, and passes a column in a lane that no box shares, so it never crosses a box.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from dltlab.catalog.names import TableName
from dltlab.events.results import DatasetResult, UpdateResult
from dltlab.report.box_text import BoxText, dataset_text, outside_text, width_for
from dltlab.report.layers import Layer, layer_of
from dltlab.report.ordering import Arrangement, Link, arrange
from dltlab.report.placement import place

# A dataset, or a file or table from outside the pipeline.
Node = TableName | str

_MOST_IN_FULL = 30
_MARGIN, _TITLE, _AROUND_BAND, _LANE, _ARROWHEAD = 14, 20, 8, 10, 8
_WIDEST_GAP = 150


@dataclass(frozen=True)
class Rectangle:
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Box:
    at: Rectangle
    name: str
    text: BoxText
    # None for a file or table from outside the pipeline.
    dataset: DatasetResult | None = None
    anchor: str = ""


@dataclass(frozen=True)
class Band:
    """Every box on it is of its layer."""

    at: Rectangle
    layer: Layer


@dataclass(frozen=True)
class Arrow:
    path: str
    # Positions in the drawing's boxes.
    source: int
    target: int


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    is_compact: bool
    runs_down: bool
    bands: list[Band]
    boxes: list[Box]
    arrows: list[Arrow]
    # A query that fails is not seen to read what it would have read next.
    may_lack_arrows: bool


@dataclass(frozen=True)
class _Graph:
    """All that the geometry depends on. Nodes are numbered, those from outside first."""

    links: tuple[Link, ...]
    layers: tuple[Layer | None, ...]
    widths: tuple[int, ...]
    outside: int
    is_compact: bool


def draw(update: UpdateResult, *, aspect: float | None = None) -> Drawing:
    """From left to right, or from the top down if that is larger in a frame of this `aspect`."""
    datasets, short_names = update.datasets, update.short_names
    outside = list(dict.fromkeys(n for d in datasets.values() for n in d.info.outside_inputs))
    inside, is_compact = _inputs_first(update), len(datasets) > _MOST_IN_FULL
    infos = [datasets[name].info for name in inside]
    nodes: list[Node] = [*outside, *inside]
    numbers = {node: number for number, node in enumerate(nodes)}
    reads: list[tuple[Node, Node]] = [(n, i.name) for i in infos for n in i.outside_inputs]
    reads += [(n, i.name) for i in infos for n in i.inputs]
    links = ((numbers[a], numbers[b]) for a, b in reads if a in numbers and a != b)
    widths = [width_for(name, None, is_compact) for name in outside]
    widths += [width_for(short_names[info.name], info, is_compact) for info in infos]
    layers = (*[None] * len(outside), *map(layer_of, infos))
    graph = _Graph(tuple(dict.fromkeys(links)), layers, tuple(widths), len(outside), is_compact)
    geometry = _geometry(graph, aspect)

    boxes, anchors = [], {name: f"dataset-{number}" for number, name in enumerate(datasets)}
    for node, at in zip(nodes, geometry.boxes, strict=True):
        if isinstance(node, str):
            boxes.append(Box(at, node, outside_text(node, at.width, is_compact)))
        else:
            text = dataset_text(short_names[node], datasets[node], at.width, is_compact)
            boxes.append(Box(at, short_names[node], text, datasets[node], anchors[node]))
    size, bands, arrows = geometry.size, geometry.bands, geometry.arrows
    is_partial = update.state != "COMPLETED" and any(info.columns is None for info in infos)
    return Drawing(*size, is_compact, geometry.runs_down, bands, boxes, arrows, is_partial)


def _inputs_first(update: UpdateResult) -> list[TableName]:
    """An update lists its datasets in that order already, unless they form a cycle."""
    seen, ordered = set(), []

    def visit(name: TableName) -> None:
        if name in update.datasets and name not in seen:
            seen.add(name)
            for source in update.datasets[name].info.inputs:
                visit(source)
            ordered.append(name)

    for name in update.datasets:
        visit(name)
    return ordered


@lru_cache(maxsize=8)  # a live graph is drawn again at each event
def _geometry(graph: _Graph, aspect: float | None) -> "_Geometry":
    forwards = list(dict.fromkeys((min(link), max(link)) for link in graph.links))
    columns = arrange(forwards, graph.layers, graph.outside)
    across = _Geometry(graph, columns, runs_down=False)
    if aspect is None or graph.is_compact:
        return across
    down = _Geometry(graph, columns, runs_down=True)
    return min(across, down, key=lambda each: max(each.size[0] / aspect, each.size[1]))


class _Geometry:
    """It is worked out along the flow and across it, and then turned into x and y."""

    def __init__(self, graph: _Graph, columns: Arrangement, runs_down: bool) -> None:
        self._graph, self._columns, self.runs_down = graph, columns, runs_down
        height, self._spacing = (24, 4) if graph.is_compact else (58, 8)
        self._nodes = [[n for n in column if n < len(graph.layers)] for column in columns.order]
        widths = [max((graph.widths[n] for n in nodes), default=0) for nodes in self._nodes]
        # Of each column's boxes: the length along the flow, and the breadth across it.
        sizes = [self._turned(width + width % 2, height) for width in widths]
        self._length, self._breadth = [size[0] for size in sizes], [size[1] for size in sizes]
        # A column's neighbouring boxes of one layer, or of none.
        self._runs = [
            [list(run) for _, run in groupby(nodes, graph.layers.__getitem__)]
            for nodes in self._nodes
        ]
        self._middle, self._extent = self._across()
        self._start = list(self._along())
        self.size = self._turned(self._end(-1) + _MARGIN, self._extent)
        self.boxes = [self._box(node) for node in range(len(graph.layers))]
        self.bands = list(self._bands())
        self.arrows = [Arrow(self._path(*link), *link) for link in graph.links]

    def _across(self) -> tuple[dict[int, int], int]:
        """The middle of each box and lane, and the drawing's extent."""
        room = dict.fromkeys(self._columns.lane.values(), (_LANE // 2, _LANE // 2))
        margin = _MARGIN - self._spacing
        first = margin
        for breadth, runs in zip(self._breadth, self._runs, strict=True):
            half = breadth // 2 + self._spacing
            room |= {node: (half, half) for run in runs for node in run}
            for run in filter(lambda run: self._graph.layers[run[0]], runs):
                if len(runs) == 1:
                    first = margin + _TITLE
                else:
                    room[run[0]] = (half + _TITLE, half)
        middle = {item: first + at for item, at in place(self._columns, room).items()}
        return middle, max((middle[item] + room[item][1] for item in room), default=0) + margin

    def _along(self) -> Iterator[int]:
        """Where each column starts. A gap is wider where its arrows are steep."""
        yield (start := _MARGIN)
        for length, joins in zip(self._length, self._columns.joins, strict=False):
            climb = max((abs(self._middle[a] - self._middle[b]) for a, b in joins), default=0)
            start += length + min((30 if self.runs_down else 40) + climb // 8, _WIDEST_GAP)
            yield start

    def _end(self, column: int) -> int:
        return self._start[column] + self._length[column]

    def _box(self, node: int) -> Rectangle:
        column = self._columns.column[node]
        length, breadth = self._length[column], self._breadth[column]
        corner = self._turned(self._start[column], self._middle[node] - breadth // 2)
        return Rectangle(*corner, *self._turned(length, breadth))

    def _bands(self) -> Iterator[Band]:
        """Columns of one layer share a band. In a mixed column, each run has a small one."""
        layers = self._graph.layers

        def band(layer: Layer, first: int, last: int, top: int, bottom: int) -> Band:
            start, end = self._start[first] - _AROUND_BAND, self._end(last) + _AROUND_BAND
            at = Rectangle(*self._turned(start, top), *self._turned(end - start, bottom - top))
            return Band(at, layer)

        only = [layers[runs[0][0]] if len(runs) == 1 else None for runs in self._runs]
        for layer, group in groupby(range(len(only)), only.__getitem__):
            columns = list(group)
            if layer:
                yield band(layer, columns[0], columns[-1], 4, self._extent - 4)
                continue
            for column in columns:
                half = self._breadth[column] // 2 + self._spacing - 1
                for run in self._runs[column]:
                    if own := layers[run[0]]:
                        top, bottom = self._middle[run[0]] - half, self._middle[run[-1]] + half
                        yield band(own, column, column, top - _TITLE, bottom)

    def _path(self, source: int, target: int) -> str:
        """An arrow that closes a cycle runs against the flow."""
        earlier, later = sorted((source, target))
        first, last = self._columns.column[earlier], self._columns.column[later]
        points = [(self._end(first), self._middle[earlier])]
        if last > first + 1:
            lane = self._middle[self._columns.lane[earlier]]
            points += [(self._start[first + 1], lane), (self._end(last - 1), lane)]
        points.append((self._start[last], self._middle[later]))
        way = 1 if source < target else -1
        points = points[::way]
        # The last stretch is straight, so that the line meets the arrowhead squarely.
        along, across = points.pop()
        points += [(along - way * _ARROWHEAD, across), (along - way * 2, across)]

        def point(along: int, across: int) -> str:
            return "{},{}".format(*self._turned(along, across))

        steps = [f"M{point(*points[0])}"]
        for start, end, next_start in zip(points[::2], points[1::2], points[2::2], strict=False):
            half = (start[0] + end[0]) // 2
            steps.append(f"C{point(half, start[1])} {point(half, end[1])} {point(*end)}")
            steps.append(f"L{point(*next_start)}")
        return " ".join(steps)

    def _turned(self, along: int, across: int) -> tuple[int, int]:
        return (across, along) if self.runs_down else (along, across)
