"""A Spark Connect session whose requests we can change on their way."""

import logging
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn, Self

import grpc
from google._upb import _message
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession

from dltlab.engine.control import Session
from dltlab.engine.spark import CHANNEL_OPTIONS, SESSION_USER, authorization
from dltlab.errors import unsupported

_DEEPEST_RECURSION = 5000


class _Interceptor(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):  # type: ignore[misc]
    def __init__(self, rewrite: Callable[[object], None]) -> None:
        self._rewrite = rewrite

    def __deepcopy__(self, _: object) -> Self:
        """`cloneSession` copies the channel's set-up, and the clone needs this same seam."""
        return self

    def intercept_unary_unary(self, proceed: Callable[..., Any], call: Any, request: Any) -> Any:
        self._rewrite(request)
        return proceed(call, request)

    intercept_unary_stream = intercept_unary_unary


def _refuse_artifacts(*_: object, **__: object) -> NoReturn:
    """The warm engine would keep them for every later update."""
    raise unsupported(
        "`spark.addArtifacts`",
        "Import the module, or open the file by its path. A UDF can do both.",
    )


def connect(session: Session, rewrite: Callable[[object], None]) -> SparkSession:
    url = f"sc://{session.address.endpoint}"
    channel = DefaultChannelBuilder(url, CHANNEL_OPTIONS)
    channel.set(channel.PARAM_USER_ID, SESSION_USER)
    channel.set(channel.PARAM_SESSION_ID, session.id)
    if session.address.uses_tls:
        channel.set(channel.PARAM_USE_SSL, "true")
    channel.set(*authorization(session.address))
    channel.add_interceptor(_Interceptor(rewrite))
    # With this, a `getOrCreate()` in the source finds our session and starts no JVM.
    os.environ["SPARK_REMOTE"] = url
    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
    spark = SparkSession.builder.channelBuilder(channel).create()
    if not session.is_remote:
        vars(spark).update(addArtifact=_refuse_artifacts, addArtifacts=_refuse_artifacts)
    # By default a client waits a quarter of an hour for a dead server.
    spark.client.set_retry_policies([DefaultPolicy(max_retries=2)])
    # A loop of `withColumn` or `|` nests a plan deeper than protobuf and Python allow by default.
    _message.SetAllowOversizeProtos(True)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _DEEPEST_RECURSION))
    # The seam cannot read a compressed plan.
    spark.client._plan_compression_threshold = -1
    spark.client._plan_compression_algorithm = "NONE"
    # pyspark logs each error with its Java stack trace, besides raising it.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    return spark
