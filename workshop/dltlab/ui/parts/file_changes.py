"""Changes to files, in words."""

import posixpath
from pathlib import PurePosixPath

from dltlab.lab import trash
from dltlab.lab.trash import Deleted, FileChange, FolderMade, Renamed, Uploaded
from dltlab.operations.files.consequences import Consequence
from dltlab.ui.parts.rendering import Renderer


def change_note(
    render: Renderer,
    change: FileChange | None,
    consequence: Consequence | None = None,
    *,
    is_undone: bool = False,
) -> str:
    """With no change, something was deleted for good."""
    settings = consequence.settings_file if consequence else None
    return render(
        "files/done",
        title=_title(change) if change else "Deleted for good",
        is_undone=is_undone,
        has_lost_data=change is not None and change.has_lost_data,
        consequence=consequence,
        settings_key=settings and render.editable.key_of(settings),
    )


def changes_part(render: Renderer, changes: list[FileChange]) -> str:
    return render(
        "files/changes",
        changes=[(each, _title(each), _folder(each)) for each in changes],
        most_changes=trash.MOST_CHANGES,
        most_days=trash.MOST_DAYS,
        most_bytes=trash.MOST_BYTES,
    )


def _folder(change: FileChange) -> str:
    return posixpath.commonpath([posixpath.dirname(step.key) for step in change.steps])


def _title(change: FileChange) -> str:
    uploads = [step for step in change.steps if isinstance(step, Uploaded)]
    path = PurePosixPath(change.steps[-1].key)
    match change.steps[-1]:
        case FolderMade():
            return f"Made the folder `{path.name}`"
        case Deleted():
            return f"Deleted `{path.name}`"
        case Renamed(old_key=old_key):
            if (old := PurePosixPath(old_key)).parent == path.parent:
                return f"Renamed `{old.name}` to `{path.name}`"
            return f"Moved `{old.name}` to `{path}`"
        case Uploaded(has_replaced=has_replaced) if len(uploads) == 1:
            return f"{'Replaced' if has_replaced else 'Uploaded'} `{path.name}`"
    replaced = sum(step.has_replaced for step in uploads)
    return f"Uploaded {len(uploads):,} files" + (f", replacing {replaced:,}" if replaced else "")
