"""A grid's requests for rows, made as its script makes them."""

from support.page import grid_in


def view(*sort, filters=()):
    """A sort is a column's position, or `~position` to descend. A filter is (column, op, text)."""
    return {
        "sort": [{"column": max(n, ~n), "is_descending": n < 0} for n in sort],
        "filters": [
            {"column": n, "conditions": [{"operator": operator, "value": text}]}
            for n, operator, text in filters
        ],
    }


class Grid:
    def __init__(self, tab, markup):
        self.tab, self.first = tab, grid_in(markup)
        self.columns = self.first["columns"]

    def page(self, *sort, filters=(), start=0):
        return self.tab.ask("rows", **self._fields(sort, filters, start))

    def ids(self, *sort, filters=(), start=0):
        return [int(row[0]) for row in self.page(*sort, filters=filters, start=start)["rows"]]

    def refusal(self, *sort, filters=(), start=0):
        return self.tab.refusal("rows", **self._fields(sort, filters, start))

    def _fields(self, sort, filters, start):
        return {
            "result": self.first["result"],
            "view": view(*sort, filters=filters),
            "start": start,
        }
