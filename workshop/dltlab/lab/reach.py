"""Works out whose copies a removal concerns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from dltlab.catalog.lab import Lab
from dltlab.catalog.tables import Catalog, Kind, declared_name
from dltlab.events.results import UpdateResult
from dltlab.lab.removals import Cause, Removal
from dltlab.rows.past import Past


@dataclass(frozen=True)
class Erasure:
    """The copies of these datasets' rows go, if they were made before this time."""

    removal: Removal
    datasets: frozenset[str]
    time: datetime

    @property
    def cause(self) -> Cause:
        return self.removal.cause

    def covers(self, made: datetime | None) -> bool:
        """A copy from the future was made before the clock was set back."""
        # Delta gives its times in whole milliseconds.
        latest = self.time + timedelta(milliseconds=1)
        return made is None or made <= latest or made > datetime.now(UTC)


class Reach:
    """Knows all that each dataset has ever read. Datasets go by their full names."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self._past = Past(lab)

    def erasures(self, removals: Iterable[Removal]) -> list[Erasure]:
        # The last of a kind covers the earlier ones, except where each has its own keys.
        latest = {
            (each.source, each.cause, each.cause == Cause.FEED_DELETE and each.version): each
            for each in removals
        }
        return [erasure for removal in latest.values() for erasure in self._erasures(removal)]

    def related(self, source: str) -> frozenset[str]:
        """It, the views on the way to it, and all that is made from it.

        A table on the way to it holds the rows itself, and needs an erasure of its own.
        """
        return frozenset({*self._with_views(source), *_reached(source, self._readers)})

    def origins(self, source: str) -> set[str]:
        """Where its rows come from: paths, topics, and tables of which no input is known."""
        inputs = defaultdict[str, set[str]](set)
        for name, _, read in self._kinds_and_inputs:
            inputs[name].update(read)
        return {name for name in (source, *_reached(source, inputs)) if not inputs[name]}

    def direct_inputs(self, name: str) -> set[str]:
        """As the last update that had it saw them."""
        infos = (d.info for update in self._past for d in update.datasets.values())
        return next(({*map(str, info.inputs)} for info in infos if str(info.name) == name), set())

    def start_of_update_at(self, time: datetime) -> datetime:
        """The time itself, if no update was running."""
        update = next((u for u in self._past if u.start and u.start.time <= time), None)
        return update.start.time if update and update.start and _ends_after(update, time) else time

    def _erasures(self, removal: Removal) -> list[Erasure]:
        erasures = [Erasure(removal, self.related(removal.source), removal.time)]
        is_plain = removal.table is None or removal.table.kind == Kind.TABLE
        if is_plain and removal.cause in (Cause.EDIT, Cause.DROP) and self._sinks:
            # Nothing says where a sink's function writes. Its own MERGE must not erase its batch.
            fed = frozenset(name for sink in self._sinks for name in self._with_views(sink))
            erasures.append(Erasure(removal, fed, self.start_of_update_at(removal.time)))
        return erasures

    def _with_views(self, name: str) -> set[str]:
        return {name} | _reached(name, self._feeding_views)

    @cached_property
    def _kinds_and_inputs(self) -> list[tuple[str, Kind, list[str]]]:
        infos = {dataset.info for update in self._past for dataset in update.datasets.values()}
        found = [(str(i.name), i.kind, [*map(str, i.inputs), *i.outside_inputs]) for i in infos]
        for table in Catalog(self.lab).entries():
            inputs = [*map(str, table.inputs), *map(str, table.views)]
            found.append((str(declared_name(table)), table.kind, inputs))
            found += [(str(view), Kind.VIEW, []) for view in table.views]
        return found

    @cached_property
    def _sinks(self) -> set[str]:
        return {name for name, kind, _ in self._kinds_and_inputs if kind == Kind.SINK}

    @cached_property
    def _readers(self) -> Mapping[str, set[str]]:
        readers = defaultdict(set)
        for name, _, inputs in self._kinds_and_inputs:
            for source in inputs:
                readers[source].add(name)
        return readers

    @cached_property
    def _feeding_views(self) -> Mapping[str, set[str]]:
        views = {name for name, kind, _ in self._kinds_and_inputs if kind == Kind.VIEW}
        feeding = defaultdict[str, set[str]](set)
        for name, _, inputs in self._kinds_and_inputs:
            feeding[name] |= views.intersection(inputs)
        return feeding


def _ends_after(update: UpdateResult, time: datetime) -> bool:
    if update.start is None or update.seconds is None:
        return False  # it may have been killed long before
    return update.start.time + timedelta(seconds=update.seconds) >= time


def _reached(start: str, steps: Mapping[str, set[str]]) -> set[str]:
    found = {start}
    while further := {name for known in found for name in steps.get(known, ())} - found:
        found |= further
    return found - {start}
