"""Follows the rows that meet a condition through the pipeline last run."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from dltlab.catalog.delta.reader import read_snapshot
from dltlab.catalog.lab import Lab
from dltlab.catalog.names import TableName
from dltlab.catalog.tables import Catalog, Kind
from dltlab.catalog.violations import ViolationStore
from dltlab.errors import DltlabError, Problem
from dltlab.events import DatasetInfo, Rows, Status, Traced
from dltlab.events.history import latest_of, no_update
from dltlab.project.last_run import last_run
from dltlab.project.settings import Pipeline
from dltlab.rows.columns import MissingColumn
from dltlab.rows.conditions import Condition, NeedsSpark
from dltlab.rows.kept import fields_in, values_of
from dltlab.rows.matching import matching_in_table, matching_kept
from dltlab.rows.past import Past

_NO_ROWS = Rows(columns=(), rows=[])
_TAKES_SPARK = "only Spark can count here"
_SETTINGS_OF_MEANING = ("spark.sql.ansi", "spark.sql.session.timezone", "spark.sql.legacy")
_SOURCE_CHANGED = Problem(
    "SOURCE_CHANGED",
    "Spark needs the source of the last update for this, and that has changed or gone.",
    "Run `dltlab run`, and trace again.",
    blame="setup",
)


@dataclass
class Step:
    info: DatasetInfo
    # None if a column is missing, or nobody could count: then one of the next two says why.
    matching: int | None = None
    missing_column: str | None = None
    uncounted: str | None = None
    # The missing column's neighbours.
    known_columns: list[str] = field(default_factory=list)
    sample: Rows = _NO_ROWS
    # None for a rule that has dropped rows, of which it is not known how many match.
    dropped_by: dict[str, int | None] = field(default_factory=dict)
    dropped_sample: Rows = _NO_ROWS
    is_from_spark: bool = False


@dataclass(frozen=True)
class Trace:
    pipeline_name: str
    condition: Condition
    steps: list[Step]
    # Why some counts are lacking.
    problem: Problem | None = None


AskSpark = Callable[[Pipeline, Mapping[str, Path], list[TableName]], list[Traced]]


def trace(
    lab: Lab, text: str, ask_spark: AskSpark, most: int = 3, pipeline: Pipeline | None = None
) -> Trace:
    """Through the last update of `pipeline`, or else of the lab.

    `ask_spark` gets the settings, the mounts and the datasets that DuckDB cannot answer for.
    """
    condition, past = Condition(text), Past(lab)
    condition.require_plain()
    update = latest_of(past, pipeline.id if pipeline else None)
    if update is None or update.start is None:
        raise no_update(f"The pipeline `{pipeline.name}`" if pipeline else None)
    run = last_run(lab)
    run = run if run and run[0].id == update.start.pipeline_id else None
    settings = run[0].configuration if run else {}
    is_default = not any(key.lower().startswith(_SETTINGS_OF_MEANING) for key in settings)
    tracer = _Tracer(lab, past, condition, most, is_default)
    steps = {name: Step(dataset.info) for name, dataset in update.datasets.items()}
    unanswered = [name for name, step in steps.items() if not tracer.answer(step)]

    problem = _SOURCE_CHANGED if unanswered and run is None else None
    if unanswered and run:
        try:
            for traced in ask_spark(*run, unanswered):
                _take(steps[traced.dataset], traced, most)
        except DltlabError as error:
            problem = error.problem
    if problem and all(s.matching is None and not s.missing_column for s in steps.values()):
        raise DltlabError.of(problem)
    return Trace(update.start.pipeline_name, condition, list(steps.values()), problem)


@dataclass
class _Tracer:
    lab: Lab
    past: Past
    condition: Condition
    most: int
    is_default_session: bool

    def answer(self, step: Step) -> bool:
        """Fills in what can be known without Spark, and says whether that is all."""
        catalog, info = Catalog(self.lab), step.info
        table = catalog.get(info.name)
        is_whole = True
        try:
            if info.kind == Kind.SINK:
                step.uncounted = "its rows leave the pipeline"
            elif info.kind == Kind.VIEW:
                step.known_columns = [name for name, _ in info.columns or ()]
                if info.columns:
                    fields = [{"name": name, "type": kind} for name, kind in info.columns]
                    self.condition.require_columns(fields)
                raise NeedsSpark
            elif table is None:
                step.uncounted = "it has not been written"
            else:
                folder = catalog.data_folder(table)
                step.known_columns = [each["name"] for each in read_snapshot(folder).fields]
                step.matching, step.sample = matching_in_table(
                    folder, self.condition, self.most, is_default_session=self.is_default_session
                )
        except MissingColumn as missing:
            step.missing_column, step.known_columns = missing.name, list(missing.known)
        except NeedsSpark:
            step.uncounted, is_whole = _TAKES_SPARK, False
        return self._find_dropped(step) and is_whole

    def _find_dropped(self, step: Step) -> bool:
        dropped = self._all_dropped(step.info.name)
        step.dropped_by = {} if step.missing_column else dict.fromkeys(dropped)
        kept = ViolationStore(self.lab).get(step.info.name) if dropped else None
        # The kept rows may have a column that the table leaves out, or lack one that it adds.
        with suppress(MissingColumn, NeedsSpark):
            if kept and kept.update_id == self._last_to_drop(step.info.name):
                held = Counter(
                    r for row in kept.rows if row.outcome == "dropped" for r in row.rules
                )
                rows = matching_kept(
                    kept, self.condition, is_default_session=self.is_default_session
                )
                rows = [row for row in rows if row.outcome == "dropped"]
                found = Counter(rule for row in rows for rule in row.rules)
                step.dropped_by = {
                    rule: found[rule] if held[rule] == count else None
                    for rule, count in dropped.items()
                    if found[rule] or held[rule] != count
                }
                fields = fields_in(kept.schema)
                values = [list(values_of(r.record, fields).values()) for r in rows[: self.most]]
                names = [each["name"] for each in fields]
                step.dropped_sample = Rows.of(names, values, is_cut=len(rows) > self.most)
        return step.missing_column is not None or None not in step.dropped_by.values()

    def _all_dropped(self, name: TableName) -> Counter[str]:
        """By rule, in all the updates whose rows the dataset holds."""
        table = Catalog(self.lab).get(name)
        may_reset = not table or table.shape.properties.get("pipelines.reset.allowed") != "false"
        dropped: Counter[str] = Counter()
        for start, dataset in self.past.of(name):
            for rule in dataset.expectations.values():
                if rule.action == "drop" and rule.failed:
                    dropped[rule.name] += rule.failed
            is_reset = start.full_refresh and may_reset and dataset.status == Status.COMPLETED
            if is_reset or (dataset.counts and all(part.is_total for part in dataset.counts)):
                break
        return dropped

    def _last_to_drop(self, name: TableName) -> str | None:
        updates = (s.update_id for s, d in self.past.of(name) if d.rows_dropped and not d.reused)
        return next(updates, None)


def _take(step: Step, traced: Traced, most: int) -> None:
    """What was counted from the lab's own rows stands: Spark reads the input as it is now."""
    step.is_from_spark = True
    if step.uncounted == _TAKES_SPARK:
        step.matching, step.sample = traced.matching, _first(traced.sample, most)
        step.missing_column, step.uncounted = traced.missing_column, None
    if None in step.dropped_by.values():
        exact = {rule: count for rule, count in step.dropped_by.items() if count is not None}
        asked = {rule: traced.dropped_by.get(rule) for rule in step.dropped_by}
        step.dropped_by = {rule: count for rule, count in (asked | exact).items() if count}
        if traced.dropped_sample.rows:
            step.dropped_sample = _first(traced.dropped_sample, most)


def _first(rows: Rows, most: int) -> Rows:
    return Rows(
        columns=rows.columns,
        rows=rows.rows[:most],
        is_cut=rows.is_cut or len(rows.rows) > most,
        texts=rows.texts and rows.texts[:most],
        numeric_columns=rows.numeric_columns,
    )
