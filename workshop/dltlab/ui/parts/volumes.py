"""The files in the lab's volumes and other storage, and the first rows of one."""

import csv
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import pyarrow
import pyarrow.parquet

from dltlab.catalog.lab import Lab
from dltlab.catalog.tables import Catalog
from dltlab.errors import DltlabError
from dltlab.project.source.folders import DATA_FOLDERS, files_under
from dltlab.text import decode
from dltlab.ui.editor.editing import without_secrets
from dltlab.ui.parts.rendering import Renderer
from dltlab.values.arrow import rows_in

_MOST_FILES, _MOST_BYTES, _MOST_LINES = 500, 2**18, 500


@dataclass(frozen=True)
class Entry:
    key: str
    name: str
    size: int
    time: datetime


def volumes_part(render: Renderer, lab: Lab, chosen: str | None, first: Path | None) -> str:
    """The volume `first` heads the list, and its newest file is shown if none was chosen."""
    folders = [*Catalog(lab).volume_folders().values(), *(lab.root / n for n in DATA_FOLDERS[1:])]
    folders.sort(key=lambda folder: folder != first)
    real = [folder for folder in folders if folder.is_dir() and folder.resolve() == folder]
    listing = {f"/{lab.portable(folder)}": _entries(lab, folder) for folder in real}
    entries = {entry.key: entry for listed in listing.values() for entry in listed}
    if chosen is not None and chosen not in entries:
        raise DltlabError("FILE_NOT_FOUND", f"The lab's volumes have no file {chosen}.")
    newest = max(next(iter(listing.values()), []), key=lambda entry: entry.time, default=None)
    entry = entries[chosen] if chosen else newest
    shown = _beginning(render, lab.root / entry.key) if entry else {}
    return render("volumes", listing=listing, entry=entry, most=_MOST_FILES, **shown)


def _entries(lab: Lab, folder: Path) -> list[Entry]:
    files = islice((file for file in files_under(folder) if not file.is_symlink()), _MOST_FILES)
    return [
        Entry(
            lab.portable(file),
            str(file.relative_to(folder)),
            file.stat().st_size,
            datetime.fromtimestamp(file.stat().st_mtime, UTC),
        )
        for file in files
    ]


def _beginning(render: Renderer, file: Path) -> dict[str, object]:
    nothing: dict[str, object] = {"text": None, "columns": None, "rows": [], "is_cut": False}
    if file.suffix.lower() == ".parquet":
        try:
            with pyarrow.parquet.ParquetFile(file) as stored:
                first = islice(stored.iter_batches(_MOST_LINES), 1)
                table = pyarrow.Table.from_batches(first, stored.schema_arrow)
                is_cut = stored.metadata.num_rows > len(table)
        except pyarrow.ArrowException:
            return nothing
        return nothing | {"columns": table.column_names, "rows": rows_in(table), "is_cut": is_cut}
    with file.open("rb") as stream:
        data = stream.read(_MOST_BYTES)
        has_more = bool(stream.read(1))
    # In whole lines: part of a secret would not be recognised.
    text = decode(data.rpartition(b"\n")[0] if has_more else data)
    if text is None or "\0" in text or (has_more and not text):
        return nothing
    lines = without_secrets(text, render.redactor).removesuffix("\n").split("\n")
    shown = nothing | {"text": "\n".join(lines[:_MOST_LINES])}
    shown["is_cut"] = has_more or len(lines) > _MOST_LINES
    if file.suffix.lower() != ".csv":
        return shown
    try:
        header, *rows = csv.reader(f"{line}\n" for line in lines[:_MOST_LINES])
    except csv.Error:
        return shown
    is_even = bool(header) and all(len(row) == len(header) for row in rows)
    return shown | {"columns": header, "rows": rows} if is_even else shown
