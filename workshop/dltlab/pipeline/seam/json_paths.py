"""Databricks' `column:path` on JSON text. Spark has that operator for VARIANT only."""

from collections.abc import Iterator

from google.protobuf.message import Message
from pyspark.sql.connect.proto import SQL, Expression

from dltlab.catalog.names import backticked, sql_string
from dltlab.catalog.sql_tokens import Cursor, Edit, SqlSyntaxError, splice

_WITHOUT_SQL = ("literal", "local_relation", "python_udf", "data_source")
_KEYWORDS = {
    "SELECT",
    "WHERE",
    "AND",
    "OR",
    "NOT",
    "ON",
    "WHEN",
    "THEN",
    "ELSE",
    "BY",
    "IN",
    "LIKE",
}


def with_json_paths(text: str) -> str:
    if ":" not in text:
        return text
    try:
        sql = Cursor(text)
    except SqlSyntaxError:
        return text  # Spark words the complaint
    edits = []
    while not sql.at_end:
        if not sql.skip_nested_type() and sql.next().word == ":":
            start = _operand_start(sql)
            if start is not None and (sql.peek().is_name or sql.sees("[")):
                edits += _extraction(sql, start)
    return splice(text, edits)


def sql_texts(message: Message) -> Iterator[tuple[Message, str]]:
    """Each message of a plan that holds SQL, with the name of that field."""
    if isinstance(message, SQL):
        yield message, "query"
    elif isinstance(message, Expression.ExpressionString):
        yield message, "expression"
    for field, value in message.ListFields():
        if field.message_type and field.name not in _WITHOUT_SQL:
            for item in [value] if isinstance(value, Message) else value:
                yield from sql_texts(item) if isinstance(item, Message) else ()


def _operand_start(sql: Cursor) -> int | None:
    """The cursor stands after the colon. None if that begins a parameter, as in `x = :limit`."""
    back = -2
    while True:
        depth = 0
        while depth or sql.peek(back).word in (")", "]"):
            if sql.peek(back).kind == "end":
                return None
            depth += {")": 1, "]": 1, "(": -1, "[": -1}.get(sql.peek(back).word, 0)
            back -= 1
        token = sql.peek(back)
        if not token.is_name or token.word in _KEYWORDS:
            return None if back == -2 else sql.peek(back + 1).start
        if sql.peek(back - 1).word != ".":
            return token.start
        back -= 2


def _extraction(sql: Cursor, start: int) -> list[Edit]:
    colon = sql.peek(-1)
    before, after, name = "CAST(", " AS STRING)", None
    is_first = True
    while is_first or sql.sees(".", ":", "["):
        if not is_first:
            sql.accept(".", ":")
        is_first = False
        if sql.sees("[ * ]"):
            rest = _wildcard_path(sql)
            before, after = f"get_json_object({before}", f"{after}, {sql_string(rest)})"
            break
        if sql.accept("["):
            step = sql.next()
            sql.expect("]")
            test = f"k = {sql_string(step.value)}"
        else:
            # After a dot, letter case does not matter.
            step = sql.next()
            test = f"lower(k) = {sql_string(step.value.lower())}"
        if step.kind == "number":
            before, after = f"get(from_json({before}", f"{after}, 'array<string>'), {step.value})"
        else:
            name = step.value
            before = f"get(map_values(map_filter(from_json({before}"
            after = f"{after}, 'map<string, string>'), (k, v) -> {test})), 0)"
    # Alone in a select list, the value is named for its last field.
    position = next(i for i, token in enumerate(sql.tokens) if token.start == start)
    is_alone = (sql.at_end or sql.sees(",", "FROM")) and _is_select_item(sql, position)
    alias = f" AS {backticked(name)}" if name and is_alone else ""
    return [Edit(start, start, before), Edit(colon.start, sql.peek(-1).end, after + alias)]


def _wildcard_path(sql: Cursor) -> str:
    path = "$"
    while sql.sees(".", "["):
        if sql.accept("."):
            path += f"['{sql.next().value}']"
        else:
            sql.next()
            step = sql.next()
            path += f"['{step.value}']" if step.kind == "string" else f"[{step.value}]"
            sql.expect("]")
    return path


def _is_select_item(sql: Cursor, position: int) -> bool:
    if position == 0 or sql.tokens[position - 1].word not in ("SELECT", "DISTINCT", ","):
        return False
    depth = 0
    for token in reversed(sql.tokens[:position]):
        depth += {")": 1, "(": -1}.get(token.word, 0)
        if depth < 0 or (depth == 0 and token.word in ("SELECT", "BY", "FROM", "SET")):
            return token.word == "SELECT"
    return False
