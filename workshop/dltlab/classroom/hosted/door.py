"""What the hub starts for a seat: jupyter-server-proxy, in front of that seat's `dltlab ui`.

All seats share one origin, so a page that one seat served to another's browser could act as that
other. The door lets in only the seat's owner, and the seat's own code must not be able to replace
it. So it is given its socket by the hub, hides it from its own user, and reads no settings file.
"""

import ctypes
import os
import resource
import secrets
import socket
import sys
from contextlib import suppress
from pathlib import Path

_PR_SET_DUMPABLE = 4
_MOST_THREADS = 2048
_START_SECONDS = 120
# jupyter-server-proxy starts a program again only if it failed, and does so without a pause.
_ALWAYS_FAIL = ("/bin/sh", "-c", '"$@"; sleep 1; exit 1', "page")


def main(listener: socket.socket) -> None:
    _restrain_the_seat()
    # No process of the same user can now trace this one, or take its descriptors or environment.
    if ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, *[ctypes.c_ulong(0)] * 4):
        sys.exit("The door could not be shielded from its seat.")
    # Only now, since they take a second.
    from jupyter_server_proxy.standalone.app import StandaloneProxyServer
    from tornado.httpserver import HTTPServer
    from tornado.ioloop import IOLoop

    scratch, token = Path(os.environ["TMPDIR"]), secrets.token_hex(20)
    scratch.mkdir(parents=True, exist_ok=True)
    page = [sys.executable, "-I", "-m", "dltlab", "ui", "--socket={unix_socket}"]
    page += ["--prefix={base_url}", "--allow-host=*"]
    hidden = dict.fromkeys(("JUPYTERHUB_API_TOKEN", "JPY_API_TOKEN"), "")
    proxy = StandaloneProxyServer(
        command=[*_ALWAYS_FAIL, *page],
        unix_socket=str(scratch / "page"),
        absolute_url=True,
        timeout=_START_SECONDS,
        environment=hidden | {"DLTLAB_UI_TOKEN": token},
        request_headers_override={"Authorization": f"token {token}"},
    )
    listener.setblocking(False)
    HTTPServer(proxy.create_app(), xheaders=True).add_socket(listener)
    IOLoop.current().start()


def _restrain_the_seat() -> None:
    """So that a runaway loop of one learner's spares the hub."""
    with suppress(ValueError):  # the system's own limit is lower
        resource.setrlimit(resource.RLIMIT_NPROC, (_MOST_THREADS, _MOST_THREADS))
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")


if __name__ == "__main__":
    inherited = socket.socket(fileno=int(sys.argv[1]))
    inherited.set_inheritable(False)
    main(inherited)
