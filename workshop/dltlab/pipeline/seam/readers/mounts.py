"""Mounts the lab in Spark's file system, so that paths keep their Databricks form.

Local paths would show in `_metadata`, and would be stored in checkpoints, which then would not
survive a move of the lab.
"""

from collections.abc import Callable
from pathlib import Path

from dltlab.catalog.paths import Paths, StoragePath
from dltlab.catalog.samples import LABEL
from dltlab.engine.home import plain_alias
from dltlab.events import Notice

_VIEW_FILE_SYSTEM = "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme"


class Mounts:
    def __init__(
        self,
        paths: Paths,
        configure: Callable[[dict[str, str]], None],
        notify: Callable[[Notice], None],
    ) -> None:
        self.paths = paths
        self._configure, self.notify = configure, notify
        self._mounted: set[tuple[str, str]] = set()

    def for_reading(self, text: str, format: str) -> str:
        path = StoragePath.parse(text)
        if self.paths.is_sample(path.before_glob()):
            self.notify(Notice(message=LABEL))
        if format == "delta":
            self.paths.existing(path)
            # The engine caches Delta logs by path, and every lab has the same dbfs: paths.
            return str(self._aliased(path))
        if not self.paths.local(path).exists():
            self.paths.existing(path.before_glob())
        if path.scheme != "file" and (path.scheme, path.bucket) not in self._mounted:
            self._mount(path.scheme, path.bucket)
            self._mounted.add((path.scheme, path.bucket))
        return str(path)

    def forget(self) -> None:
        """Call it when the mounts have changed."""
        self._mounted.clear()

    def for_writing(self, text: str) -> str:
        path = StoragePath.parse(text)
        self.paths.writable(path)
        return str(self._aliased(path))

    def _aliased(self, path: StoragePath) -> Path:
        local, lab = self.paths.local(path).resolve(), self.paths.lab.root
        if local.is_relative_to(lab):
            return plain_alias(lab) / local.relative_to(lab)
        return plain_alias(local) if local.exists() else local

    def _mount(self, scheme: str, bucket: str) -> None:
        table = f"fs.viewfs.mounttable.{bucket or 'default'}"
        settings = {
            f"fs.{scheme}.impl": _VIEW_FILE_SYSTEM,
            f"fs.{scheme}.impl.disable.cache": "true",
            "fs.viewfs.overload.scheme.target.file.impl": "org.apache.hadoop.fs.LocalFileSystem",
            # That cache opens file systems that nothing closes, and a warm engine would fill up.
            "fs.viewfs.enable.inner.cache": "false",
            "fs.viewfs.mount.links.as.symlinks": "false",
        }
        for prefix, folder in self.paths.roots(scheme, bucket).items():
            link = "linkFallback" if prefix.path == "/" else f"link.{prefix.path}"
            if folder.exists():
                settings[f"{table}.{link}"] = plain_alias(folder).as_uri()
            elif prefix.path == "/":
                later = plain_alias(self.paths.lab.root) / folder.relative_to(self.paths.lab.root)
                settings[f"{table}.{link}"] = later.as_uri()
        self._configure(settings)
