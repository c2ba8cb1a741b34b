"""Compares what each result was made from with the lab as it is, and words the difference."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.lab.stamps import ABSENT, Listing, Stamp, portable
from dltlab.ui.parts.rendering import Renderer
from dltlab.ui.parts.unsaved_typing import Typing

_MOST_NAMED = 2
_ERASED = "rows have been deleted or replaced since, so the copies that were here are gone."
_LISTINGS = {
    Listing.SCHEMAS: "the list of schemas and volumes",
    Listing.TABLES: "the list of tables",
    Listing.SECRETS: "a secret",
    Listing.EVENTS: "the hub",
}


@dataclass(frozen=True)
class Button:
    label: str
    # One of the page's actions, and its fields.
    action: Mapping[str, object]


@dataclass(frozen=True)
class Shown:
    """A result that a panel shows."""

    # As in "since this check".
    noun: str
    stamp: Stamp
    time: float
    # What brings it up to date. None where doing the same again could do harm.
    button: Button | None
    # The files that it would be made from now. Those that the stamp lacks are new.
    sources: Collection[Path] = ()
    is_erased: bool = False
    # For the Dataset panel: those for which it counts.
    datasets: Sequence[str] = ()


def out_of_date_part(
    render: Renderer, lab: Lab, now: Stamp, shown: Mapping[str, Shown], typing: list[Typing]
) -> dict[str, object]:
    """A tab adds to this what it alone knows: which of its own files are not saved."""
    keys = {portable(lab, file): key for key, file in render.editable.files.items()}

    def notice(result: Shown) -> dict[str, object]:
        added = {portable(lab, file) for file in result.sources} - result.stamp.sources.keys()
        reason = _ERASED if result.is_erased else _reason(result, now, sorted(added))
        sources = {keys[file] for file in result.stamp.sources if file in keys}
        return {
            "reason": reason and render.redactor.text(reason),
            "button": result.button,
            "sources": sorted(sources),
            "typing": [
                {"id": each.draft_id, "key": each.key}
                for each in typing
                if each.key in sources and each.time > result.time
            ],
            "datasets": result.datasets,
        }

    return {name: notice(result) for name, result in shown.items()}


def _reason(result: Shown, now: Stamp, added: list[str]) -> str | None:
    """Only the first cause in the flow of data, since the later ones follow from it."""
    then = result.stamp
    sources, data, tables = (
        _differing(then.sources, now.sources),
        _differing(then.data, now.data),
        _differing(then.tables, now.tables),
    )
    listings = [each for each in then.listings if then.listings[each] != now.listings[each]]
    removed = [Path(file).name for file in sources if now.sources[file] == ABSENT]
    new = [Path(file).name for file in added]
    causes = (
        ([name for name in removed if name not in new], "been removed"),
        (removed, "been moved"),
        ([Path(file).name for file in sources], "changed"),
        (new, "been added"),
        (list(map(_data, data)), "changed"),
        ([_table(name) for name in tables if now.tables[name] == ABSENT], "been dropped"),
        ([_table(name) for name in tables], "changed"),
        ([_LISTINGS[each] for each in listings if each in _LISTINGS], "changed"),
        (["an update"] if Listing.UPDATES in listings else [], "run"),
    )
    for names, what in causes:
        if names:
            verb = "has" if len(names) == 1 else "have"
            return f"{_in_a_list(names)} {verb} {what} since {result.noun}."
    return None


def _differing(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name, version in then.items() if now[name] != version)


def _data(path: str) -> str:
    return "the export" if path == "export" else f"the data in {Path('/', path)}"


def _table(name: str) -> str:
    return f"the table {name.split('.', 2)[-1]}"


def _in_a_list(names: Iterable[str]) -> str:
    *first, last = names
    if len(first) > _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(first) + 1 - _MOST_NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last
