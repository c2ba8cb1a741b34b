"""Files and folders as a tab draws them, under Files and under Volumes."""

from collections.abc import Collection, Iterable
from itertools import islice

from msgspec import Struct

from dltlab.operations.files.listing import Listed

# Beyond the files that the editor opens.
_MOST_IN_A_FOLDER, _MOST_IN_ALL = 500, 5000


class TreeRow(Struct, frozen=True, omit_defaults=True, rename="camel"):
    key: str
    version: str
    # In place of the key's last part.
    label: str | None = None
    size: int | None = None
    children: "list[TreeRow] | None" = None
    unlisted: int = 0
    # Of a root: nothing under it can be added, renamed or deleted.
    is_read_only: bool = False


def tree_of(
    roots: Iterable[tuple[str, Listed]], always: Collection[str] = (), fixed: Collection[str] = ()
) -> list[TreeRow]:
    """Each root has its label. The files in `always` are listed, however many others there are."""
    room = iter(range(_MOST_IN_ALL))

    def row(listed: Listed, label: str | None = None) -> TreeRow:
        if listed.children is None:
            return TreeRow(listed.key, listed.version, label, listed.size)
        others = (each for each in listed.children if each.key not in always)
        folders_first = sorted(others, key=lambda each: each.children is None)
        shown = [
            each for each, _ in zip(islice(folders_first, _MOST_IN_A_FOLDER), room, strict=False)
        ]
        shown += [each for each in listed.children if each.key in always]
        shown.sort(key=lambda each: (each.children is None, each.key.casefold()))
        return TreeRow(
            listed.key,
            listed.version,
            label,
            children=[row(each) for each in shown],
            unlisted=len(listed.children) - len(shown),
            is_read_only=listed.key in fixed,
        )

    return [row(listed, label) for label, listed in roots]
