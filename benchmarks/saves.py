"""From a save to its verdict: in `check`, `watch` and `ui`, and for every lesson."""

import itertools
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from maintenance.page_client import PageClient

from benchmarks.bench import Bench
from benchmarks.tutorial import cold_script
from dltlab.catalog.lab import Lab
from dltlab.course.course import Course
from dltlab.course.course_files import SOLUTION
from dltlab.course.download import from_file
from dltlab.course.tutor import Tutor
from dltlab.course.verifying import place_answer, prepare_engine
from dltlab.hub.client import Hub

_GOLD = "lab/baby_names/gold.py"
_SAVES_FOR_EACH_ROUND = 5
# A person looks at the verdict before they save again.
_PAUSE_SECONDS = 1

Save = Callable[[str], float]


def save_to_verdict(bench: Bench) -> None:
    solution, edits = (bench.folder / _GOLD).read_text(), itertools.count(1)

    def typical(saver: Callable[[Bench], object], column: str = "Count") -> Callable[[], float]:
        def trial() -> float:
            (bench.folder / _GOLD).write_text(solution)
            with saver(bench) as save:
                seconds = []
                for _ in range(_SAVES_FOR_EACH_ROUND):
                    time.sleep(_PAUSE_SECONDS)
                    seconds.append(
                        save(solution.replace("= 2021", f"= 2021 AND {column} > -{next(edits)}"))
                    )
            return sorted(seconds)[len(seconds) // 2]

        return trial

    for _ in range(3):
        bench.dltlab("run", "--full-refresh")
    bench.compare(
        {
            "The cold script": lambda: cold_script(bench, "default"),
            "check after an edit to gold": typical(_checking),
            "The same in watch": typical(_watching),
            "The same in ui": typical(_in_the_page),
            "A misspelt column in watch": typical(_watching, "Cuont"),
            "A misspelt column in ui": typical(_in_the_page, "Cuont"),
        }
    )
    (bench.folder / _GOLD).write_text(solution)


@contextmanager
def _checking(bench: Bench) -> Iterator[Save]:
    def save(text: str) -> float:
        (bench.folder / _GOLD).write_text(text)
        return bench.dltlab("check", "4")

    yield save


@contextmanager
def _watching(bench: Bench) -> Iterator[Save]:
    with _running(bench, "watch", "4") as process:

        def wait_for(words: str) -> None:
            assert any(re.match(words, line) for line in process.stdout)

        def save(text: str) -> float:
            started = time.perf_counter()
            (bench.folder / _GOLD).write_text(text)
            wait_for("Not yet" if "Cuont" in text else "Passed")
            seconds = time.perf_counter() - started
            wait_for("Watching")
            return seconds

        wait_for("Watching")
        yield save


@contextmanager
def _in_the_page(bench: Bench) -> Iterator[Save]:
    with _running(bench, "ui", "--no-browser") as process:
        page = PageClient(process.stdout.readline())

        def save(text: str) -> float:
            started = 0.0

            def start() -> None:
                nonlocal started
                started = time.perf_counter()
                page.save(_GOLD, text)
                page.ask("check", lesson=4)

            page.finish(start)
            return time.perf_counter() - started

        yield save


@contextmanager
def _running(bench: Bench, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    with bench.start(bench.command(*arguments), stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


def every_lesson(bench: Bench) -> None:
    """The edit adds a comment to each source file, and so the lesson's streams begin again."""
    course, edits = Course.built_in(), itertools.count(1)
    prepare_engine(course, course.lessons)
    lab = Lab(bench.folder / "lessons").create()
    tutor = Tutor(lab, course, lambda: from_file(bench.served), lambda _: None, lambda _: None)

    def check(lesson: object) -> float:
        for file in tutor.workbench.places(lesson, lesson.solution):
            if mark := {".py": "#", ".sql": "--"}.get(file.suffix):
                file.write_text(f"{file.read_text()}{mark} edit {next(edits)}\n")
        tutor.export_if_asked(lesson)
        return bench.dltlab("check", lesson.number, "--lab", lab.root)

    try:
        for lesson in course.lessons:
            tutor.open(lesson)
            place_answer(tutor, lesson, SOLUTION)
            print(f"  The first check of lesson {lesson.number}: {check(lesson):.1f} s", flush=True)
        trials = {
            f"{each.number} {each.title}": lambda each=each: check(each) for each in course.lessons
        }
        bench.compare({"The cold script": lambda: cold_script(bench, "default")} | trials)
    finally:
        Hub(lab).broker.stop()
