"""Each limit on a file's size, far past its figure, through each way in.

Java is out of reach here, so a refusal that waited for the engine would show as another error.
"""

import gzip
import json
import os
import shutil
import struct
import zipfile
from pathlib import Path

import pytest

from dltlab.course.course import Course
from dltlab.course.download import for_practice
from dltlab.course.tutor import Tutor
from dltlab.course.watching import snapshot
from dltlab.errors import DltlabError
from dltlab.hub.event_files import events_in
from dltlab.text import piped_lines
from dltlab.ui.state.context import PageContext
from support.capped import capped, sparse
from support.page import Tab
from support.web_server import Reply

pytestmark = pytest.mark.slow

TABLE = "import dlt\n@dlt.table\ndef t(): pass\n"
TOO_LARGE, NOT_A_FILE = "larger than 10 MB", "a pipe or a device"


@pytest.fixture(autouse=True)
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / ".no-java"))
    monkeypatch.setenv("DLTLAB_HOME", str(tmp_path / ".home"))


@pytest.fixture
def tutor(project):
    tutor = Tutor(project.lab.create(), Course.built_in(), for_practice, print, print)
    tutor.open(tutor.lesson(2))
    return tutor


def huge(file):
    sparse(file, start=TABLE.encode())


def pipe(file):
    os.mkfifo(file)


def endless(file):
    file.symlink_to("/dev/zero")


def put(make, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    make(file)


def assert_refused(project, command, words, **options):
    ran = capped(project, *command.split(), **options)
    assert ran.status != 0 and words in ran.text, ran.text


@pytest.mark.parametrize(
    ("make", "name", "command"),
    [
        (huge, "p/main.py", "run p/main.py"),
        (huge, "p/main.py", "run p/main.py --dry-run"),
        (huge, "p/other.ipynb", "run p"),
        (huge, "p/other.sql", "run p"),
        (huge, "p/deeper.py", "run p/main.py"),
        (huge, "p/deeper.py", "preview t listing.json"),
        (huge, "p/pipeline.json", "run p"),
        (huge, "p/databricks.yml", "run p/databricks.yml"),
        (huge, "p/called.py", "exec p/called.py"),
        (huge, "p/called.py", "exec p/notebook.py"),
        (huge, "p/deeper.py", "exec p/rules.py"),
        (huge, "p/deeper.py", "export p/main.py --out out"),
        (huge, "p/test_main.py", "test p"),
        (huge, "p/deeper.py", "test listing.json"),
        (huge, "p/main.unit_tests.yml", "test p"),
        (pipe, "p/main.py", "run p/main.py"),
        (pipe, "p/main.py", "run listing.json"),
        (pipe, "p/pipeline.json", "run p"),
        (pipe, "p/called.py", "exec p/notebook.py"),
        (endless, "p/other.py", "run p"),
        (endless, "p/main.py", "export listing.json --out out"),
        (endless, "events.json", "hub send space topic events.json"),
    ],
)
def test_source_and_settings(project, make, name, command):
    project.write("README.md", "")
    project.write("p/main.py", "import rules\n" + TABLE)
    project.write("p/rules.py", "import deeper")
    project.write("p/notebook.py", "# Databricks notebook source\n# MAGIC %run ./called")
    project.write("listing.json", json.dumps({"libraries": [{"glob": {"include": "p/main.py"}}]}))
    put(make, project.folder / name)
    assert_refused(project, command, TOO_LARGE if make is huge else NOT_A_FILE)


def test_a_dump_of_data_beside_the_source_is_named_and_not_read(project):
    project.write("p/main.py", TABLE)
    sparse(project.folder / "p/dump.sql", start=b"CREATE TABLE t (a INT);\nINSERT INTO t VALUES (")
    ran = capped(project, "export", "p", "--out", "out")
    assert ran.status == 0 and "`dump.sql`: it is a dump of data" in ran.text


@pytest.mark.parametrize(
    ("make", "name", "command", "words"),
    [
        (huge, "bronze.py", "check", TOO_LARGE),
        (huge, "rules.py", "check", TOO_LARGE),
        (huge, "pipeline.json", "check", TOO_LARGE),
        (pipe, "bronze.py", "check", NOT_A_FILE),
        (huge, "rules.py", "submit --name A", "the limit of a hand-in"),
        (huge, "notes.md", "submit --name A", "the limit of a hand-in"),
    ],
)
def test_a_learners_files(project, tutor, make, name, command, words):
    project.write("lab/baby_names/bronze.py", "import rules\n" + TABLE)
    put(make, project.lab.root / "baby_names" / name)
    assert_refused(project, command, words)
    assert snapshot(tutor, tutor.lesson(2)) == snapshot(tutor, tutor.lesson(2))


def test_the_page_lists_a_huge_file_and_neither_opens_nor_replaces_it(project):
    project.write("p/main.py", "import rules\n" + TABLE)
    huge(project.folder / "p/rules.py")
    tab = Tab(PageContext(project.lab.create(), None, [project.folder / "p"])).enter()
    assert "source/rules.py" in tab.topics()["files"]
    assert tab.refusal("read", key="source/rules.py") == "FILE_TOO_LARGE"
    assert tab.refusal("save", key="source/rules.py", text="", base=None) == "FILE_TOO_LARGE"
    assert TOO_LARGE in str(tab.finish("run", run={}))


@pytest.mark.parametrize(
    "name", ["course.toml", "01-shelf/lesson.md", "03-count/starter/total.sql"]
)
def test_a_courses_files(project, name):
    course = shutil.copytree(Path(__file__).parent / "course/tiny_course", project.folder / "tiny")
    put(huge, course / name)
    assert_refused(project, f"lesson {3 if 'count' in name else 1} --course tiny", TOO_LARGE)


def bomb(file, names, megabytes, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name in names:
            with archive.open(name, "w") as member:
                for _ in range(megabytes):
                    member.write(bytes(2**20))
    return file


def understate(file):
    """Has the archive's directory say that its one member is small."""
    data = bytearray(file.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, 100)
    file.write_bytes(data)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (huge, "larger than 200 MB"),
        (lambda file: bomb(file, ["a.python"], 50), TOO_LARGE),
        (lambda file: bomb(file, [f"{n}.python" for n in range(30)], 9), "larger than 200 MB"),
        (lambda file: understate(bomb(file, ["a.python"], 600)), "not a Databricks archive"),
        (lambda file: bomb(file, ["a.python"], 1, zipfile.ZIP_BZIP2), "not a Databricks archive"),
    ],
    ids=["huge", "a large member", "many members", "a false size", "bzip2"],
)
def test_an_archive(project, make, words):
    make(project.folder / "course.dbc")
    assert_refused(project, "run course.dbc", words, most_bytes=400 * 2**20)


