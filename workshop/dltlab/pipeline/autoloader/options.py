"""Auto Loader's options: those that we act on, those that change no result, and the rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from dltlab.errors import SourceError, did_you_mean, quoted, unsupported

FORMATS = ("csv", "json", "parquet", "text", "binaryfile")
_MODES = ("addNewColumns", "rescue", "failOnNewColumns", "none")
_ACTED_ON = (
    *("format", "inferColumnTypes", "schemaHints", "schemaEvolutionMode", "partitionColumns"),
    *("includeExistingFiles", "allowOverwrites", "maxFilesPerTrigger", "maxBytesPerTrigger"),
    "validateOptions",
)
_HOUSEKEEPING = (
    *("schemaLocation", "useNotifications", "useManagedFileEvents", "useIncrementalListing"),
    *("backfillInterval", "maxFileAge", "cleanSource", "cleanSource.retentionDuration"),
    *("cleanSource.moveDestination", "useStrictGlobber", "fetchParallelism", "pathRewrites"),
    *("resourceTag", "region", "queueUrl", "queueName", "connectionString", "resourceGroup"),
    *("subscriptionId", "tenantId", "clientId", "clientSecret", "projectId", "subscription"),
    *("client", "clientEmail", "privateKey", "privateKeyId", "awsAccessKey", "awsSecretKey"),
    *("roleArn", "roleExternalId", "roleSessionName", "stsEndpoint", "listOnStart"),
)
# Reader options that we lack, each with the value, if any, that asks for nothing.
_LACKING = {
    "cloudFiles.allowOverwrites": "false",
    "mode": "permissive",
    "skipRows": "0",
    "badRecordsPath": None,
    "singleVariantColumn": None,
    "locale": "us",
}
_OURS = ("rescueddatacolumn", "readercasesensitive", "modifiedafter", "modifiedbefore")


@dataclass(frozen=True)
class Options:
    """With keys in lower case."""

    given: Mapping[str, str]
    has_schema: bool

    @classmethod
    def checked(cls, given: Mapping[str, str], *, has_schema: bool) -> Self:
        options = cls({key.lower(): value for key, value in given.items()}, has_schema)
        options._check(given)
        return options

    @property
    def format(self) -> str:
        return self.given.get("cloudfiles.format", "").lower()

    @property
    def mode(self) -> str:
        default = "none" if self.has_schema else "addNewColumns"
        wanted = self.given.get("cloudfiles.schemaevolutionmode", default)
        return next((mode for mode in _MODES if mode.lower() == wanted.lower()), wanted)

    @property
    def rescue_column(self) -> str | None:
        default = None if self.mode == "none" else "_rescued_data"
        return self.given.get("rescueddatacolumn", default)

    @property
    def has_header(self) -> bool:
        return self.flag("header", default=not self.has_schema)

    @property
    def for_spark(self) -> dict[str, str]:
        """The options that Spark's own readers take."""
        return {
            key: value
            for key, value in self.given.items()
            if not key.startswith("cloudfiles.") and key not in (*_OURS, "inferschema")
        } | {"recursivefilelookup": "true"}

    def flag(self, key: str, *, default: bool) -> bool:
        value = self.given.get(key.lower(), str(default)).lower()
        if value not in ("true", "false"):
            message = f"The option `{key}` is `true` or `false`, not `{value}`."
            raise SourceError("INVALID_OPTION", message).about(key)
        return value == "true"

    def _check(self, as_written: Mapping[str, str]) -> None:
        known = [f"cloudFiles.{name}" for name in (*_ACTED_ON, *_HOUSEKEEPING)]
        for key in as_written if self.flag("cloudFiles.validateOptions", default=True) else ():
            if key.lower().startswith("cloudfiles.") and key.lower() not in map(str.lower, known):
                names = [name.removeprefix("cloudFiles.") for name in known]
                raise SourceError(
                    "CF_UNKNOWN_OPTION_KEYS_ERROR",
                    f"`{key}` is not an option of Auto Loader.",
                    did_you_mean(key.split(".", 1)[1], names),
                ).about(key)
        for key, harmless in _LACKING.items():
            value = self.given.get(key.lower())
            if value is not None and value.lower() != harmless:
                raise unsupported(f"Auto Loader's option `{key}` = `{value}`").about(key)
        if not self.format:
            hint = 'Add `.option("cloudFiles.format", "csv")`, or the format that yours have.'
            raise SourceError("CF_MISSING_FORMAT", "Auto Loader needs the files' format.", hint)
        if self.format not in (*FORMATS, "auto"):
            feature = f"Auto Loader for `{self.format}` files"
            raise unsupported(feature, f"It reads {quoted(FORMATS)}.").about(self.format)
        if self.mode not in _MODES:
            feature = f"the schema evolution mode `{self.mode}`"
            raise unsupported(feature, f"It has {quoted(_MODES)}.").about(self.mode)
        if self.has_schema and self.mode == "addNewColumns":
            raise SourceError(
                "CF_ADD_NEW_NOT_SUPPORTED",
                "Auto Loader cannot add new columns to a schema that was given to it.",
                "Give the schema as `cloudFiles.schemaHints`, or use the mode `rescue`.",
            ).about(self.mode)
