"""Brings a column of a data file to the type that its Delta table has now.

Since the file was written, fields may have been widened, renamed, added or dropped.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow
from deltalake import Field
from pyarrow import types

from dltlab.values.arrow import VARIANT_MARK, SparkType, strings_in

_VARIANT_PARTS = ["metadata", "value"]
# Each type of text in a declared type, with the width of a CHAR. A field's name ends in a colon.
_TEXT_TYPE = re.compile(r"(?:^|[<,:])(?:char\((\d+)\)|varchar\(\d+\)|string)(?=$|[>, ])")


def arrow_field(name: str, data_type: SparkType) -> pyarrow.Field:
    mark = VARIANT_MARK if data_type == "variant" else None
    return pyarrow.field(name, _arrow_type(data_type), metadata=mark)


def stored_name(field: dict[str, Any]) -> str:
    return str(field["metadata"].get("delta.columnMapping.physicalName", field["name"]))


def stored_part(stored: Mapping[str, pyarrow.Array], field: dict[str, Any]) -> pyarrow.Array | None:
    name = stored_name(field)
    in_any_case = (array for other, array in stored.items() if other.lower() == name.lower())
    return stored[name] if name in stored else next(in_any_case, None)


def declared_type(field: dict[str, Any]) -> SparkType:
    """With each CHAR marked. Delta stores its text as it came, and every reader pads it."""
    declared = field["metadata"].get("__CHAR_VARCHAR_TYPE_STRING")
    widths = iter(_TEXT_TYPE.findall(declared or ""))
    return _with_widths(field["type"], widths) if declared else field["type"]


def _with_widths(data_type: Any, widths: Iterator[str]) -> Any:
    match data_type:
        case {"fields": fields}:
            marked = [field | {"type": _with_widths(field["type"], widths)} for field in fields]
            return data_type | {"fields": marked}
        case dict():
            parts = [part for part in ("elementType", "keyType", "valueType") if part in data_type]
            return data_type | {part: _with_widths(data_type[part], widths) for part in parts}
        case "string" if width := next(widths, ""):
            return {"width": int(width)}
    return data_type


def conformed(array: pyarrow.Array | None, data_type: SparkType, length: int) -> pyarrow.Array:
    wanted = _arrow_type(data_type)
    if array is None or array.null_count == length:
        return pyarrow.nulls(length, wanted)
    nulls = array.is_null()
    match data_type:
        case {"fields": fields}:
            stored = dict(zip(array.type.names, array.flatten(), strict=True))
            parts = [conformed(stored_part(stored, f), f["type"], length) for f in fields]
            return pyarrow.StructArray.from_arrays(parts, fields=list(wanted), mask=nulls)
        case {"elementType": element}:
            values = conformed(array.values, element, len(array.values))
            return pyarrow.ListArray.from_arrays(array.offsets, values, wanted, mask=nulls)
        case {"keyType": key, "valueType": value}:
            keys = conformed(array.keys, key, len(array.keys))
            items = conformed(array.items, value, len(array.items))
            return pyarrow.MapArray.from_arrays(array.offsets, keys, items, wanted, mask=nulls)
        case "variant":
            parts = [array.field(name).cast(pyarrow.binary()) for name in _VARIANT_PARTS]
            return pyarrow.StructArray.from_arrays(parts, fields=list(wanted), mask=nulls)
        case {"width": width}:
            from pyarrow.compute import utf8_rpad  # slow to import, and seldom needed

            return utf8_rpad(_as_unicode(array.cast(wanted)), width)
        case "string":
            return _as_unicode(array.cast(wanted))
    if types.is_integer(array.type) and types.is_decimal(wanted):
        array = array.cast(pyarrow.decimal128(38))  # pyarrow wants room for the type, not the value
    return array.cast(wanted)


def is_shredded(stored: pyarrow.DataType) -> bool:
    if types.is_struct(stored) and {"metadata", "typed_value"} <= set(stored.names):
        return True
    return any(is_shredded(stored.field(n).type) for n in range(stored.num_fields))


def _arrow_type(data_type: SparkType) -> pyarrow.DataType:
    match data_type:
        case {"fields": fields}:
            return pyarrow.struct([arrow_field(field["name"], field["type"]) for field in fields])
        case {"elementType": element}:
            return pyarrow.list_(arrow_field("element", element))
        case {"keyType": key, "valueType": value}:
            return pyarrow.map_(_arrow_type(key), arrow_field("value", value))
        case {"width": _}:
            return _arrow_type("string")
        case "variant":
            return pyarrow.struct(dict.fromkeys(_VARIANT_PARTS, pyarrow.binary()))
    # delta-rs would convert nested types too, but leaves a variant in them unmarked.
    return pyarrow.field(Field("", data_type).to_arrow()).type


def _as_unicode(text: pyarrow.Array) -> pyarrow.Array:
    """Spark stores any bytes as a string, and shows U+FFFD for those that are not UTF-8."""
    try:
        text.validate(full=True)
    except pyarrow.ArrowInvalid:
        return pyarrow.array(strings_in(text), text.type)
    return text
