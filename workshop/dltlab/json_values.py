"""Query results as JSON values."""

import base64
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

JsonValue = Any


def json_value(value: object) -> JsonValue:
    if hasattr(value, "asDict"):  # a Spark struct, which is also a tuple
        value = value.asDict()
    match value:
        case float() if not math.isfinite(value):
            return str(value)
        case None | bool() | int() | float() | str():
            return value
        case Decimal() if value == value.to_integral_value():
            return int(value)
        case Decimal() if Decimal(str(float(value))) == value:
            return float(value)
        case date() | time():
            return value.isoformat()
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case Mapping():
            return {str(key): json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [json_value(item) for item in value]
    return str(value)
