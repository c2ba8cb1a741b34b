"""Spark's errors, without plans or Java stack traces, and with a way out."""

import re
from collections.abc import Mapping

from pyspark.errors.exceptions.connect import SparkConnectGrpcException
from pyspark.sql.connect.session import SparkSession

from dltlab.catalog.full_refresh import FULL_REFRESH_LOSES
from dltlab.catalog.redaction import cut_short
from dltlab.engine.home import without_aliases
from dltlab.engine.sizing import Size
from dltlab.engine.spark import ANSI
from dltlab.errors import Problem, did_you_mean, quoted
from dltlab.pipeline.diagnosis.signals import STRING_MARK

_CODE = re.compile(r"\[([A-Z][A-Z0-9_]{4,}(?:\.[A-Z0-9_]+)?)\] ")
_LAST_PART_OF_NAME = re.compile(r"(?:`(?:[^`]|``)+`\.)*`((?:[^`]|``)+)`")
# These only say that something failed inside them.
_WRAPPERS = ("STREAM_FAILED", "TASK_WRITE_FAILED", "FAILED_READ_FILE.NO_HINT")
_LONGEST_MESSAGE = 700
_LONGEST_QUOTE = 200
_WITH_PATH = "an expression with `:`"
_PATH_HINT = "On JSON text, `:` gives a STRING. Cast that, as in `raw:price::double`."

_CHANGED_SOURCE = (
    "A stream can only follow a table that is appended to. There are three ways out: read it as a "
    "batch, which makes a materialized view; ignore such changes with "
    '`.option("skipChangeCommits", "true")` on `spark.readStream`; or start over with '
    f"`--full-refresh`. {FULL_REFRESH_LOSES}"
)
_START_OVER = (
    f"Run again with `--full-refresh` to rebuild the table from its source. {FULL_REFRESH_LOSES}"
)
_REWORDED: dict[str, tuple[str, str | None]] = {
    "DELTA_SOURCE_TABLE_IGNORE_CHANGES": (
        "Rows were updated, deleted or replaced in a table that this flow reads as a stream.",
        _CHANGED_SOURCE,
    ),
    "DELTA_SOURCE_IGNORE_DELETE": (
        "Rows were deleted from a table that this flow reads as a stream.",
        _CHANGED_SOURCE,
    ),
    "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE": (
        "The table that this flow reads as a stream was rebuilt or replaced since the last update.",
        _START_OVER,
    ),
}
_ANSI_HINT = (
    f"ANSI mode is on here, and refuses this. With `{ANSI}` set to false, as a pipeline has it by "
    f"default, Spark converts what it can and gives NULL for the rest: `--conf {ANSI}=false`."
)
# Spark names the setting in most other errors that it causes.
_CAUSED_BY_ANSI = (
    *("CAST_INVALID_INPUT", "CAST_OVERFLOW", "INVALID_ARRAY_INDEX", "CANNOT_PARSE_TIME"),
    *("INVALID_ARRAY_INDEX_IN_ELEMENT_AT", "CANNOT_PARSE_TIMESTAMP", "ILLEGAL_DAY_OF_WEEK"),
    *("BINARY_ARITHMETIC_OVERFLOW", "DATETIME_FIELD_OUT_OF_BOUNDS", "INVALID_FRACTION_OF_SECOND"),
)
# Which ANSI mode causes where text meets another type.
_TYPE_MISMATCHES = ("DATATYPE_MISMATCH", "INCOMPATIBLE_COLUMN_TYPE")
_HINTS = {
    "DELTA_FAILED_TO_MERGE_FIELDS": _START_OVER,
    "DELTA_SCHEMA_CHANGED": _START_OVER,
    "STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE": _START_OVER,
    "STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE": _START_OVER,
    "STREAMING_STATEFUL_OPERATOR_NOT_MATCH_IN_STATE_METADATA": _START_OVER,
    "STREAMING_CHECKPOINT_SOURCE_MISMATCH": _START_OVER,
    "UNABLE_TO_INFER_SCHEMA": "See that the folder holds files of this format.",
    "DELTA_PATH_DOES_NOT_EXIST": "A read without `.format(...)` expects a Delta table.",
    "DELTA_MISSING_TRANSACTION_LOG": "A read without `.format(...)` expects a Delta table.",
}


