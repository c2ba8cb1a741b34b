"""Rewrites a plan so that each name and path in it leads to something local."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from pyspark.sql.connect.proto import Range, Read, Relation, SubqueryAlias

from dltlab.catalog.names import Namespace, backticked, split_name
from dltlab.catalog.paths import StoragePath
from dltlab.catalog.secrets import Secrets
from dltlab.catalog.sql_tokens import Cursor, Edit, splice
from dltlab.catalog.tables import Catalog, StoredQuery
from dltlab.errors import SourceError, unsupported
from dltlab.pipeline.seam import table_functions
from dltlab.pipeline.seam.brokers import Brokers
from dltlab.pipeline.seam.lookup import find_event_log, find_source, find_target
from dltlab.pipeline.seam.mounts import Mounts
from dltlab.pipeline.seam.sources import FileRead, Inline, Scope, Source, Stored, TableRead
from dltlab.pipeline.seam.sql_reads import Reference, find_references

FILE_FORMATS = ("csv", "json", "parquet", "orc", "text", "xml", "binaryfile", "delta")
_DEEPEST_VIEW = 50
_GENERATED_FORMATS = ("rate", "rate-micro-batch")


@dataclass(frozen=True)
class TempView:
    """Kept unbound, and bound at each use, so that it never holds on to a stand-in."""

    relation: Relation
    visible: Mapping[str, "TempView"]


@dataclass
class Binder:
    """Binds one plan, in place."""

    scope: Scope
    catalog: Catalog
    mounts: Mounts
    brokers: Brokers
    namespace: Namespace
    temp_views: Mapping[str, TempView]
    custom_formats: set[str]
    depth: int = 0
    has_stand_in: bool = False
    # Some operations read rows merely to learn their own columns.
    schema_needs_rows: bool = False

    def bind(self, relation: Relation) -> None:
        kind = relation.WhichOneof("rel_type")
        if kind == "read" and relation.read.HasField("named_table"):
            self._bind_table(relation)
        elif kind == "read":
            self._bind_data_source(relation)
        elif kind == "sql" or (kind and relation.with_relations.root.HasField("sql")):
            self._bind_sql(relation)
        else:
            had_stand_in, self.has_stand_in = self.has_stand_in, False
            for child in children(relation):
                self.bind(child)
            self.schema_needs_rows |= self.has_stand_in and _learns_columns_from_rows(relation)
            self.has_stand_in |= had_stand_in

    def _bind_table(self, relation: Relation) -> None:
        table = relation.read.named_table
        parts = split_name(table.unparsed_identifier)
        read = TableRead(parts, self.namespace, relation.read.is_streaming, dict(table.options))
        replacement = self._relation(self._source(read), read)
        # Only the node's body changes: columns such as `df["x"]` refer to it by its id.
        relation.subquery_alias.input.CopyFrom(replacement)
        relation.subquery_alias.alias = parts[-1]
        relation.subquery_alias.qualifier.extend(parts[:-1])

    def _bind_data_source(self, relation: Relation) -> None:
        read, source = relation.read, relation.read.data_source
        format = source.format.lower() or "delta"
        for key in [key for key in source.options if key.lower() == "path"]:
            source.paths.append(source.options.pop(key))
        if format == "cloudfiles":
            if not read.is_streaming or len(source.paths) != 1:
                raise SourceError(
                    "INVALID_AUTO_LOADER_READ",
                    "Auto Loader (`cloudFiles`) reads one path, as a stream.",
                    'Write `spark.readStream.format("cloudFiles")` and end with `.load(path)`.',
                )
            files = FileRead(source.paths[0], dict(source.options), source.schema or None)
            # An operation that changes nothing, to keep this node's id and `_metadata` too.
            relation.with_columns_renamed.input.CopyFrom(self.scope.load_files(files).relation)
        elif format in FILE_FORMATS:
            source.paths[:] = [self._readable(text, format) for text in source.paths]
            read.is_streaming &= self.scope.may_stream
            _check_reader_options(source.options)
            if read.is_streaming and format != "delta":
                # By default Spark forgets, or never reads, files a week older than the newest.
                source.options["maxFileAge"] = "100000d"
        elif format == "kafka":
            self.scope.note_files(None)
            self.scope.note_input(self.brokers.bind_read(relation, as_stream=self.scope.may_stream))
        elif format in (*_GENERATED_FORMATS, *self.custom_formats):
            self.scope.note_files(None)
            self.scope.note_input(format)
        elif format == "eventhubs":
            raise SourceError(
                "EVENT_HUBS_CONNECTOR",
                "A pipeline cannot use the `eventhubs` connector, here or on Databricks.",
                'Read the event hub through its Kafka endpoint, with `format("kafka")`.',
            ).about(format)
        else:
            raise unsupported(
                f"the `{source.format}` source",
                "Save a sample of that data as files in a volume, and read those.",
            ).about(source.format)

    def _bind_sql(self, relation: Relation) -> None:
        if relation.HasField("sql"):
            root = Relation(sql=relation.sql)
            views: list[Relation] = []
        else:
            root, views = relation.with_relations.root, list(relation.with_relations.references)
        for view in views:
            self.bind(view)
        given = {view.subquery_alias.alias.lower() for view in views}
        statement = Cursor(root.sql.query)
        may_create = statement.sees("CREATE", "REPLACE") is not None
        edits = [
            edit
            for reference in find_references(statement)
            if ".".join(reference.parts).lower() not in given
            for edit in self._bind_reference(reference, views, may_create)
        ]
        root.sql.query = splice(root.sql.query, edits)
        if not views and (root.sql.named_arguments or root.sql.pos_arguments):
            # Beside Delta, Spark fills in arguments only for a query that has references.
            views.append(_as_view(Relation(range=Range(end=0, step=1))))
        bound = Relation(common=relation.common if relation.HasField("common") else None)
        if views:
            bound.with_relations.root.CopyFrom(root)
            bound.with_relations.references.extend(views)
        else:
            bound.sql.CopyFrom(root.sql)
        relation.CopyFrom(bound)

    def _bind_reference(
        self, reference: Reference, views: list[Relation], may_create: bool
    ) -> Iterator[Edit]:
        read = TableRead(reference.parts, self.namespace, reference.is_streaming, reference.options)
        format, last = reference.parts[0].lower(), reference.parts[-1]
        is_path = len(reference.parts) == 2 and format in FILE_FORMATS and "/" in last
        source: Source
        if reference.arguments and format == "event_log":
            source = find_event_log(
                table_functions.logged(reference.arguments, self.namespace), self.catalog
            )
            self.scope.note_files(None)
        elif reference.arguments and format == "read_kafka":
            source = Inline(table_functions.kafka_read(reference, Secrets(self.catalog.lab)))
            self.bind(source.relation)
        elif reference.arguments:
            files = table_functions.file_read(reference)
            if files is None:
                return  # one of Spark's own, such as `range`
            source = self.scope.load_files(files)
            if reference.select.names_metadata:
                source = Inline(table_functions.with_metadata_column(source.relation))
                yield from table_functions.hide_metadata_from_stars(reference)
        elif is_path and reference.is_target:
            source = Stored(self.mounts.for_writing(last))
        elif is_path:
            source = Stored(self._readable(last, format), format)
        elif reference.is_target:
            name = self.namespace.qualify(reference.parts)
            source = Stored(find_target(name, self.catalog, may_create=may_create))
        else:
            source = self._source(read)

        is_stream = read.is_streaming and self.scope.may_stream
        if isinstance(source, Stored) and not (is_stream or source.files):
            text = f"{source.format}.{backticked(source.path)}"
        else:
            views.append(_as_view(self._relation(source, read)))
            text = views[-1].subquery_alias.alias
        yield Edit(reference.start, reference.end, f" {text} ")
        if reference.alias_offset is not None and not is_path:
            yield Edit(reference.alias_offset, reference.alias_offset, f" AS {backticked(last)} ")

    def _source(self, read: TableRead) -> Source:
        relation = Relation()
        if view := self.temp_views.get(".".join(read.parts).lower()):
            relation.CopyFrom(view.relation)
            return self._inlined(relation, replace(self, temp_views=view.visible))
        source = find_source(read, self.scope, self.catalog)
        if isinstance(source, StoredQuery):
            relation.sql.query = source.text
            return self._inlined(relation, replace(self, temp_views={}, namespace=source.namespace))
        if isinstance(source, Stored):
            self.scope.note_files(Path(source.path))
        self.has_stand_in |= isinstance(source, Inline) and source.is_stand_in
        return source

    def _readable(self, text: str, format: str) -> str:
        self.scope.note_input(text)
        self.scope.note_files(self.mounts.paths.local(StoragePath.parse(text).before_glob()))
        return self.mounts.for_reading(text, format)

    def _inlined(self, view: Relation, binder: "Binder") -> Inline:
        binder.depth += 1
        if binder.depth > _DEEPEST_VIEW:
            raise SourceError(
                "RECURSIVE_VIEW", f"Views nest over {_DEEPEST_VIEW} deep, or in a cycle."
            )
        binder.bind(view)
        self.has_stand_in |= binder.has_stand_in
        self.schema_needs_rows |= binder.schema_needs_rows
        return Inline(view)

    def _relation(self, source: Source, read: TableRead) -> Relation:
        if isinstance(source, Inline):
            return source.relation
        if source.files:
            return Relation(read=Read(data_source=source.files))
        relation = Relation()
        relation.read.is_streaming = read.is_streaming and self.scope.may_stream
        relation.read.data_source.format = source.format
        relation.read.data_source.paths.append(str(source.path))
        relation.read.data_source.options.update(read.options)
        return relation


def children(relation: Relation) -> Iterator[Relation]:
    kind = relation.WhichOneof("rel_type")
    for field, value in getattr(relation, kind).ListFields() if kind else []:
        if field.message_type is Relation.DESCRIPTOR:
            yield from [value] if isinstance(value, Relation) else value


def _as_view(relation: Relation) -> Relation:
    return Relation(subquery_alias=SubqueryAlias(input=relation, alias=f"dltlab_{uuid4().hex}"))


def _learns_columns_from_rows(relation: Relation) -> bool:
    return (
        (relation.aggregate.HasField("pivot") and not relation.aggregate.pivot.values)
        or (relation.HasField("parse") and not relation.parse.HasField("schema"))
        or relation.WhichOneof("rel_type") in ("transpose", "crosstab")
    )


def _check_reader_options(options: Mapping[str, str]) -> None:
    """Only Databricks' readers have these, and Spark would ignore them."""
    for key in options:
        if key.lower() in ("rescueddatacolumn", "badrecordspath", "skiprows"):
            raise unsupported(f"the reader option `{key}` here", "Leave it out to try the rest.")
