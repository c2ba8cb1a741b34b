"""Single key presses, without Enter."""

import os
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def key_reader() -> Iterator[Callable[[float], str | None]]:
    """Gives a function that waits that many seconds for a key. Keys typed meanwhile are kept."""
    descriptor = sys.stdin.fileno()
    before = termios.tcgetattr(descriptor) if os.isatty(descriptor) else None

    def read(seconds: float) -> str | None:
        if not select.select([descriptor], [], [], seconds)[0]:
            return None
        if key := os.read(descriptor, 1):
            return key.decode(errors="ignore").lower()
        time.sleep(seconds)  # the input has ended, as in a container without a terminal
        return None

    try:
        if before:
            tty.setcbreak(descriptor, termios.TCSANOW)
        yield read
    finally:
        if before:
            termios.tcsetattr(descriptor, termios.TCSADRAIN, before)
