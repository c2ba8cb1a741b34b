import json

import msgspec
import pytest

from dltlab import events
from dltlab.report.layers import layer_of
from support.graphs import update_with


@pytest.mark.parametrize(
    ("name", "quality", "layer"),
    [
        ("orders", None, None),
        ("orders_gold", None, "gold"),
        ("02-silver-orders", None, "silver"),
        ("bronze1", None, "bronze"),
        ("sales_silver.orders", None, "silver"),
        ("gold.sales.orders", None, "gold"),
        ("bronze.bronze_orders_raw", None, "bronze"),
        ("orders", " Gold", "gold"),
        ("orders", "silver_l2", "silver"),
        ("silver.gold_prices_raw", "bronze", "bronze"),
        ("orders_gold", "high", "gold"),
        ("orders", "platinum", None),
        ("golden_records", None, None),
        ("silverware", None, None),
        ("marigold.goldäpfel", None, None),
        ("orders_raw", None, None),
        ("gold_prices_raw", None, None),
        ("raw.gold_prices", None, None),
        ("gold_prices", "raw", None),
        ("bronze_to_silver", None, None),
        ("silver.gold_prices", None, None),
    ],
)
def test_a_layer_is_only_what_the_source_says(name, quality, layer):
    [dataset] = update_with({name: []}, {name: quality}).datasets.values()
    assert layer_of(dataset.info) == layer


def test_an_update_that_was_recorded_without_the_property_opens():
    [dataset] = update_with({"orders_gold": []}).datasets.values()
    recorded = msgspec.to_builtins(events.GraphResolved((dataset.info,)))
    del recorded["datasets"][0]["quality"]
    assert layer_of(events.parse_event(json.dumps(recorded)).datasets[0]) == "gold"
