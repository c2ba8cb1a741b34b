"""The docs' commands run, their links lead somewhere, and the reference is current."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from maintenance.docs import commands, reference

from support.project import DLTLAB

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (file|not run): (.*?) -->\n)?```(\w+)\n((?s:.*?))```")
SAMPLE = "Year,First Name,County,Sex,Count\n2021,IVY,Erie,F,5\n"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```sh" in p.read_text()], ids=lambda p: p.stem
)
def test_commands_run(project, server, page):
    url = server.serve("/rows.csv", SAMPLE.encode())
    environment = os.environ | {"PATH": f"{DLTLAB.parent}:{os.environ['PATH']}", "DLTLAB_URL": url}
    for mark, name, language, text in BLOCK.findall(page.read_text()):
        if mark == "file":
            project.write(name, text)
        for line in text.splitlines() if language == "sh" else ():
            # `course verify` has tests of its own, and is slow.
            if mark or "course verify" in line:
                line = (
                    f"{line} --help"
                    if line.startswith("dltlab")
                    else f"test -x {ROOT}/{line.split()[0]}"
                )
            ran = subprocess.run(
                shlex.split(line), cwd=project.folder, env=environment, capture_output=True
            )
            assert ran.returncode == 0, (line, ran.stdout, ran.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run scripts/update-docs"


def test_every_commands_help_has_an_example_of_itself():
    assert [path for path, command in commands() if f"Example: {path}" not in command.epilog] == []
