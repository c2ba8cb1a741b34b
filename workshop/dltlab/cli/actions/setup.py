"""A place on the PATH, and a Jupyter kernel."""

import json
import os
import shlex
import sys
from importlib import util
from pathlib import Path

from dltlab.atomic import replace_file
from dltlab.cli import invocation, terminal
from dltlab.errors import DltlabError
from dltlab.project.installing import install_command


def offer_path() -> None:
    script = invocation.launcher()
    link = Path.home() / ".local" / "bin" / "dltlab"
    if script is None or invocation.is_on_path(script) or os.path.lexists(link):
        return
    question = f"Link {link} to this script, so that you can type just `dltlab`?"
    if not (terminal.can_ask() and terminal.confirm(question, default=True)):
        folder, target = shlex.quote(str(link.parent)), shlex.quote(str(script.resolve()))
        terminal.remark(
            f"To put dltlab on your PATH: `mkdir -p {folder} && ln -s {target} {folder}`"
        )
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(script.resolve())
    if not invocation.is_on_path(script):
        terminal.remark(
            "That folder is not on your PATH yet. Add this line to your shell's start-up file: "
            '`export PATH="$HOME/.local/bin:$PATH"`'
        )


def install_kernel() -> None:
    if util.find_spec("ipykernel") is None:
        hint = f"Run `{install_command(['ipykernel'])}`, and then this command again."
        raise DltlabError("NO_IPYKERNEL", "A Jupyter kernel needs the package ipykernel.", hint)
    from jupyter_core.paths import jupyter_data_dir

    file = Path(jupyter_data_dir()) / "kernels" / "dltlab" / "kernel.json"
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    specification = {
        "argv": [*command, "--ext=dltlab.jupyter"],
        "display_name": "dltlab",
        "language": "python",
        "env": {"TZ": "UTC"},
    }
    replace_file(file, json.dumps(specification, indent=2))
    terminal.say(f"Wrote {file}")
    terminal.say("In Jupyter or your editor, choose the kernel named dltlab.")
