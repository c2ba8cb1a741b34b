"""The routes: the page, its scripts, a tab's orders, and the socket that keeps it current."""

import asyncio
import inspect
import secrets
from collections.abc import Callable
from contextlib import suppress
from importlib import util
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Scope
from starlette.websockets import WebSocket, WebSocketDisconnect

import dltlab.report
from dltlab.errors import DltlabError
from dltlab.records import to_json
from dltlab.text import LARGEST_SOURCE_BYTES
from dltlab.ui.handlers.commands import CommandHandlers
from dltlab.ui.handlers.files import FileHandlers
from dltlab.ui.handlers.lessons import LessonHandlers
from dltlab.ui.handlers.queries import QueryHandlers
from dltlab.ui.handlers.updates import UpdateHandlers
from dltlab.ui.page_state import PageState, Topics
from dltlab.ui.state.jobs import problem_of

LIBRARIES = ("codemirror", "aggrid", "echart")
_HANDLERS = (CommandHandlers, FileHandlers, LessonHandlers, QueryHandlers, UpdateHandlers)
_TICK_SECONDS = 0.05
_LARGEST_REQUEST_BYTES = 3 * LARGEST_SOURCE_BYTES
# The editor and the grid write style sheets of their own, for which they are given the nonce.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'"
)


def build_app(state: PageState) -> Starlette:
    forms = {
        name: (method, _form_of(method))
        for handlers in _HANDLERS
        for name, method in inspect.getmembers(handlers(state), inspect.ismethod)
        if not name.startswith("_")
    }

    def page(_: Request) -> Response:
        nonce = secrets.token_urlsafe()
        html = state.renderer()("screen", context=state.context, nonce=nonce)
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY.format(nonce=nonce)})

    def obey(name: str, body: bytes) -> Response:
        try:
            if name not in forms:
                raise DltlabError("INVALID_REQUEST", "There is no such order.", "Reload the page.")
            method, form = forms[name]
            try:
                fields = msgspec.structs.asdict(msgspec.json.decode(body, type=form))
            except msgspec.DecodeError as error:
                raise DltlabError("INVALID_REQUEST", f"{error}.", "Reload the page.") from error
            return Response(to_json(method(**fields)), media_type="application/json")
        except Exception as error:
            problem = problem_of(error)
            text = f"{problem.message} {problem.hint or ''}".strip()
            refusal = {"code": problem.code, "html": state.renderer()("note", text=text)}
            status = 500 if problem.code == "INTERNAL_ERROR" else 400
            return Response(to_json(refusal), status, media_type="application/json")

    async def order(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_REQUEST_BYTES:
                return Response(status_code=413)
        return await run_in_threadpool(obey, request.path_params["name"], bytes(body))

    async def follow(socket: WebSocket) -> None:
        """A tab says nothing here but "look now"."""
        await socket.accept()
        sent: Topics = {}
        heard = asyncio.ensure_future(socket.receive())
        is_asked = True
        try:
            while True:
                topics = await run_in_threadpool(state.topics, at_once=is_asked)
                changed = {k: v for k, v in topics.items() if k not in sent or sent[k] != v}
                if changed:
                    with suppress(WebSocketDisconnect):
                        await socket.send_text(to_json(changed).decode())
                sent = topics
                await asyncio.wait([heard], timeout=_TICK_SECONDS)
                if is_asked := heard.done():
                    if heard.result()["type"] == "websocket.disconnect":
                        return
                    heard = asyncio.ensure_future(socket.receive())
        finally:
            heard.cancel()

    shared = Path(dltlab.report.__file__).parent / "templates" / "shared"
    return Starlette(
        routes=[
            Route("/", page),
            Route("/do/{name}", order, methods=["POST"]),
            WebSocketRoute("/live", follow),
            Mount("/static", StaticFiles(directory=Path(__file__).parents[1] / "static")),
            Mount("/shared", StaticFiles(directory=shared)),
            *(
                Mount(f"/lib/{name}", _Library(directory=library_folder(name)))
                for name in LIBRARIES
            ),
        ]
    )


class _Library(StaticFiles):
    """Megabytes, which a browser may keep for as long as it asks whether they have changed."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "private, no-cache"
        return response


def library_folder(name: str) -> Path:
    """NiceGUI's build of it, found without importing NiceGUI, which takes a second."""
    package = util.find_spec("nicegui")
    folder = Path(package.origin if package and package.origin else "").parent
    folder = folder / "elements" / name / "dist"
    if not (folder / "index.js").is_file():
        message = f"The page needs the package nicegui, for its build of {name}."
        raise DltlabError("INSTALLATION_DAMAGED", message, "Install dltlab again.")
    return folder


def _form_of(method: Callable[..., object]) -> type[msgspec.Struct]:
    fields = [
        (p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default)
        for p in inspect.signature(method).parameters.values()
    ]
    return msgspec.defstruct("Order", fields, kw_only=True, forbid_unknown_fields=True)
