"""Takes the place of the process from which Spark forks those that run Python UDFs."""

from typing import Any

import pandas  # noqa: F401  # here, once, and not in each task's process
import pyarrow  # noqa: F401
from pyspark import daemon, worker
from pyspark.worker_util import Conf


def _as_written(self: Any, key: str, default: Any = "", *, lower_str: bool = False) -> Any:
    """PySpark 4.2.0 lowers the JSON of a state's schema, and then cannot find `elementType`."""
    return Conf.get(self, key, default, lower_str=False)


if __name__ == "__main__":
    worker.EvalConf.get = _as_written  # type: ignore[method-assign]
    daemon.manager()
