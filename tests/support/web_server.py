"""A web server on loopback, whose answers a test lists beforehand."""

from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    # The Content-Length to claim: True for the true one, None for no such header.
    length: int | bool | None = True
    headers: dict = field(default_factory=dict)


class WebServer:
    def __init__(self, tls=None):
        self.replies = {}
        self.requests = []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                owner.requests.append(self.path)
                queue = owner.replies.get(self.path, [Reply(status=404)])
                reply = queue.pop(0) if len(queue) > 1 else queue[0]
                self.send_response(reply.status)
                length = len(reply.body) if reply.length is True else reply.length
                for name, value in ({"Content-Length": length} | reply.headers).items():
                    if value is not None:
                        self.send_header(name, str(value))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(reply.body)

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def serve(self, path, *replies):
        """The last reply is repeated."""
        self.replies[path] = [r if isinstance(r, Reply) else Reply(r) for r in replies]
        return self.address + path

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
