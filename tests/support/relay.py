"""The network between labs and their class, on loopback, which a test can cut."""

import socket
import socketserver
from contextlib import suppress
from threading import Thread


class Relay(socketserver.ThreadingTCPServer):
    """`fault` is None, "cut", or "answers lost", where a request still arrives."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target, self.fault = ("127.0.0.1", port), None
        self.address = f"http://127.0.0.1:{self.server_address[1]}"
        Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        if (fault := self.server.fault) == "cut":
            return
        with suppress(OSError), socket.create_connection(self.server.target) as upstream:
            Thread(target=_copy, args=[self.request, upstream], daemon=True).start()
            while answer := upstream.recv(2**16):
                if fault is None:
                    self.request.sendall(answer)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
