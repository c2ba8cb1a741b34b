"""Runs dltlab's commands in this process, for tests that need very many of them."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cache

import pytest
import typer

from dltlab.cli import app, invocation, terminal
from dltlab.errors import DltlabError
from support.project import Ran


def run(lab, *words):
    """An error's code is the last word of `err`."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        # What a command sets for the rest of its process's life.
        for name in ("out", "wants_json", "redactor"):
            patch.setattr(terminal, name, getattr(terminal, name))
        for name in ("chosen_lab", "chosen_course"):
            patch.setattr(invocation, name, None)
        patch.setattr(sys, "meta_path", list(sys.meta_path))
        patch.setattr(sys, "stdin", io.StringIO())
        try:
            _command()(["--lab", str(lab), *map(str, words)], prog_name="dltlab")
        except SystemExit as ending:
            status = ending.code
        except DltlabError as error:
            status = 2
            print(error.problem.message, error.code, file=err)
    return Ran(status, out.getvalue(), err.getvalue())


@cache
def _command():
    return typer.main.get_command(app.app)
