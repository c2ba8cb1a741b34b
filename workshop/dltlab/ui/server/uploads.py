"""Receives one file. A request's body is the file itself, and its query says where it goes."""

import tempfile
from collections.abc import Awaitable, Callable

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from dltlab.errors import DltlabError
from dltlab.lab.trash import ChangeId, FileChange
from dltlab.operations.files.access import FileAccess
from dltlab.operations.files.changes import require_uploadable, upload
from dltlab.records import to_json
from dltlab.ui.handlers.file_changes import Done
from dltlab.ui.page_state import PageState
from dltlab.ui.parts.file_changes import change_note


class _Query(msgspec.Struct, forbid_unknown_fields=True):
    key: str
    change: ChangeId
    replaces: str | None = None


def upload_endpoint(
    state: PageState, refusal: Callable[[Exception], Response]
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            change = await _receive(state.editable.access, request)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return refusal(error)
        done = Done(change.id, change_note(state.renderer(), change))
        return Response(to_json(done), media_type="application/json")

    return endpoint


async def _receive(access: FileAccess, request: Request) -> FileChange:
    try:
        query = msgspec.convert(dict(request.query_params), _Query)
        length = msgspec.convert(request.headers.get("content-length", 0), int, strict=False)
    except msgspec.ValidationError as error:
        raise DltlabError("INVALID_REQUEST", f"{error}.", "Reload the page.") from error
    require_uploadable(length)
    access.changeable(query.key)
    # The file has no name, so not even a server that is killed leaves a part of it behind.
    with tempfile.TemporaryFile(dir=access.lab.store) as received:
        async for chunk in request.stream():
            require_uploadable(received.tell() + len(chunk))
            await run_in_threadpool(received.write, chunk)
        received.seek(0)
        return await run_in_threadpool(
            upload, access, query.key, received, query.replaces, query.change
        )
