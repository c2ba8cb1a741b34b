"""`dbutils.fs`."""

import shutil
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from dltlab.api.missing import Lacking
from dltlab.atomic import replace_file, replacing
from dltlab.catalog.paths import Paths, StoragePath
from dltlab.errors import DltlabError, SourceError
from dltlab.web import fetch


class FileInfo(NamedTuple):
    path: str
    name: str
    size: int
    modificationTime: int

    def isDir(self) -> bool:
        return self.name.endswith("/")

    def isFile(self) -> bool:
        return not self.isDir()


class FileSystem(Lacking, name="dbutils.fs"):
    def __init__(self, paths: Paths) -> None:
        self._paths = paths

    def ls(self, dir: str) -> list[FileInfo]:
        path = StoragePath.parse(dir)
        roots = self._paths.roots(path.scheme, path.bucket)
        inner = {
            rest.split("/")[0]: folder
            for root, folder in roots.items()
            if (rest := root.below(path))
        }
        local = self._paths.local(path) if inner else self._existing(path)
        if local.is_file():
            return [_info(path, local)]
        entries = {entry.name: entry for entry in local.glob("*")} | inner
        return [_info(path / name, entry) for name, entry in sorted(entries.items())]

    def head(self, file: str, max_bytes: int = 65536) -> str:
        with self._existing(StoragePath.parse(file)).open("rb") as stream:
            return stream.read(max_bytes).decode(errors="replace")

    def put(self, file: str, contents: str, overwrite: bool = False) -> bool:
        local = self._paths.writable(StoragePath.parse(file))
        if local.exists() and not overwrite:
            hint = "Pass `overwrite=True` to replace it."
            raise SourceError("FILE_ALREADY_EXISTS", f"`{file}` exists already.", hint)
        replace_file(local, contents)
        return True

    def mkdirs(self, dir: str) -> bool:
        self._paths.writable(StoragePath.parse(dir)).mkdir(parents=True, exist_ok=True)
        return True

    def cp(self, from_: str, to: str, recurse: bool = False) -> bool:
        target = self._paths.writable(StoragePath.parse(to))
        if from_.lower().startswith(("http://", "https://")):
            name = from_.split("?")[0].rstrip("/").rsplit("/", 1)[1]
            _download(from_, _file_in(target, to, name))
            return True
        source = self._existing(StoragePath.parse(from_))
        if source.is_dir():
            _require_recurse(from_, recurse)
            if target.resolve().is_relative_to(source.resolve()):
                raise SourceError("INVALID_PATH", f"`{from_}` cannot be copied into itself.")
            shutil.copytree(source, target, dirs_exist_ok=True, copy_function=_copy_file)
        else:
            _copy_file(source, _file_in(target, to, source.name))
        return True

    def mv(self, from_: str, to: str, recurse: bool = False) -> bool:
        source = self._paths.writable(StoragePath.parse(from_))
        if source == _file_in(self._paths.local(StoragePath.parse(to)), to, source.name):
            return True
        return self.cp(from_, to, recurse) and self.rm(from_, recurse)

    def rm(self, dir: str, recurse: bool = False) -> bool:
        path = StoragePath.parse(dir)
        local = self._paths.writable(path)
        if path.path == "/" or (local.is_relative_to(self._paths.lab.volumes) and not path.volume):
            raise SourceError(
                "CANNOT_REMOVE_ROOT",
                f"`{dir}` is the root of a store, a catalog or a schema, and cannot be removed.",
                "Name a folder inside it.",
            )
        if local.is_symlink() or local.is_file():
            local.unlink()
        elif local.is_dir():
            _require_recurse(dir, recurse or not any(local.iterdir()))
            if path.scheme == "file":
                _require_scratch(dir, local, self._paths.lab.root)
            shutil.rmtree(local)
            if path.volume:  # only DROP VOLUME removes the volume itself
                self._paths.lab.volumes.joinpath(*str(path.volume).split(".")).mkdir(exist_ok=True)
        else:
            return False
        return True

    def _existing(self, path: StoragePath) -> Path:
        try:
            return self._paths.existing(path)
        except SourceError as error:
            # Source tests for a missing path by looking for this in the exception's text.
            error.args = (f"java.io.FileNotFoundException: {error.args[0]}",)
            raise


def _info(path: StoragePath, local: Path) -> FileInfo:
    slash, status = "/" if local.is_dir() else "", local.stat()
    name = path.path.rsplit("/", 1)[1]
    size = 0 if slash else status.st_size
    return FileInfo(f"{path}{slash}", f"{name}{slash}", size, int(status.st_mtime * 1000))


def _file_in(target: Path, written: str, name: str) -> Path:
    return target / name if target.is_dir() or written.endswith("/") else target


def _copy_file(source: Path | str, target: Path | str) -> None:
    with Path(source).open("rb") as reading, replacing(Path(target)) as writing:
        shutil.copyfileobj(reading, writing)


def _download(url: str, target: Path) -> None:
    try:
        with replacing(target) as stream:
            fetch(url, stream)
    except DltlabError as error:
        hint = f"Check the address and the network, or put the file at {target} yourself."
        raise SourceError(error.code, error.problem.message, hint) from error


def _require_scratch(path: str, folder: Path, lab: Path) -> None:
    """On Databricks `file:` is a disk that is thrown away. Here it holds the user's own files."""
    folder = folder.resolve()
    is_temporary = any(Path(top).resolve() in folder.parents for top in ("/tmp", gettempdir()))
    if not is_temporary or lab.is_relative_to(folder):
        raise SourceError(
            "OUTSIDE_LAB",
            f"`{path}` is a folder of this computer, and source may only remove one under /tmp.",
            "If you mean it, remove the folder yourself.",
        )


def _require_recurse(path: str, recurse: bool) -> None:
    if not recurse:
        raise SourceError("IS_A_FOLDER", f"`{path}` is a folder.", "Pass `recurse=True`.")
