"""The process that tells the class of each change, so that no command waits for the network."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from dltlab.catalog.lab import Lab
from dltlab.classroom.live import client
from dltlab.course.membership import MembershipFile

# After the last change that did not arrive. Then the next command, or the page, starts another.
PATIENCE_SECONDS = 7 * 24 * 3600
# Changes come in bursts, and a new process for each would slow the learner's machine.
_STAY_SECONDS = 30
_LOOK_SECONDS = 0.25
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 15


def pause_after(seconds_of_failure: float) -> float:
    return min(max(seconds_of_failure / 10, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)


def follow() -> bool:
    """Until nothing has been due for a while. False if it has given up instead."""
    tried: tuple[int, str] | None = None
    changed_at = next_try = time.monotonic()
    while True:
        # This follows a lab that is renamed, and refuses one that a newer dltlab has upgraded.
        lab = Lab.locate(Path.cwd())
        delivery, now = MembershipFile(lab).delivery(), time.monotonic()
        if delivery is None or delivery.state in ("left", "paused"):
            return True
        membership = delivery.membership
        if not delivery.is_due:
            tried = None
            if now - changed_at > _STAY_SECONDS:
                return True
        elif (due := (membership.changes, delivery.state)) != tried:
            client.deliver(lab)
            tried, changed_at = due, time.monotonic()
            next_try = changed_at + pause_after(0)
        elif now - changed_at > PATIENCE_SECONDS:
            return False
        elif now >= next_try:
            if client.answers(membership.address):  # packing the sources takes longer than asking
                client.deliver(lab)
            next_try = time.monotonic() + pause_after(now - changed_at)
        time.sleep(_LOOK_SECONDS)


def main(lock: int) -> None:
    with suppress(FileNotFoundError):  # the lab was deleted
        if follow():
            # A change that found the lock held a moment ago has started no other sender.
            os.close(lock)
            MembershipFile(Lab(Path.cwd())).wake_sender()


if __name__ == "__main__":
    _, _lab_for_ps, descriptor = sys.argv
    main(int(descriptor))
