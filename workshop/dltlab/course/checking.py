"""Checks a lesson: runs the learner's pipeline, then has DuckDB judge what it made."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache

import msgspec

from dltlab.catalog.tables import Kind
from dltlab.course import evidence, planted_faults
from dltlab.course.course import Lesson
from dltlab.course.course_files import Check
from dltlab.course.judge import Facts, Judge, Verdict
from dltlab.course.last_check import (
    CheckStatus,
    LastCheck,
    files_checked,
    save_last_check,
    stamp_of_surroundings,
)
from dltlab.course.membership import Setback
from dltlab.course.probing import Probe
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError, Problem
from dltlab.events.results import UpdateResult
from dltlab.lab.stamps import Stamp, Versions
from dltlab.lab.update_stamps import stamp_of_update
from dltlab.project.discovery import Choices
from dltlab.project.settings import Pipeline
from dltlab.runner.runner import Runner

TIME_LIMIT_SECONDS = 300
_UPDATE_COMPLETES = "The update completes"
_FAILS_ON_PROBE = "Your source ran on the lab's data, but failed on other rows."
_LEARNERS_FAULTS = ("INVALID_SETTINGS", "NOT_TEXT", "FILE_TOO_LARGE", "TESTS_TOO_SLOW")


@dataclass(frozen=True)
class Outcome:
    lesson: Lesson
    verdicts: list[Verdict]
    update: UpdateResult

    @property
    def failure(self) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.status == "failed"), None)

    @property
    def passed(self) -> bool:
        return self.failure is None


class Examiner:
    def __init__(self, tutor: Tutor, runner: Runner, *, probes_early: bool = True) -> None:
        """An early probe runs beside the update, and is wasted if another check fails first."""
        self._tutor, self._probes_early = tutor, probes_early
        self._runner = replace(runner, time_limit=runner.time_limit or TIME_LIMIT_SECONDS)
        self._cleanup = ExitStack()
        self._probe: Probe | None = None
        self._by_target: dict[str, UpdateResult] = {}

    def check(self, lesson: Lesson) -> Outcome:
        with self._runner.holding_lab(f"the check of lesson {lesson.number}"), self._cleanup:
            self._tutor.prepare(lesson)
            began = time.time()
            before = Versions(self._tutor.lab).stamp(files_checked(self._tutor, lesson))
            update, verdicts = self._update(lesson)
            if all(verdict.status == "passed" for verdict in verdicts):
                verdicts += self.judge(lesson, lesson.plan.check, update)
            reached = {verdict.name for verdict in verdicts}
            verdicts += [
                Verdict(c.name, "skipped") for c in lesson.plan.check if c.name not in reached
            ]
            outcome = Outcome(lesson, verdicts, update)
            self._record(outcome, began, self._stamp(outcome) | before)
        return outcome

    def judge(self, lesson: Lesson, checks: Sequence[Check], update: UpdateResult) -> list[Verdict]:
        """Stops at the first failure: later ones would only be its echoes."""
        verdicts = []
        with ExitStack() as judges:
            judge_on = cache(lambda on: judges.enter_context(self._judge_on(on, lesson, update)))
            for check in checks:
                try:
                    verdicts.append(judge_on(check.on).judge(check))
                except DltlabError as error:
                    mistake = _FAILS_ON_PROBE if check.on == "probe" else None
                    verdicts.append(_failed(check.name, [error.problem], mistake))
                if verdicts[-1].status == "failed":
                    break
        return verdicts

    def _update(self, lesson: Lesson) -> tuple[UpdateResult, list[Verdict]]:
        """Under each of the lesson's targets. The first stands for them all."""
        self._by_target = {}
        for target in lesson.plan.targets:
            update, verdicts = self._update_under(target, lesson)
            if any(verdict.status == "failed" for verdict in verdicts):
                name = f"{_UPDATE_COMPLETES} under the target {target}"
                return update, [replace(verdict, name=name) for verdict in verdicts]
            self._by_target[target] = update
        if self._by_target:
            return self._by_target[lesson.plan.targets[0]], verdicts
        return self._update_under(None, lesson)

    def _update_under(
        self, target: str | None, lesson: Lesson
    ) -> tuple[UpdateResult, list[Verdict]]:
        try:
            pipeline = self._tutor.workbench.pipeline(lesson, Choices(target=target))
            version = pipeline.source_version() if pipeline else ""
        except DltlabError as error:
            return UpdateResult(), [_failed(_UPDATE_COMPLETES, [error.problem])]
        if pipeline is None:
            return UpdateResult(), []
        pipeline = msgspec.structs.replace(pipeline, continuous=False, development=True)
        if lesson.plan.probe and not self._by_target:
            probe = Probe(self._tutor, self._runner, lesson, pipeline)
            self._probe = self._cleanup.enter_context(closing(probe))
            if self._probes_early and not probe.has_results:
                probe.start()
        is_stale = self._has_stale_rows(lesson, pipeline, version)
        update = self._runner.update(pipeline, full_refresh=is_stale)
        if update.state != "COMPLETED":
            return update, [_failed(_UPDATE_COMPLETES, update.problems)]
        return update, [Verdict(_UPDATE_COMPLETES, "passed", "COMPLETED", "COMPLETED")]

    def _has_stale_rows(self, lesson: Lesson, pipeline: Pipeline, version: str) -> bool:
        if lesson.plan.solution_steps:
            return False
        tables = [t for t in self._tutor.tables_of([lesson]) if self._tutor.catalog.get(t.name)]
        versions = {
            t.source_versions
            for t in tables
            if t.kind == Kind.STREAMING_TABLE
            and (not lesson.plan.targets or t.name.namespace == pipeline.namespace)
        }
        if versions - {(version,)}:
            reason = "The streaming tables hold rows from an earlier version of your source"
        elif versions and not pipeline.imports().is_complete:
            reason = (
                "The streaming tables may be out of date, as your source loads files "
                "whose names are known only when it runs"
            )
        else:
            return False
        self._tutor.tell(f"{reason}, so this check starts them afresh, as `--full-refresh` does.")
        return True

    @contextmanager
    def _judge_on(self, subject: str, lesson: Lesson, update: UpdateResult) -> Iterator[Judge]:
        tutor = self._tutor
        if subject == "probe" and self._probe:
            self._runner.on_wait("Trying your source on other rows")
            volume, tables = self._probe.volume, self._probe.tables(update)
        else:
            volume = tutor.catalog.volume_folder(lesson.volume)
            queries = f"{lesson.plan.queries(subject)} {lesson.plan.prelude}"
            tables = evidence.stored_tables(tutor, update, queries)
            for target, its_update in self._by_target.items():
                stored = evidence.stored_tables(tutor, its_update, queries)
                tables |= {f"{target}_{name}": rows for name, rows in stored.items()}
        shown = []
        if lesson.plan.notebook and subject == "tables":
            self._runner.on_wait(f"Running {lesson.plan.notebook} as a notebook")
            quiet = Runner(tutor.lab, time_limit=self._runner.time_limit)
            shown = quiet.execute(tutor.workbench.places(lesson, [lesson.plan.notebook])[0])
            tables["answer"] = evidence.last_result(shown)
        facts = evidence.facts(tutor, lesson, update, shown)
        facts["targets"] = evidence.target_facts(self._by_target)
        if lesson.plan.fault and subject == "tables":
            self._runner.on_wait("Running your tests, with and without planted faults")
            outcomes = planted_faults.outcomes_of_tests(tutor, lesson, self._runner.time_limit)
            facts["tests"] = Facts("fault TEXT, name TEXT, outcome TEXT", outcomes)
        with closing(Judge(tutor.lab.root, volume, tables, facts)) as judge:
            judge.prepare(lesson.plan.prelude)
            yield judge

    def _stamp(self, outcome: Outcome) -> Stamp:
        stamp = stamp_of_surroundings(self._tutor, outcome.lesson)
        for update in (*self._by_target.values(), outcome.update):
            if update.start:
                stamp |= stamp_of_update(self._tutor.lab, update.start.update_id) or Stamp()
        return stamp

    def _record(self, outcome: Outcome, began: float, stamp: Stamp) -> None:
        lesson, workbench = outcome.lesson, self._tutor.workbench
        checks = [CheckStatus(verdict.name, verdict.status) for verdict in outcome.verdicts]
        with self._tutor.progress.editing() as progress:
            record = progress.of(lesson)
            record.attempts += 1
            failure = outcome.failure
            record.setback = _setback(lesson, failure, record.setback) if failure else None
            progress.last_checked = lesson.key
            last = LastCheck(record.attempts, began, checks, stamp)
            save_last_check(self._tutor.lab, lesson, last)
            if outcome.failure:
                record.stopped_by.append(outcome.failure.name)
            elif record.standing != "given" or not workbench.holds(lesson, lesson.solution):
                record.standing = "passed"


def _failed(name: str, problems: list[Problem], mistake: str | None = None) -> Verdict:
    """A fault that is not the learner's is no verdict on their work."""
    for problem in problems:
        if problem.blame == "setup" and problem.code not in _LEARNERS_FAULTS:
            raise DltlabError.of(problem)
    return Verdict(name, "failed", "COMPLETED", "FAILED", mistake=mistake, problems=tuple(problems))


def _setback(lesson: Lesson, failure: Verdict, earlier: Setback | None) -> Setback:
    mistake = failure.mistake or next((problem.code for problem in failure.problems), "")
    now = Setback(
        lesson=lesson.number, check=failure.name, mistake=mistake, since=datetime.now(UTC)
    )
    if earlier and earlier.check == failure.name:
        now.since, now.attempts = earlier.since, earlier.attempts + 1
    return now
