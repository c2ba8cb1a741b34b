"""Run as a seat: makes its lab, and joins the live class. The code comes on standard input."""

import os
import sys
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.classroom.live.client import join
from dltlab.classroom.live.protocol import plain_code
from dltlab.course.membership import MembershipFile


def join_as_seat(lab: Lab, address: str, code: str, seat: str) -> None:
    """When the room restarts, a learner keeps the name that they chose, or stays away."""
    file = MembershipFile(lab)
    earlier = file.read()
    if earlier is None or earlier.code != plain_code(code):
        join(lab, address, code, seat)
    elif earlier.has_left:
        with file.editing() as membership:
            membership.address = address
    else:
        join(lab, address, code, earlier.name)


if __name__ == "__main__":
    _, address, name = sys.argv
    Path(os.environ["TMPDIR"]).mkdir(parents=True, exist_ok=True)
    join_as_seat(Lab(Path(os.environ["DLTLAB_LAB"])), address, sys.stdin.read(), name)
