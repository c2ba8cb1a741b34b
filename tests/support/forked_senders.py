"""Starts real senders by forking one process that has done their imports, which take 0.4 s."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from dltlab.classroom.live import sender
from dltlab.engine import control


@contextmanager
def forked_senders():
    ours, theirs = socket.socketpair()

    def spawn(arguments, folder, *others, real=control.spawn_detached, **options):
        if sender.__name__ not in arguments:
            return real(arguments, folder, *others, **options)
        socket.send_fds(ours, [os.fsencode(folder)], options["inherited"])
        assert ours.recv(1)
        return None

    # `support.live_class.senders` knows a sender by the last word.
    words = [sys.executable, "-P", __file__, sender.__name__]
    with (
        subprocess.Popen(words, stdin=theirs, cwd="/"),
        ours,
        pytest.MonkeyPatch.context() as patch,
    ):
        theirs.close()
        patch.setattr(control, "spawn_detached", spawn)
        yield


def _fork_on_request(requests):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no child has to be waited for
    os.fsync = lambda _: None  # no test cuts the power
    sender._LOOK_SECONDS, sender._SHORTEST_PAUSE_SECONDS = 0.04, 0.1
    while (request := socket.recv_fds(requests, 4096, 1))[0]:
        folder, [lock], *_ = request
        if os.fork() == 0:
            os.chdir(folder)
            requests.send(b".")
            requests.close()
            sender.main(lock)
            return
        os.close(lock)


if __name__ == "__main__":
    _fork_on_request(socket.socket(fileno=sys.stdin.fileno()))
