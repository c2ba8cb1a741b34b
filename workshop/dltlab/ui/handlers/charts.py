"""A whole result as a chart."""

from typing import get_args

from dltlab.rows.charts import Aggregate
from dltlab.rows.results.view import GridView
from dltlab.ui.handlers.base import Handlers, on_any_lesson
from dltlab.ui.parts.charts import ChartKind
from dltlab.ui.parts.result_chart import ChartChoices, ResultChart, usual_choices


@on_any_lesson
class ChartHandlers(Handlers):
    def chart(
        self, result: str, view: GridView, kind: ChartKind, choices: ChartChoices | None = None
    ) -> str:
        selection, render = self._state.results.select(result, view), self._state.renderer()
        columns = selection.result.columns
        choices = choices or usual_choices(columns)
        drawing = ResultChart(selection, kind, choices, render.redactor)
        return render(
            "chart",
            chart=drawing.chart(),
            choices=choices,
            columns=columns,
            names=drawing.names,
            aggregates=get_args(Aggregate),
        )
