"""Whoever gets past this runs code as the user. Every request and socket has to."""

import hashlib
import hmac
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ANY_HOST = "*"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = (
    "This is a dltlab page, and it needs its token.\n"
    "Open the whole address that `dltlab ui` printed. Each start prints a new one.\n"
)


class Guard:
    def __init__(self, app: ASGIApp, token: str, prefix: str, hosts: Sequence[str]) -> None:
        """`prefix` begins and ends with a slash. `hosts` are the names of proxies."""
        self._app, self._token, self._prefix = app, token, prefix
        self._hosts = {*_LOOPBACK, *(_host_name(host) for host in hosts)}
        self._pass = hashlib.sha256(f"cookie:{token}".encode()).hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        # A proxy may pass the prefix on, or take it off.
        path = scope["path"]
        inner = "/" + path.removeprefix(self._prefix) if path.startswith(self._prefix) else path
        answer = self._answer(HTTPConnection(scope), inner)
        if answer is None:
            await self._app({**scope, "path": inner}, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, send_with_headers)

    def _answer(self, request: HTTPConnection, path: str) -> Response | None:
        """None lets it through."""
        headers, host = request.headers, request.headers.get("host", "")
        if not (name := _host_name(host)) or self._hosts.isdisjoint((name, ANY_HOST)):
            hint = "Behind a proxy, name it with --allow-host."
            return PlainTextResponse(f"This page is not served under that host name. {hint}", 403)
        only_reads = request.scope.get("method") in ("GET", "HEAD")
        is_page = only_reads and path in ("/", self._prefix.removesuffix("/"))
        origin = headers.get("origin")
        is_own = origin in (f"http://{host}", f"https://{host}") if origin else only_reads
        # Another port of this machine counts as the same site, so its pages get our cookie sent.
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        is_visit = is_page and headers.get("sec-fetch-mode") == "navigate"
        if not is_own or (is_foreign and not is_visit):
            return PlainTextResponse("Only the page itself may ask for that.", 403)

        # A browser sends a cookie to every port, so each server has a name of its own for it.
        cookie = "dltlab-" + hashlib.sha256(host.encode()).hexdigest()[:8]
        if is_page and _is_same(request.query_params.get("token"), self._token):
            response = RedirectResponse(self._prefix, 303)
            is_secure = headers.get("x-forwarded-proto") == "https"
            response.set_cookie(
                cookie, self._pass, path=self._prefix, httponly=True, secure=is_secure
            )
            return response
        if is_page and path != "/":  # the page's addresses are relative to its last slash
            return RedirectResponse(self._prefix, 303)
        has_cookie = _is_same(request.cookies.get(cookie), self._pass)
        has_header = _is_same(headers.get("authorization"), f"token {self._token}")
        return None if has_cookie or has_header else PlainTextResponse(_NO_TOKEN, 403)


def _host_name(host: str) -> str:
    """Without the port, which a tunnel changes."""
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_same(given: str | None, wanted: str) -> bool:
    return given is not None and hmac.compare_digest(given.encode(), wanted.encode())