def explain_spark_error(error: SparkConnectGrpcException) -> tuple[Problem, str | None]:
    """The problem, and a word that is likely to stand on the line at fault."""
    text = str(error)
    hint: str | None
    if "java.lang.OutOfMemoryError" in text:
        hint = (
            "Sorts and joins spill to disk, but one group, one collected result or a broadcast "
            "must fit. To give it more, run `dltlab engine stop`, set DLTLAB_ENGINE_MEMORY to more "
            f"than {Size.here().heap_mb}m, and run again."
        )
        return Problem("OUT_OF_MEMORY", "Spark ran out of memory.", hint, blame="setup"), None
    if "Application error processing RPC" in text or "Max iterations (" in text:
        message = "Spark could not take this query in. It takes about 500 steps, one on another."
        hint = "Use one `withColumns` for a loop of `withColumn`, and `isin` for a loop of `|`."
        return Problem("QUERY_TOO_DEEP", message, hint), None
    if "Traceback (most recent call last)" in text:
        return Problem("UDF_FAILED", f"A Python function failed: {_last_python_line(text)}"), None

    text = _with_short_quotes(text, error.getMessageParameters() or {})
    codes = [found for found in _CODE.finditer(text) if found[1] not in _WRAPPERS]
    full_code = codes[0][1] if codes else "SPARK_ERROR"
    code = full_code.split(".")[0]
    message = _first_statement(text[codes[0].end() :] if codes else _root_cause(text))
    names = _LAST_PART_OF_NAME.findall(message)
    if code == "UNRESOLVED_COLUMN" and names:
        missing, *columns = names
        written, *offered = [
            found[0].replace("`", "") for found in _LAST_PART_OF_NAME.finditer(message)
        ]
        if missing.lower() in map(str.lower, columns):  # it is there, under another qualifier
            return Problem(
                code, f"There is no column `{written}`.", did_you_mean(written, offered)
            ), missing
        hint = did_you_mean(missing, columns) or (
            f"The nearest are {quoted(dict.fromkeys(columns))}. Text goes in single quotes."
            if columns
            else None
        )
        return Problem(code, f"There is no column `{missing}`.", hint), missing
    if code == "UNRESOLVED_ROUTINE" and names:
        hint = "Check the spelling. Functions that only Databricks has do not run here."
        return Problem(code, f"Spark has no function `{names[0]}`.", hint), names[0]
    if "sources in the checkpoint offsets" in message:
        return Problem(code, "The flow reads other streams than it did before.", _START_OVER), None
    message, hint = _REWORDED.get(code, (message, _HINTS.get(code)))
    may_be_ansi = code in _CAUSED_BY_ANSI or (code in _TYPE_MISMATCHES and '"STRING"' in message)
    if ANSI in message or (may_be_ansi and _is_ansi_on(is_at_run_time=code in _CAUSED_BY_ANSI)):
        hint = _ANSI_HINT
    if _WITH_PATH in message and code in _TYPE_MISMATCHES and '"STRING"' in message:
        hint = _PATH_HINT
    near = re.search(r"at or near '(\w+)'", message)
    return Problem(code, message, hint), near[1] if near else next(iter(names), None)


def _with_short_quotes(text: str, parameters: Mapping[str, str]) -> str:
    """Spark quotes an expression before it gives the cause, and knows `:` only by its stand-in."""
    quotes = [value for value in parameters.values() if value.startswith('"')]
    for quote in sorted(quotes, key=len, reverse=True):
        short = _WITH_PATH if STRING_MARK in quote else cut_short(quote, _LONGEST_QUOTE)
        text = text.replace(quote, short)
    return text


def _is_ansi_on(*, is_at_run_time: bool) -> bool:
    """A flow's own settings are gone by the time that its rows fail."""
    spark = SparkSession.getActiveSession()
    return is_at_run_time or spark is None or spark.conf.get(ANSI) == "true"


def _root_cause(text: str) -> str:
    causes = re.findall(r"^Caused by: [\w.$]+: (.+)", text, re.MULTILINE)
    return causes[-1] if causes else text


def _first_statement(text: str) -> str:
    text = re.split(r" ?SQLSTATE|\n\s*\n|\n\tat |;\n|; line \d+ pos|\n== ", text, maxsplit=1)[0]
    text = re.sub(r"^\([\w.$]+\) ", "", text.strip())
    # A table is known to Spark by its folder.
    text = re.sub(
        r"(?:`?spark_catalog`?\.)?`?delta`?\.`[^`]*/([^/`]*)-[0-9a-f]{10}`", r"`\1`", text
    )
    return cut_short(without_aliases(text), _LONGEST_MESSAGE)


def _last_python_line(text: str) -> str:
    trace = text.rsplit("Traceback (most recent call last):", 1)[1].splitlines()
    return next((line for line in trace if line and not line[0].isspace()), "")
