"""The class over HTTP. The code buys a key, a key hands in, and only the token reads."""

import asyncio
import secrets
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from dltlab.classroom.hand_in import LARGEST_HAND_IN_BYTES
from dltlab.classroom.live import protocol
from dltlab.classroom.live.board import board_of
from dltlab.classroom.live.limits import Allowance, Limits
from dltlab.classroom.live.register import Learner, Register
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json
from dltlab.report.pages import render

BUNDLE = "/dltlab-offline.tar"
_STATUSES = {
    "WRONG_CODE": 403,
    "WRONG_TOKEN": 403,
    "NOT_IN_CLASS": 403,
    "CLASS_FULL": 403,
    "NO_BUNDLE": 404,
    "TOO_SLOW": 408,
    "HAND_IN_TOO_LARGE": 413,
    "TOO_OFTEN": 429,
    "CLASS_CANNOT_WRITE": 507,
}


class Routes:
    def __init__(
        self, register: Register, join_command: str, bundle: Path | None, limits: Limits
    ) -> None:
        self._register, self._join_command = register, join_command
        self._bundle, self._limits = bundle, limits
        self._hand_ins = Allowance(limits.hand_ins_of_a_learner)
        self._wrong_codes = Allowance(limits.wrong_codes_of_an_address)
        self._joins = Allowance(limits.joins_of_an_address)
        self._downloads = Allowance(limits.downloads_of_an_address)
        self._uploading: set[str] = set()

    def application(self, page_prefix: str = "/") -> Starlette:
        """A proxy that passes on only `page_prefix` lets nobody join or hand in."""
        routes = [
            Route(page_prefix, self._page),
            Route(f"{page_prefix}board", self._board),
            Route(BUNDLE, self._download),
            Route(protocol.JOIN, self._join, methods=["POST"]),
            Route(protocol.HAND_IN, self._hand_in, methods=["POST"]),
            Route(protocol.LEAVE, self._leave, methods=["POST"]),
        ]
        return Starlette(
            routes=routes, exception_handlers={DltlabError: _refusal, OSError: _refusal}
        )

    async def _page(self, request: Request) -> Response:
        """Holds nothing of the class. On a reload its script still has the token, and goes on."""
        token = request.query_params.get("token")
        is_refused = token is not None and not self._register.is_token(token)
        bundle = BUNDLE.lstrip("/") if self._bundle else None
        page = render("live_class.html", nonce=secrets.token_urlsafe(), bundle=bundle)
        return HTMLResponse(page, 403 if is_refused else 200)

    def _board(self, request: Request) -> Response:
        if not self._register.is_token(_bearer(request)):
            raise DltlabError("WRONG_TOKEN", "This page is the instructor's.")
        has_names = "projector" not in request.query_params
        board = board_of(self._register.present(), datetime.now(UTC), has_names=has_names)
        return HTMLResponse(
            render("live_board.html", board=board, has_names=has_names, join=self._join_command)
        )

    async def _download(self, request: Request) -> Response:
        """Open to all: whoever needs it has no dltlab yet, and it holds nobody's work."""
        if self._bundle is None or not self._bundle.is_file():
            raise DltlabError("NO_BUNDLE", "This class serves no offline bundle.")
        if not self._downloads.take(_address(request)):
            raise _too_often("downloads")
        return FileResponse(self._bundle, filename=BUNDLE.lstrip("/"))

    async def _join(self, request: Request) -> Response:
        body = await self._body(request, protocol.LARGEST_MESSAGE_BYTES)
        try:
            application = from_json(body, protocol.Application)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise DltlabError("INVALID_REQUEST", "That is not a request to join.") from error
        address = _address(request)
        if self._wrong_codes.is_spent(address):  # the right one too, or guessing could go on
            raise _too_often("wrong codes")
        if not self._register.is_code(application.code):
            self._wrong_codes.take(address)
            hint = "Copy it again from your instructor's screen."
            raise DltlabError("WRONG_CODE", "That is not this class's code.", hint)
        if not self._joins.take(address):
            raise _too_often("requests to join")
        key = await run_in_threadpool(self._register.admit, application, self._limits.learners)
        return Response(to_json(protocol.Admission(key)), media_type="application/json")

    async def _hand_in(self, request: Request) -> Response:
        learner = self._learner(request)
        if learner.id in self._uploading or not self._hand_ins.take(learner.id):
            raise _too_often("hand-ins")
        self._uploading.add(learner.id)
        try:
            body = await self._body(request, LARGEST_HAND_IN_BYTES)
            await run_in_threadpool(self._register.receive, learner, body)
        finally:
            self._uploading.discard(learner.id)
        return Response()

    async def _leave(self, request: Request) -> Response:
        await run_in_threadpool(self._register.dismiss, self._learner(request))
        return Response()

    def _learner(self, request: Request) -> Learner:
        learner = self._register.learner_with(_bearer(request))
        if learner is None or learner.has_left:
            hint = "Join it again, with the address and code that your instructor shows."
            raise DltlabError("NOT_IN_CLASS", "The class does not know this lab.", hint)
        return learner

    async def _body(self, request: Request, most_bytes: int) -> bytes:
        too_large = DltlabError("HAND_IN_TOO_LARGE", f"The limit is {most_bytes:,} bytes.")
        if int(request.headers.get("content-length", 0)) > most_bytes:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(self._limits.body_seconds):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > most_bytes:
                        raise too_large
        except (TimeoutError, ClientDisconnect) as error:
            raise DltlabError("TOO_SLOW", "The request did not arrive in time.") from error
        return bytes(body)


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, DltlabError):
        refusal = protocol.Refusal(error.code, error.problem.message, error.problem.hint)
        if error.code == "INVALID_HAND_IN":
            refusal.message = f"The hand-in {refusal.message[:300]}."
    else:
        cause = getattr(error, "strerror", None) or type(error).__name__
        message = f"The instructor's machine could not write to the class's folder: {cause}."
        refusal = protocol.Refusal("CLASS_CANNOT_WRITE", message, "Tell your instructor.")
    status = _STATUSES.get(refusal.code, 400)
    return Response(to_json(refusal), status, media_type="application/json")


def _too_often(what: str) -> DltlabError:
    message = f"The class has had too many {what} from here."
    return DltlabError("TOO_OFTEN", message, "Wait some seconds, and try again.")


def _bearer(request: Request) -> str:
    return request.headers.get("authorization", "").removeprefix("Bearer ")


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
