"""Tries a learner's source on the lesson's probe files, while the real update runs."""

import hashlib
import shutil
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow
import pyarrow.parquet

from dltlab.course.course import Lesson
from dltlab.course.tutor import Tutor
from dltlab.pipeline.results import UpdateResult
from dltlab.pipeline.settings import Pipeline
from dltlab.runner.runner import Runner


class Probe:
    def __init__(self, tutor: Tutor, runner: Runner, lesson: Lesson, pipeline: Pipeline) -> None:
        self.volume = tutor.course.data / (lesson.plan.probe or "")
        mounts = {"/Volumes/" + lesson.plan.volume.replace(".", "/"): self.volume}
        self._runner = Runner(tutor.lab, mounts, time_limit=runner.time_limit)
        self._pipeline = pipeline
        checks = [check for check in lesson.plan.check if check.on == "probe"]
        self._wanted_by = " ".join(f"{c.found} {c.expected} {c.clue}" for c in checks)
        self._folder = tutor.lab.store / "probes" / lesson.key
        files = [file.read_bytes() for file in sorted(self.volume.rglob("*")) if file.is_file()]
        own = [file.read_bytes() for file in sorted(tutor.workbench.folder(lesson).glob("*.py"))]
        made_from = (pipeline.source_version(), pipeline.namespace, files, own, self._wanted_by)
        self._stamp = self._folder / hashlib.sha256(repr(made_from).encode()).hexdigest()
        self._running: Future[None] | None = None
        if not self._stamp.exists():
            self._start()

    def tables(self, update: UpdateResult) -> dict[str, pyarrow.Table]:
        """The last results hold if the source is the same, and the update could reuse it all."""
        tables = [d for d in update.datasets.values() if d.info.kind != "view"]
        if self._running is None and not all(dataset.reused for dataset in tables):
            self._start()
        if self._running:
            self._running.result()
        files = self._folder.glob("*.parquet")
        return {file.stem: pyarrow.parquet.ParquetFile(file).read() for file in files}

    def close(self) -> None:
        self._runner.abandon()
        if self._running:
            self._running.exception()

    def _start(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True)
        pool = ThreadPoolExecutor(1)
        self._running = pool.submit(self._run)
        pool.shutdown(wait=False)

    def _run(self) -> None:
        self._runner.probe(self._pipeline, self._folder, self._wanted_by)
        self._stamp.touch()
