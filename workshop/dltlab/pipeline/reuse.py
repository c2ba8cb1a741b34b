"""Leaves a materialized view as it is, when building it again could only give the same rows."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from pathlib import Path

from google.protobuf.message import Message
from msgspec import Struct
from pyspark.sql.connect.proto import Relation
from pyspark.sql.types import StructType

from dltlab.catalog.tables import Catalog, Table, delta_version
from dltlab.pipeline.definitions import Dataset
from dltlab.pipeline.events import Counted
from dltlab.pipeline.flow_state import FlowState
from dltlab.records import from_json, to_json

# Anywhere in a plan, even in a column's name: a false alarm only costs a rebuild.
_UNREPEATABLE_WORDS = re.compile(
    rb"(?i)(?<![a-z])(rand[nos]?\w*|uniform|uuid|shuffle|now|today|yesterday|tomorrow|curdate"
    rb"|getdate|current_\w+|localtime\w*|unix_timestamp|session_user|user|reflect|java_method"
    rb"|monotonically_increasing_id|spark_partition_id|tablesample|identifier|aes_encrypt)(?![a-z_])|\$\{"
)
_UNREPEATABLE_NODES = re.compile(
    r"udf|udtf|user_defined|_map$|map_partitions|with_state|^sample|remote_relation|extension|is_streaming"
)
_VERSION = metadata.version("dltlab")
_WITHOUT_CHILDREN = ("literal", "local_relation")


class Record(Struct):
    fingerprint: str
    version: int
    columns: str
    counts: list[Counted]

    @property
    def stored_schema(self) -> StructType:
        return StructType.fromJson(json.loads(self.columns))


class Reused(BaseException):
    """Ends a flow's evaluation before Spark has analysed anything."""

    def __init__(self, record: Record) -> None:
        self.record = record


def fingerprint(
    plan: Relation, datasets: Iterable[Dataset], inputs: Iterable[Path], settings: Mapping[str, str]
) -> str | None:
    """None if the same plan, on the same input, might give other rows."""
    if (normal := _normalised(plan)) is None:
        return None
    parts = [normal, _VERSION.encode(), repr(sorted(settings.items())).encode()]
    for dataset in datasets:
        rules = [(rule.name, rule.action, str(rule.condition)) for rule in dataset.expectations]
        # A Column's text need not tell it from another.
        has_columns = any(not isinstance(rule.condition, str) for rule in dataset.expectations)
        if has_columns or _UNREPEATABLE_WORDS.search(repr((rules, dataset.schema)).encode()):
            return None
        stored = (dataset.kind, dataset.private, dataset.comment, dataset.path, dataset.schema)
        layout = (dataset.properties, dataset.partition_columns, dataset.cluster_columns)
        parts.append(repr((dataset.name, rules, stored, layout)).encode())
    parts += [repr(list(_listing(path))).encode() for path in sorted(set(inputs))]
    return hashlib.sha256(b"\0".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def recall(catalog: Catalog, table: Table, wanted: str | None) -> Record | None:
    stored = FlowState(catalog, table).recall("reuse") if wanted else None
    record = from_json(stored, Record) if stored else None
    version = delta_version(catalog.data_folder(table))
    return record if record and (record.fingerprint, record.version) == (wanted, version) else None


def remember(
    catalog: Catalog, table: Table, made_from: str, schema: StructType, counts: list[Counted]
) -> None:
    version = delta_version(catalog.data_folder(table))
    record = Record(fingerprint=made_from, version=version, columns=schema.json(), counts=counts)
    FlowState(catalog, table).remember("reuse", to_json(record))


def _normalised(plan: Relation) -> bytes | None:
    """Without what differs from run to run: node ids, line numbers and our own view names."""
    copy = Relation()
    copy.CopyFrom(plan)
    ids: dict[int, int] = {}
    views = []
    unvisited: list[Message] = [copy]
    while unvisited:
        message = unvisited.pop()
        for field, value in message.ListFields():
            if field.name == "origin":
                message.ClearField("origin")
            elif field.name == "plan_id":
                setattr(message, "plan_id", ids.setdefault(value, len(ids)))  # noqa: B010
            elif field.name == "alias" and str(value).startswith("dltlab_"):
                views.append(value.encode())
            elif _UNREPEATABLE_NODES.search(field.name):
                return None
            elif field.message_type and field.name not in _WITHOUT_CHILDREN:
                items = [value] if isinstance(value, Message) else value
                unvisited += [item for item in items if isinstance(item, Message)]
    serialised = copy.SerializeToString(deterministic=True)
    for number, view in enumerate(dict.fromkeys(views)):
        serialised = serialised.replace(view, b"view %d" % number)
    return None if _UNREPEATABLE_WORDS.search(serialised) else serialised


def _listing(path: Path) -> Iterator[tuple[str, int, int, int]]:
    """A Delta table is its log. The change time is one that no program can set back."""
    root = path / "_delta_log" if (path / "_delta_log").is_dir() else path
    if root.is_dir():
        for entry in sorted(root.iterdir()):
            # Delta adds checksums and checkpoints after a commit; they say nothing new.
            if root is path or entry.suffix == ".json":
                yield from _listing(entry)
    elif root.exists():
        status = root.stat()
        yield str(root), status.st_size, status.st_mtime_ns, status.st_ctime_ns
