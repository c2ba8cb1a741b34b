"""A type in Spark's JSON, as SQL writes it."""

from typing import Any

from dltlab.catalog.names import identifier, readable_string

Field = dict[str, Any]

_SQL_NAMES = {"long": "bigint", "integer": "int", "short": "smallint", "byte": "tinyint"}


def type_name(data_type: Any) -> str:
    match data_type:
        case {"sqlType": stored}:
            return type_name(stored)
        case {"elementType": element}:
            return f"array<{type_name(element)}>"
        case {"keyType": key, "valueType": value}:
            return f"map<{type_name(key)},{type_name(value)}>"
        case {"fields": fields}:
            return f"struct<{','.join(f['name'] + ':' + column_type(f) for f in fields)}>"
    return _SQL_NAMES.get(data_type, str(data_type))


def json_name(sql_name: str) -> str:
    """Of a type that has no parts."""
    return next((name for name, in_sql in _SQL_NAMES.items() if in_sql == sql_name), sql_name)


def column_type(field: Field) -> str:
    """Delta stores a CHAR or VARCHAR as a string, and notes what was declared."""
    return str(field["metadata"].get("__CHAR_VARCHAR_TYPE_STRING") or type_name(field["type"]))


def column_definition(field: Field, separator: str = " ") -> str:
    """As in CREATE TABLE; with a colon, as in a STRUCT."""
    notes = field["metadata"]
    words = [f"{identifier(field['name'])}{separator}{_declared(field['type'], notes)}"]
    if not field["nullable"]:
        words.append("NOT NULL")
    if expression := notes.get("delta.generationExpression"):
        words.append(f"GENERATED ALWAYS AS ({expression})")
    if (start := notes.get("delta.identity.start")) is not None:
        when = "BY DEFAULT" if notes.get("delta.identity.allowExplicitInsert") else "ALWAYS"
        steps = f"START WITH {start} INCREMENT BY {notes['delta.identity.step']}"
        words.append(f"GENERATED {when} AS IDENTITY ({steps})")
    if default := notes.get("CURRENT_DEFAULT"):
        words.append(f"DEFAULT {default}")
    if comment := notes.get("comment"):
        words.append(f"COMMENT {readable_string(comment)}")
    return " ".join(words)


def _declared(data_type: Any, notes: Field | None = None) -> str:
    match data_type:
        case {"sqlType": stored}:
            return _declared(stored)
        case {"elementType": element}:
            return f"ARRAY<{_declared(element)}>"
        case {"keyType": key, "valueType": value}:
            return f"MAP<{_declared(key)}, {_declared(value)}>"
        case {"fields": fields}:
            return f"STRUCT<{', '.join(column_definition(f, ': ') for f in fields)}>"
    return column_type({"type": data_type, "metadata": notes or {}}).upper()
