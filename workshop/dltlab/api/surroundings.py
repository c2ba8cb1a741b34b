"""Sets this process up as Databricks sets up a pipeline's: modules, globals and settings."""

import sys
from collections.abc import Mapping
from typing import Any

import pyspark
from pyspark.errors import PySparkException

from dltlab.api import dlt
from dltlab.api.dbutils import DBUtils
from dltlab.pipeline.seam.session import Seam


def install_pipeline_modules() -> None:
    """In this process only: on disk, `dlt` is the name of dltHub's package."""
    sys.modules["dlt"] = sys.modules["pyspark.pipelines"] = dlt
    pyspark.pipelines = dlt  # type: ignore[attr-defined]


def source_globals(seam: Seam) -> dict[str, Any]:
    return {"spark": seam.spark, "dbutils": DBUtils(seam.paths)}


def apply_configuration(seam: Seam, configuration: Mapping[str, str]) -> list[str]:
    """Returns the keys that cannot be set, because they size or start a cluster."""
    fixed = []
    for key, value in configuration.items():
        try:
            seam.configure({key: value})
        except PySparkException as error:
            if "CANNOT_MODIFY" not in str(error):
                raise
            fixed.append(key)
    return fixed
