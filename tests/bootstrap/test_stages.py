import subprocess
import sys
from pathlib import Path

import pytest

import dltlab
from dltlab.bootstrap import stages
from dltlab.bootstrap.checkout import Installation
from dltlab.bootstrap.stages import Stage, StageError, run_stages


def stage(name, script, **options):
    return Stage(name, ["sh", "-c", script], lambda printed: f"{len(printed)} lines", **options)


def test_stages_run_side_by_side_and_say_how_far_they_are(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(stages, "_LOG_SECONDS", 0)
    flag = tmp_path / "flag"
    waits = stage("First", f"until [ -e {flag} ]; do sleep 0.05; done")
    run_stages([waits, stage("Second", f"echo a; echo b; sleep 0.8; touch {flag}")])
    log = capsys.readouterr().err
    assert "First: 0 lines | Second: 2 lines" in log
    assert "First: done" in log


def test_a_failure_shows_its_cause_and_lets_the_others_finish(tmp_path):
    failing = stage("Spark", "echo certificate verify failed; exit 1")
    with pytest.raises(StageError, match="certificate verify failed\nSpark: failed"):
        run_stages([failing, stage("Others", f"sleep 0.3; touch {tmp_path}/done")])
    assert (tmp_path / "done").exists()


def test_a_stage_that_can_wait_only_says_why_it_failed(capsys):
    run_stages([stage("JARs", "echo No network.; exit 1", is_needed=False)])
    assert "JARs: left for later. No network." in capsys.readouterr().err


def test_a_half_installed_package_is_installed_again(project):
    packages = "lib/python3.11/site-packages"
    whole = project.write(f"{packages}/whole-1.dist-info/INSTALLER", "pip")
    half = project.write(f"{packages}/half-1.dist-info/METADATA", "Name: half")
    Installation(project.folder, project.folder, project.folder, None)._forget_half_installed()
    assert (whole.exists(), half.parent.exists()) == (True, False)


def test_it_needs_no_package():
    modules = "import dltlab.bootstrap.checkout, dltlab.bootstrap.offline"
    command = [sys.executable, "-S", "-c", modules]
    assert subprocess.run(command, cwd=Path(dltlab.__file__).parents[1]).returncode == 0
