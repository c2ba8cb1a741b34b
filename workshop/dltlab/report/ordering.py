"""Sorts a graph into columns, and orders each column so that few arrows cross.

This is Sugiyama's method. Arrows that skip columns pass them in a lane, which is one straight line
that all such arrows from one node share. So even a dense graph has no more lanes than nodes.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from random import Random

from dltlab.report.layers import Layer

# Two nodes, by number. The first has the lower number, so links form no cycle.
Link = tuple[int, int]
# Each column's nodes and lanes, in order. A lane has a number too, after those of the nodes.
Order = list[list[int]]

# A small graph is tried from several starts. This bounds the steps that all of them take.
_EFFORT, _MOST_STARTS, _SWEEPS = 6000, 16, 6


@dataclass(frozen=True)
class Arrangement:
    order: Order
    # Of each node.
    column: list[int]
    # Of each node that has one.
    lane: dict[int, int]
    # For each gap between two columns, the nodes and lanes that are joined across it.
    joins: list[list[Link]]


def arrange(links: Sequence[Link], layers: Sequence[Layer | None], outside: int) -> Arrangement:
    """`layers` has each node's. The first `outside` nodes are not of the pipeline."""
    column = _columns_of(links, layers, outside)
    count = max(column, default=0) + 1
    members: list[set[int]] = [set() for _ in range(count)]
    for node, place in enumerate(column):
        members[place].add(node)
    lane: dict[int, int] = {}
    lane_end: dict[int, int] = {}
    joins: list[list[Link]] = [[] for _ in range(count - 1)]
    for source, target in links:
        is_long = column[target] > column[source] + 1
        if is_long:
            lane.setdefault(source, len(column) + len(lane))
            lane_end[source] = max(lane_end.get(source, 0), column[target])
        joins[column[target] - 1].append((lane[source] if is_long else source, target))
    for source, own in lane.items():
        for place in range(column[source] + 1, lane_end[source]):
            members[place].add(own)
            joins[place - 1].append((source if place == column[source] + 1 else own, own))

    starts = min(max(_EFFORT // (len(column) + sum(map(len, joins)) + 1), 1), _MOST_STARTS)
    order: Order = [[] for _ in range(count)]
    for part in _connected_parts(len(column), joins):
        first = [sorted(each & part.keys(), key=part.__getitem__) for each in members]
        own_joins = [[join for join in gap if join[0] in part] for gap in joins]
        for whole, more in zip(order, _untangled(first, own_joins, starts), strict=True):
            whole += more
    return Arrangement(order, column, lane, joins)


def _columns_of(links: Sequence[Link], layers: Sequence[Layer | None], outside: int) -> list[int]:
    inputs: dict[int, list[int]] = {node: [] for node in range(len(layers))}
    readers = defaultdict(list)
    for source, target in links:
        inputs[target].append(source)
        readers[source].append(target)

    def earliest(after: dict[int, list[int]]) -> list[int]:
        column = [0] * len(layers)
        for node in TopologicalSorter(after).static_order():
            column[node] = max((column[n] + 1 for n in after[node]), default=int(node >= outside))
        return column

    # Each layer gets columns of its own, unless a later one feeds an earlier one.
    after, earlier = dict(inputs), list[int]()
    for layer in Layer:
        own = [node for node in inputs if layers[node] == layer]
        after |= {node: inputs[node] + earlier for node in own}
        earlier = own or earlier
    try:
        column = earliest(after)
    except CycleError:
        column = earliest(inputs)

    # A node moves up to its first reader if that shortens the arrows, and splits no band.
    labelled = {column[node] for node in inputs if layers[node]}
    for node in reversed(inputs):
        if not layers[node] and len(readers[node]) > len(inputs[node]):
            latest = min(column[reader] for reader in readers[node]) - 1
            column[node] = column[node] if latest in labelled else latest
    used = {place: number for number, place in enumerate(sorted(set(column)))}
    return [used[place] for place in column]


def _connected_parts(nodes: int, joins: list[list[Link]]) -> Iterator[dict[int, int]]:
    """Each numbers its nodes and lanes depth first, in which order a tree has no crossings."""
    neighbours = defaultdict(list)
    for gap in joins:
        for a, b in gap:
            neighbours[a].append(b)
            neighbours[b].append(a)
    seen: set[int] = set()
    for start in range(nodes):
        part: dict[int, int] = {}
        waiting = [start]
        while waiting:
            if (item := waiting.pop()) not in seen:
                seen.add(item)
                part[item] = len(part)
                waiting += reversed(neighbours[item])
        if part:
            yield part


def _untangled(order: Order, joins: list[list[Link]], starts: int) -> Order:
    backwards = [[(b, a) for a, b in gap] for gap in reversed(joins)]
    best, fewest = order, _crossings(order, joins)
    random = Random(0)  # the same graph is always drawn in the same way
    for _ in range(starts):
        for sweep in range(_SWEEPS):
            if not fewest:
                return best
            order = _swept(order[::-1], backwards)[::-1] if sweep % 2 else _swept(order, joins)
            if (crossings := _crossings(order, joins)) < fewest:
                best, fewest = order, crossings
        order = [random.sample(column, len(column)) for column in order]
    return best


def _swept(order: Order, joins: list[list[Link]]) -> Order:
    """Sorts each column by the mean place of what it is joined to in the column before.

    A lane that goes on is joined only to itself there, so lanes never change places.
    """
    swept = [order[0]]
    for column, gap in zip(order[1:], joins, strict=True):
        place = {item: number for number, item in enumerate(swept[-1])}
        joined = defaultdict(list)
        for before, item in gap:
            joined[item].append(place[before])
        means, mean = {}, -1.0
        for item in column:
            if item in place:
                mean = place[item]
            elif item in joined:
                mean = sum(joined[item]) / len(joined[item])
            means[item] = mean
        swept.append(sorted(column, key=means.__getitem__))
    return swept


def _crossings(order: Order, joins: list[list[Link]]) -> int:
    places = ({item: number for number, item in enumerate(column)} for column in order)
    count = 0
    for (left, right), gap in zip(pairwise(places), joins, strict=True):
        ends: list[int] = []
        for _, end in sorted((left[a], right[b]) for a, b in gap):
            count += len(ends) - bisect_right(ends, end)
            insort(ends, end)
    return count
