import shutil
import subprocess
from pathlib import Path

import pytest

from dltlab.engine.control import Engine
from dltlab.errors import DltlabError


def test_the_quick_tier_cannot_start_java(pytestconfig):
    if not pytestconfig.getoption("quick"):
        pytest.skip("only with --quick")
    with pytest.raises(DltlabError, match="JAVA_HOME_UNUSABLE"):
        Engine.warm().start(print)


def test_the_script_passes_its_arguments_on(project):
    """In a checkout whose Python only says what it was asked."""
    project.write("scripts/environment.sh", 'venv="$root/venv"; ensure_environment() { :; }')
    project.write("venv/bin/python", '#!/bin/sh\nprintf "%s\\n" "$@"').chmod(0o755)
    script = shutil.copy(Path(__file__).parents[1] / "scripts/test", project.folder / "scripts")
    asked = subprocess.check_output([script, "-k", "a b"], text=True).splitlines()
    assert ("pytest" in asked, asked[-2:]) == (True, ["-k", "a b"])
