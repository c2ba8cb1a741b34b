"""`dbutils`."""

from dltlab.api.file_system import FileSystem
from dltlab.catalog.paths import Paths


class DBUtils:
    def __init__(self, paths: Paths) -> None:
        self.fs = FileSystem(paths)
