"""The files in the lab's volumes and other storage, and the first rows of any file."""

import csv
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pyarrow
import pyarrow.parquet

from dltlab.catalog.names import sql_string
from dltlab.catalog.tables import Catalog
from dltlab.errors import DltlabError
from dltlab.operations.files.access import FileAccess
from dltlab.operations.files.listing import listing
from dltlab.project.source.folders import DATA_FOLDERS
from dltlab.text import decode
from dltlab.ui.editor.editing import without_secrets
from dltlab.ui.editor.file_tree import TreeRow, tree_of
from dltlab.ui.parts.rendering import Renderer
from dltlab.values.arrow import rows_in

_MOST_BYTES, _MOST_LINES = 2**18, 500
_VOLUMES = "lab/Volumes/"
_GLOB_SIGN = re.compile(r"[][*?{}]")


def volume_rows(access: FileAccess, first: Path | None) -> list[TreeRow]:
    """The volume `first` heads the list."""
    folders = [listing(key, path) for key, path in _storage(access, first).items()]
    return tree_of((each.key.removeprefix(_VOLUMES).removeprefix("lab"), each) for each in folders)


def preview_part(render: Renderer, access: FileAccess, key: str | None, first: Path | None) -> str:
    """With no key, of the newest file in the first volume."""
    if key is None:
        volume = next(iter(_storage(access, first).items()), None)
        files = listing(*volume).files() if volume else ()
        if not (newest := max(files, key=lambda each: each.modified, default=None)):
            return render("volumes", key=None, has_volume=volume is not None)
        key = newest.key
    if (file := access.existing(key)).is_dir():
        raise DltlabError("FILE_NOT_FOUND", f"`{key}` is a folder.", "Choose a file in it.")
    path = key.removeprefix("lab") if key.startswith(_VOLUMES) else None
    query, is_skipped = None, bool(path) and file.name.startswith("_")  # by Spark
    if path and not is_skipped and file.suffix.lower() in (".csv", ".json", ".parquet"):
        pattern = _GLOB_SIGN.sub(r"\\\g<0>", path)
        query = f"SELECT * FROM read_files({sql_string(pattern)})"
    shown = _beginning(render, file)
    return render("volumes", key=key, path=path, query=query, is_skipped=is_skipped, **shown)


def _storage(access: FileAccess, first: Path | None) -> dict[str, Path]:
    lab, found = access.lab, {}
    folders = [*Catalog(lab).volume_folders().values(), *(lab.root / n for n in DATA_FOLDERS[1:])]
    for key in map(access.key_of, sorted(folders, key=lambda folder: folder != first)):
        with suppress(DltlabError):
            found[key] = access.existing(key)
    return found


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
        # Spark, too, passes over empty lines.
        header, *rows = filter(None, csv.reader(f"{line}\n" for line in lines[:_MOST_LINES]))
    except (csv.Error, ValueError):  # it has not even a header
        return shown
    is_even = all(len(row) == len(header) for row in rows)
    return shown | {"columns": header, "rows": rows} if is_even else shown
