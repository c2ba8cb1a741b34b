"""`test`."""

import sys
from pathlib import Path

import msgspec

from dltlab.cli import terminal
from dltlab.cli.actions.context import find_lab
from dltlab.cli.actions.target import Target
from dltlab.cli.views import documents
from dltlab.operations.tests import NO_TEST_RAN, await_engine, run_tests
from dltlab.suites.launching import chosen_tests
from dltlab.suites.orders import Orders


def test(
    paths: list[str], target: Target, keyword: str | None, mark: str | None, junit_xml: Path | None
) -> None:
    orders = Orders(choices=target.choices(), mounts=target.mounts(), lab=find_lab().root)
    tests, orders = chosen_tests(paths, orders)
    flags = {"-k": keyword, "-m": mark, "--junit-xml": junit_xml}
    arguments = [word for flag, value in flags.items() if value for word in (flag, str(value))]
    with terminal.spinner() as waiting:
        await_engine(waiting)
    tested = run_tests(tests, orders, sys.stderr if terminal.wants_json else sys.stdout, arguments)
    summary, has_passed, is_stopped = tested.summary, tested.has_passed, tested.is_stopped
    if not (summary.tests or is_stopped):
        terminal.remark(NO_TEST_RAN, "red")
    terminal.emit_json(
        msgspec.to_builtins({"tests": summary.tests, "unexercised": summary.unexercised})
        | {"state": "PASSED" if has_passed else "FAILED"}
        | {"error": summary.problem and documents.problem(summary.problem)}
    )
    if not has_passed:
        raise SystemExit(2 if is_stopped else 1)
