"""The pytest hooks of a run that has pipeline tests. `dltlab.pytest_plugin` brings them in."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import msgspec
import pytest

from dltlab.catalog.lab import Lab
from dltlab.catalog.secrets import Secrets
from dltlab.errors import DltlabError, Problem
from dltlab.records import from_json, to_json
from dltlab.suites.collectors import CaseItem, without_repeats
from dltlab.suites.exercise import Exercise, Tally
from dltlab.suites.orders import Orders, Outcome, Summary
from dltlab.suites.reporting import problem_text, row_differences, unexercised_lines, update_lines
from dltlab.suites.suite import Suite


class PipelineTests:
    def __init__(self, config: pytest.Config, orders_file: str | None) -> None:
        orders = from_json(Path(orders_file).read_bytes(), Orders) if orders_file else Orders()
        self.suite = Suite(orders)
        config.add_cleanup(self.suite.lifetime.close)
        self._redactor = Secrets(Lab.locate(orders.lab)).redactor()
        # Gathered from the reports, which also come from pytest-xdist's workers.
        self._exercise = Exercise()
        self._outcomes: dict[str, Outcome] = {}
        self._problem: Problem | None = None

    def prepare_for(self, file: Path) -> None:
        """Before a module runs, since it may read the pipeline's configuration as it loads."""
        try:
            self.suite.begin(file)
        except Exception as error:
            problem = error.problem if isinstance(error, DltlabError) else _lost_engine(error)
            if problem is None:
                raise
            self._write_summary(problem)
            raise pytest.UsageError(self._redactor.text(problem_text(problem))) from None

    @pytest.hookimpl(tryfirst=True)  # before -k
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = without_repeats(items)

    @pytest.hookimpl(tryfirst=True)  # before any fixture
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self.suite.is_open and not isinstance(item, CaseItem):
            self.suite.begin(item.path)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        try:
            yield
        finally:
            if self.suite.is_open:
                self.suite.sandbox.note_definitions()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if call.excinfo and not item.config.getoption("fulltrace"):
            _end_at_users_code(call.excinfo)
        report = yield
        if self.suite.is_open and call.when == "call":
            sandbox = self.suite.sandbox
            vars(report)["dltlab_tallies"] = to_json(sandbox.exercise.tallies).decode()
            # Many a test ignores the status, and then fails for a reason that says nothing.
            updates = enumerate(sandbox.updates, start=1)
            if report.failed and (lines := [x for n, u in updates for x in update_lines(n, u)]):
                report.sections.append(("Pipeline updates", "\n".join(lines)))
        error = call.excinfo.value if call.excinfo else None
        if isinstance(error, DltlabError) and error.problem.blame == "setup":
            vars(report)["dltlab_problem"] = to_json(error.problem).decode()
        if report.failed and (lost := _lost_engine(error) or self._lost_in_an_update()):
            vars(report)["dltlab_problem"] = to_json(lost).decode()
            report.longrepr, item.session.shouldstop = problem_text(lost), "the engine stopped"
        self._redact(report)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if tallies := vars(report).get("dltlab_tallies"):
            self._exercise.merge(msgspec.json.decode(tallies, type=dict[str, Tally]))
        if problem := vars(report).get("dltlab_problem"):
            self._problem = self._problem or from_json(problem, Problem)
        if report.when == "call" or not report.passed:
            message = report.longreprtext if report.failed else None
            outcome = Outcome(report.nodeid, report.outcome, round(report.duration, 3), message)
            self._outcomes[report.nodeid] = outcome

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._redact(report)
        if report.failed:
            self._outcomes[report.nodeid] = Outcome(report.nodeid, "failed", 0, report.longreprtext)

    def pytest_assertrepr_compare(self, op: str, left: Any, right: Any) -> list[str] | None:
        """For lists of Spark's rows, of which pytest would show only the first that differs."""
        if op != "==" or not (isinstance(left, list) and isinstance(right, list)):
            return None
        rows = [*left, *right]
        columns = next((row.__fields__ for row in rows if hasattr(row, "__fields__")), None)
        if not columns or not all(isinstance(r, tuple) and len(r) == len(columns) for r in rows):
            return None
        sides = {"only left": left, "only right": right}
        table = row_differences(columns, sides, self._redactor.text)
        return ["the rows differ", *table] if table else ["the same rows are in another order"]

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for left in self._exercise.unexercised():
            terminalreporter.section(f"not exercised in {left.pipeline}")
            for line in unexercised_lines(left):
                terminalreporter.line(line)

    def pytest_sessionfinish(self) -> None:
        self._write_summary(None)

    def _lost_in_an_update(self) -> Problem | None:
        updates = self.suite.sandbox.updates if self.suite.is_open else []
        return next((p for each in updates for p in each.problems if p.code == "ENGINE_LOST"), None)

    def _write_summary(self, problem: Problem | None) -> None:
        self._problem = self._problem or problem
        if file := self.suite.orders.summary_file:
            tests = list(self._outcomes.values())
            file.write_bytes(to_json(Summary(tests, self._exercise.unexercised(), self._problem)))

    def _redact(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if not self._redactor:
            return
        report.sections[:] = [(title, self._redactor.text(text)) for title, text in report.sections]
        if (
            report.failed
            and (hidden := self._redactor.text(report.longreprtext)) != report.longreprtext
        ):
            report.longrepr = hidden


def _lost_engine(error: BaseException | None) -> Problem | None:
    if error is None or not type(error).__module__.startswith("pyspark"):
        return None
    from dltlab.pipeline.diagnosis.problems import ENGINE_LOST, is_engine_lost

    return ENGINE_LOST if is_engine_lost(error) else None


def _end_at_users_code(failure: pytest.ExceptionInfo[BaseException]) -> None:
    """The frames of pyspark, gRPC and dltlab, and Java's stack, tell a test's author nothing."""
    error = failure.value
    if not type(error).__module__.startswith(("pyspark", "dltlab")):
        return
    from dltlab.pipeline.diagnosis.locations import is_users

    entry, last_own = failure.tb, None
    while entry:
        last_own = entry if is_users(entry.tb_frame.f_code.co_filename) else last_own
        entry = entry.tb_next  # type: ignore[assignment]
    if last_own:
        last_own.tb_next = None
    vars(error)["_display_stacktrace"] = False
