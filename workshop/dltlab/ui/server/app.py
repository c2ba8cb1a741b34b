"""The routes: the page, its scripts, a tab's requests, and the socket that keeps it current."""

import asyncio
import secrets
from contextlib import suppress
from importlib import util
from pathlib import Path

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
from dltlab.ui.handlers.charts import ChartHandlers
from dltlab.ui.handlers.commands import CommandHandlers
from dltlab.ui.handlers.dispatch import Dispatcher
from dltlab.ui.handlers.downloads import DownloadHandlers
from dltlab.ui.handlers.file_changes import FileChangeHandlers
from dltlab.ui.handlers.files import FileHandlers
from dltlab.ui.handlers.lessons import LessonHandlers
from dltlab.ui.handlers.live_class import LiveClassHandlers
from dltlab.ui.handlers.queries import QueryHandlers
from dltlab.ui.handlers.results import ResultHandlers
from dltlab.ui.handlers.updates import UpdateHandlers
from dltlab.ui.page_state import PageState
from dltlab.ui.server.uploads import upload_endpoint
from dltlab.ui.state.jobs import problem_of
from dltlab.ui.state.topic_cache import Topics

LIBRARIES = ("codemirror", "aggrid", "echart")
HANDLERS = (
    FileChangeHandlers,
    LiveClassHandlers,
    DownloadHandlers,
    ChartHandlers,
    ResultHandlers,
    CommandHandlers,
    FileHandlers,
    LessonHandlers,
    QueryHandlers,
    UpdateHandlers,
)
# The header that marks a refusal.
REFUSED = "Dltlab-Refused"
_TICK_SECONDS = 0.05
_LARGEST_REQUEST_BYTES = 3 * LARGEST_SOURCE_BYTES
# The editor and the grid write style sheets of their own, for which they are given the nonce.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'"
)


def build_app(state: PageState) -> Starlette:
    dispatcher = Dispatcher(handlers(state) for handlers in HANDLERS)

    def page(_: Request) -> Response:
        nonce = secrets.token_urlsafe()
        html = state.renderer()("screen", context=state.context, nonce=nonce)
        return HTMLResponse(html, headers={"Content-Security-Policy": _POLICY.format(nonce=nonce)})

    def refusal(error: Exception) -> Response:
        problem = problem_of(error)
        document = {"code": problem.code, "html": state.renderer()("refusal", problem=problem)}
        # A browser logs any 4xx as an error, and a refusal is an ordinary answer to an old tab.
        status = 500 if problem.code == "INTERNAL_ERROR" else 200
        return Response(to_json(document), status, {REFUSED: problem.code}, "application/json")

    def answer(name: str, body: bytes, lesson: str | None) -> Response:
        try:
            value = dispatcher.answer(name, body, lesson)
            if isinstance(value, bytes):
                return Response(value, media_type="application/octet-stream")
            return Response(to_json(value), media_type="application/json")
        except Exception as error:
            return refusal(error)

    async def handle(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_REQUEST_BYTES:
                return Response(status_code=413)
        name, lesson = request.path_params["name"], request.query_params.get("lesson")
        return await run_in_threadpool(answer, name, bytes(body), lesson)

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
            Route("/do/{name}", handle, methods=["POST"]),
            Route("/upload", upload_endpoint(state, refusal), methods=["POST"]),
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
