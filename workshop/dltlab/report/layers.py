"""Which medallion layer the source puts a dataset in. Its place in the graph says nothing."""

import re
from enum import StrEnum

from dltlab.events import DatasetInfo


class Layer(StrEnum):
    BRONZE = "bronze"
    SILVER = "silver"
    GOLD = "gold"


def layer_of(info: DatasetInfo) -> Layer | None:
    """The `quality` property decides. Failing that, the words of the full name have to agree."""
    quality = (info.quality or "").strip().lower()
    if quality in list(Layer):
        return Layer(quality)
    words = set(re.findall(r"[^\W\d_]+", f"{quality} {info.name}"))
    named = [layer for layer in Layer if layer in words]
    # Only bronze holds raw rows, so `gold_prices_raw` speaks of the metal.
    if len(named) != 1 or ("raw" in words and named != [Layer.BRONZE]):
        return None
    return named[0]