def test_hand_ins_that_an_instructor_receives(project):
    huge(project.folder / "inbox/huge.zip")
    bomb(project.folder / "inbox/bomb.zip", ["hand-in.json"], 600)
    endless(project.folder / "inbox/endless.zip")
    ran = capped(project, "class", "report", "inbox", most_bytes=400 * 2**20)
    assert "is over 5 MB" in ran.text and "is too large when unpacked" in ran.text


@pytest.mark.parametrize(
    ("make", "command", "words"),
    [
        (huge, "download --file data", "is over 200 MB"),
        (pipe, "download --file data", "There is no file"),
        (huge, "hub send space topic data", "larger than 500 MB"),
        (pipe, "submit --name A --out data", "is no hand-in"),
    ],
)
def test_files_of_data(project, make, command, words):
    project.lab.create()
    make(project.folder / "data")
    assert_refused(project, command, words)


def test_a_courses_data(project):
    course = shutil.copytree(Path(__file__).parent / "course/tiny_course", project.folder / "tiny")
    put(huge, course / "data/first.csv")
    assert_refused(project, "lesson 3 --course tiny", "larger than 200 MB")


def test_a_download_that_unpacks_to_five_gigabytes(project, server):
    reply = Reply(gzip.compress(bytes(2**20)) * 5000, headers={"Content-Encoding": "gzip"})
    address = server.serve("/rows.csv", reply)
    assert_refused(project, "download", "is over 200 MB", env={"DLTLAB_URL": address})


def test_a_piped_event_without_an_end(monkeypatch):
    with Path("/dev/zero").open() as zeros, pytest.raises(DltlabError, match="EVENT_TOO_LARGE"):
        monkeypatch.setattr("sys.stdin", zeros)
        next(events_in(piped_lines(), "standard input"))
