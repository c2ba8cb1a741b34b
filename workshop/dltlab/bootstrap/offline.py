"""Installs dltlab from an unpacked offline bundle. The bundle's `install.py` calls it."""

import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from dltlab.bootstrap.stages import (
    Stage,
    StageError,
    compile_in_background,
    packages_in,
    run_stages,
)


def install(bundle: Path) -> None:
    wheels, environment = bundle / "wheels", bundle / "environment"
    python = str(environment / "bin" / "python")
    venv.create(environment, symlinks=True, clear=True)
    pip = [python, "-I", str(max(wheels.glob("pip-*.whl")) / "pip"), "--isolated", "install"]
    sources = ["--no-index", "--disable-pip-version-check", "--find-links", str(wheels)]
    stage = Stage(
        "Installing dltlab",
        [*pip, "--no-compile", *sources, "dltlab"],
        lambda _: f"{len(packages_in(environment))} packages in place",
    )
    try:
        run_stages([stage])
    except StageError as error:
        print(error, file=sys.stderr)
        if "No matching distribution" in str(error):
            sys.exit(
                "This bundle has no packages for Python {}.{} on this kind of machine. "
                "Ask your instructor which Python it is for.".format(*sys.version_info)
            )
        sys.exit("Mend the cause above, and run the same command again.")
    where = [python, "-I", "-c", "from dltlab.engine.home import home; print(home())"]
    home = Path(subprocess.check_output(where, text=True).strip())
    (home / "jars").mkdir(parents=True, exist_ok=True)
    for file in [*bundle.glob("jars/*.jar"), *bundle.glob("baby-names.csv")]:
        shutil.copyfile(file, home / file.relative_to(bundle))
    compile_in_background(python)
    print("Done. Leave this folder where it is. In each new terminal, first run:\n")
    print(f"    source {shlex.quote(str(environment / 'bin' / 'activate'))}\n")
    print("Then begin with: dltlab lesson 1")
