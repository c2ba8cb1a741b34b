"""Run as a seat: makes its lab, and joins the live class. The code comes on standard input."""

import os
import sys
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.classroom.live.client import join

if __name__ == "__main__":
    _, address, name = sys.argv
    Path(os.environ["TMPDIR"]).mkdir(parents=True, exist_ok=True)
    join(Lab(Path(os.environ["DLTLAB_LAB"])), address, sys.stdin.read(), name)
