"""Installs dltlab from the folder that this file is in. Run it as: python3 install.py

It becomes the bundle's `install.py`, so it uses the standard library alone.
"""

import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path


def main() -> None:
    here = Path(__file__).resolve().parent
    wheels, environment = here / "wheels", here / "environment"
    python = str(environment / "bin" / "python")
    print("Installing dltlab. This takes about a minute.", flush=True)
    venv.create(environment, symlinks=True, clear=True)
    pip = [python, str(max(wheels.glob("pip-*.whl")) / "pip"), "--isolated", "install", "--quiet"]
    sources = ["--no-index", "--disable-pip-version-check", "--find-links", str(wheels)]
    if subprocess.run([*pip, *sources, "dltlab"]).returncode:
        sys.exit(
            "This bundle has no packages for Python {}.{} on this kind of machine. "
            "Ask your instructor which Python it is for.".format(*sys.version_info)
        )
    where = [python, "-c", "from dltlab.engine.home import home; print(home())"]
    home = Path(subprocess.check_output(where, text=True).strip())
    shutil.copytree(here / "jars", home / "jars", dirs_exist_ok=True)
    if (here / "baby-names.csv").exists():
        shutil.copyfile(here / "baby-names.csv", home / "baby-names.csv")
    print("Done. Leave this folder where it is. In each new terminal, first run:\n")
    print(f"    source {shlex.quote(str(environment / 'bin' / 'activate'))}\n")
    print("Then begin with: dltlab lesson 1")


if __name__ == "__main__":
    main()
