"""The docs' commands run, their links lead somewhere, and the reference is current."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import pytest
import typer.main
from maintenance.docs import commands, reference

from dltlab.cli.app import app
from dltlab.course.download import kept_on_this_machine
from support.project import DLTLAB

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- file: (.*?) -->\n)?```(\w+)\n((?s:.*?))```")
SAMPLE = "Year,First Name,County,Sex,Count\n2021,IVY,Erie,F,5\n"
# Commands that cannot be run as the docs give them, each with the test that runs it otherwise.
STAND_INS = {
    "scripts/test": "test_tiers.py::test_the_script_passes_its_arguments_on",
    "scripts/benchmark": "test_benchmarks.py::test_a_round_of_one_suite",
    "dltlab bundle": "classroom/test_offline_bundle.py::test_a_bundle_holds_the_wheels_the_jars_and_the_data",
    "sudo dltlab room up": "classroom/hosted/test_room.py::test_a_seat_signs_in_and_lands_in_lesson_1",
    "sudo dltlab room down": "classroom/hosted/test_room.py::test_down_archives_all_work_and_removes_only_the_room",
}
ONLY_PARSED = tuple(STAND_INS)


def lines_of(page):
    blocks = BLOCK.findall(page.read_text())
    return [line for _, language, text in blocks if language == "sh" for line in text.splitlines()]


@pytest.fixture
def tidied(project):
    yield project
    project.cli("hub", "stop")
    kept_on_this_machine().unlink(missing_ok=True)  # other tests count on having no data


@pytest.mark.jvm
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(not line.startswith(ONLY_PARSED) for line in lines_of(page))],
    ids=lambda page: page.stem,
)
def test_commands_run(tidied, server, page):
    url = server.serve("/rows.csv", SAMPLE.encode())
    environment = os.environ | {"PATH": f"{DLTLAB.parent}:{os.environ['PATH']}", "DLTLAB_URL": url}
    for name, language, text in BLOCK.findall(page.read_text()):
        if name:
            tidied.write(name, text)
        for line in text.splitlines() if language == "sh" else ():
            if not line.startswith(ONLY_PARSED):
                # The checkout's launcher would make an environment beside the one under test.
                words = shlex.split(line.replace("scripts/dltlab", "dltlab"))
                ran = subprocess.run(words, cwd=tidied.folder, env=environment, capture_output=True)
                assert ran.returncode == 0, (line, ran.stdout, ran.stderr)


def parses(line):
    """Whether the command's own parser accepts it. Nothing is carried out."""
    program, *arguments = shlex.split(line.removeprefix("sudo "))
    if program.startswith("scripts/") and not os.access(ROOT / program, os.X_OK):
        return False
    if program == "scripts/test":
        command = [sys.executable, "-m", "pytest", "--noconftest", "--markers", *arguments]
        return subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        if program == "scripts/benchmark":
            parse = ArgumentParser.parse_args
            patch.setattr(
                ArgumentParser, "parse_args", lambda p: parse(p, arguments) and sys.exit(0)
            )
            runpy.run_module("benchmarks")
        else:
            dltlab = typer.main.get_command(app)
            for command in (dltlab, *(command for _, command in commands(dltlab))):
                command.callback = None
            dltlab.main(arguments)
    return ended.value.code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "line", [line for page in PAGES for line in lines_of(page) if line.startswith(ONLY_PARSED)]
)
def test_a_command_that_cannot_be_run_is_parsed(line):
    assert parses(line)
    assert not parses(f"{line} --no-such-flag")
    [(file, test)] = [STAND_INS[start].split("::") for start in STAND_INS if line.startswith(start)]
    assert f"def {test}(" in (ROOT / "tests" / file).read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run scripts/update-docs"


def test_every_commands_help_has_an_example_of_itself():
    assert [path for path, command in commands() if f"Example: {path}" not in command.epilog] == []
