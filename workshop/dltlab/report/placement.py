"""Where in its column each node and lane goes: in order, apart, and level with its neighbours."""

from collections import defaultdict
from collections.abc import Mapping
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import median_low

from dltlab.report.ordering import Arrangement

# The room that a node or lane needs before its middle, and after it.
Clearance = tuple[int, int]

_ROUNDS, _LEVELLING_ROUNDS = 30, 4


def place(columns: Arrangement, room: Mapping[int, Clearance]) -> dict[int, int]:
    """Each one's middle, across the flow. The room of the first begins at 0."""
    above: dict[int, dict[int, int]] = {item: {} for item in room}
    below: dict[int, dict[int, int]] = {item: {} for item in room}
    for column in columns.order:
        for first, second in pairwise(column):
            above[second][first] = below[first][second] = room[first][1] + room[second][0]
    downwards = list(TopologicalSorter(above).static_order())
    neighbours = defaultdict(list)
    for a, b in (join for gap in columns.joins for join in gap if join[0] != join[1]):
        neighbours[a].append(b)
        neighbours[b].append(a)

    def apart(wanted: Mapping[int, int]) -> dict[int, int]:
        """Pushing down makes room, and so does pushing up. So their mean does, and is centred."""
        down: dict[int, int] = {}
        up: dict[int, int] = {}
        for item in downwards:
            down[item] = max([wanted[item], *(down[n] + gap for n, gap in above[item].items())])
        for item in reversed(downwards):
            up[item] = min([wanted[item], *(up[n] - gap for n, gap in below[item].items())])
        return {item: (down[item] + up[item]) // 2 for item in room}

    middle = apart(dict.fromkeys(room, 0))
    for _ in range(_ROUNDS):
        for item, near in neighbours.items():
            middle[item] = sum(middle[n] for n in near) // len(near)
        middle = apart(middle)
    # A mean leaves every arrow slightly bent. A median makes some of them straight.
    for number in range(_LEVELLING_ROUNDS):
        for item in downwards[:: -1 if number % 2 else 1]:
            level = median_low([middle[n] for n in neighbours[item]] or [middle[item]])
            level = max([level, *(middle[n] + gap for n, gap in above[item].items())])
            middle[item] = min([level, *(middle[n] - gap for n, gap in below[item].items())])
    return _closed_up(middle, room)


def _closed_up(middle: Mapping[int, int], room: Mapping[int, Clearance]) -> dict[int, int]:
    """Takes out each strip that is empty in every column."""
    starts = {item: middle[item] - room[item][0] for item in room}
    closed, end = {}, min(starts.values(), default=0)
    removed = end
    for item in sorted(room, key=starts.__getitem__):
        removed += max(starts[item] - end, 0)
        end = max(end, middle[item] + room[item][1])
        closed[item] = middle[item] - removed
    return closed
