"""Joining a class, handing in to it, and leaving it. Nothing here asks or prints."""

import http.client
import socket
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import NoReturn
from urllib.parse import urlsplit

import msgspec
from filelock import Timeout

from dltlab.catalog.lab import Lab
from dltlab.classroom.hand_in import checked_name, identify, packed, record_of, sources_of, work_of
from dltlab.classroom.live import protocol
from dltlab.course.course import Course
from dltlab.course.identity import Identity, IdentityFile
from dltlab.course.membership import Membership, MembershipFile
from dltlab.course.tutor import Tutor
from dltlab.errors import DltlabError
from dltlab.records import from_json, to_json

_MESSAGE_SECONDS = 5
_HAND_IN_SECONDS = 40
_REFUSED_FOR_ITS_SOURCES = ("INVALID_HAND_IN", "HAND_IN_TOO_LARGE", "TOO_SLOW")


def join(lab: Lab, address: str, code: str, name: str) -> str | None:
    """Joins without a prompt, as a hosted seat must, and hands in once. Safe to repeat.

    Returns what was wrong with that first hand-in, if anything.
    """
    address, name = checked_address(address), checked_name(name)
    code, file = protocol.plain_code(code), MembershipFile(lab.create())
    with file.delivering():
        before = file.delivery()
        key, identity = _admission(lab, address, code, name)
        joined = Membership(address=address, code=code, name=name, key=key, learner_id=identity.id)
        file.write(joined)
        if before and (before.is_joined or before.is_due):
            _give_up_place(before.membership, joined, identity)
        hand_in(lab)
    file.wake_sender()
    return trouble_of(lab)


def leave(lab: Lab) -> Membership | None:
    """It holds whether or not the server hears of it now. None if the lab was in no class."""
    file = MembershipFile(lab)
    if (delivery := file.delivery()) is None or delivery.membership.has_left:
        return None
    with suppress(Timeout), file.delivering().acquire(timeout=_MESSAGE_SECONDS):
        if (latest := file.delivery()) and latest.state == "waiting":
            hand_in(lab, _MESSAGE_SECONDS)
    with file.editing() as membership:
        membership.has_left, membership.is_leave_due = True, delivery.is_joined
    with suppress(Timeout), file.delivering().acquire(timeout=_MESSAGE_SECONDS):
        deliver(lab)
    file.wake_sender()
    return membership


def deliver(lab: Lab) -> None:
    """Tries once to tell the class what is due."""
    file = MembershipFile(lab)
    with file.delivering():
        delivery = file.delivery()
        if delivery and delivery.state == "waiting":
            hand_in(lab)
        elif delivery and delivery.state == "leaving" and tell_leave(delivery.membership):
            with file.editing() as membership:
                membership.is_leave_due = False


def hand_in(lab: Lab, seconds: float = _HAND_IN_SECONDS) -> bool:
    """Whether the results arrived. Each hand-in is whole, so it makes up for any that was lost."""
    file = MembershipFile(lab)
    with file.delivering():
        if (delivery := file.delivery()) is None or not delivery.is_joined:
            return False
        sent = delivery.membership
        try:
            if not _is_admitted(lab, sent):
                key, identity = _admission(lab, sent.address, sent.code, sent.name)
                with file.editing() as sent:
                    sent.key, sent.learner_id = key, identity.id
            trouble, has_arrived = _send(_tutor(lab), sent, seconds), True
        except (DltlabError, OSError) as error:
            trouble, has_arrived = _reason(error), False
        with suppress(DltlabError), file.editing() as membership:  # the lab may have been cleared
            membership.trouble = trouble
            if has_arrived:
                membership.changes_arrived, membership.arrived_at = sent.changes, datetime.now(UTC)
        return has_arrived


def tell_leave(membership: Membership) -> bool:
    """Whether the class now knows."""
    try:
        post(membership.address, protocol.LEAVE, b"", membership.key)
    except DltlabError as error:
        return error.code == "NOT_IN_CLASS"
    return True


def answers(address: str) -> bool:
    """Whether a class is there. One refuses a hand-in that has no key."""
    try:
        post(address, protocol.HAND_IN, b"")
    except DltlabError as error:
        return error.code != "CLASS_UNREACHABLE"
    return True


def trouble_of(lab: Lab) -> str | None:
    """What the class lacks of the lab's latest progress."""
    if (membership := MembershipFile(lab).read()) is None:
        return None
    if membership.changes_arrived != membership.changes:
        return f"The last hand-in did not arrive. {membership.trouble or ''}".strip()
    return membership.trouble


def checked_address(address: str) -> str:
    address = address if "://" in address else f"http://{address}"
    with suppress(ValueError):
        parts = urlsplit(address)
        has_extras = parts.query or parts.fragment or "@" in parts.netloc or parts.port == 0
        is_plain = all("!" <= letter <= "~" for letter in address) and not has_extras
        if is_plain and parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    raise DltlabError(
        "INVALID_FLAGS",
        f"{address!r} is not the address of a class.",
        "Copy it from your instructor's screen. It is like http://192.0.2.7:8642.",
    )


def post(
    address: str, path: str, body: bytes, key: str = "", seconds: float = _MESSAGE_SECONDS
) -> bytes:
    """By http.client, which heeds no proxy and follows no redirect: work goes only to the room."""
    parts = urlsplit(address)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        with closing(kind(parts.netloc, timeout=_MESSAGE_SECONDS)) as connection:
            connection.connect()
            connection.sock.settimeout(seconds)
            # A timeout alone is put off by each byte that trickles in.
            deadline = threading.Timer(seconds, _hang_up, [connection.sock])
            deadline.start()
            try:
                with suppress(ConnectionError):  # a refusal may come before all is sent
                    connection.request("POST", parts.path + path, body, headers)
                with connection.getresponse() as response:
                    status, answer = response.status, response.read(protocol.LARGEST_MESSAGE_BYTES)
            finally:
                deadline.cancel()
    except (OSError, http.client.HTTPException, UnicodeError) as error:
        raise DltlabError(
            "CLASS_UNREACHABLE",
            f"The class at {address} did not answer: {getattr(error, 'strerror', None) or error}.",
            "Check the address, and that you are on the same network as your instructor.",
        ) from error
    if status == 200:
        return answer
    try:
        refusal = from_json(answer, protocol.Refusal)
    except msgspec.DecodeError as error:
        raise _no_class_at(address) from error
    raise DltlabError(refusal.code, refusal.message, refusal.hint)


def _is_admitted(lab: Lab, membership: Membership) -> bool:
    """Under the id that it has now, which a lab that has moved or been upgraded is not."""
    file = IdentityFile(lab)
    identity = file.read()
    if identity is None or identity.id != membership.learner_id:
        return False
    return file.whereabouts(identity) == "in place"


def _admission(lab: Lab, address: str, code: str, name: str) -> tuple[str, Identity]:
    """A key for that class, and whose it is."""
    tutor, earlier = _tutor(lab), MembershipFile(lab).read()
    identity = identify(tutor, name)
    application = protocol.Application(
        code=code,
        name=name,
        lab_id=tutor.progress.read().lab_id,
        key=earlier.key if earlier and earlier.code == code else None,
        secret=identity.secret,
        earlier=identity.earlier,
    )
    answer = post(address, protocol.JOIN, to_json(application))
    try:
        return from_json(answer, protocol.Admission).key, identity
    except msgspec.DecodeError as error:
        raise _no_class_at(address) from error


def _give_up_place(old: Membership, new: Membership, identity: Identity) -> None:
    """In another class, or in this one as the learner who had the lab before."""
    if old.code != new.code:
        tell_leave(old)
    elif old.learner_id not in (None, identity.id, *identity.continues):
        tell_leave(msgspec.structs.replace(old, address=new.address))


def _send(tutor: Tutor, membership: Membership, seconds: float) -> str | None:
    """A source that cannot be sent does not hide the learner from the instructor."""
    record = record_of(tutor, membership.name)

    def send_with(sources: dict[str, bytes]) -> None:
        post(membership.address, protocol.HAND_IN, packed(record, sources), membership.key, seconds)

    try:
        sources = sources_of(tutor, work_of(tutor)[0])
    except (DltlabError, OSError) as error:
        reason = _reason(error)
    else:
        try:
            send_with(sources)
            return None
        except DltlabError as error:
            if error.code not in _REFUSED_FOR_ITS_SOURCES:
                raise
            reason = error.problem.message
    send_with({})
    return f"The last hand-in held your results, but no source. {reason}"


def _reason(error: DltlabError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{error}."
    return f"{error.problem.message} {error.problem.hint or ''}".strip()


def _tutor(lab: Lab) -> Tutor:
    def no_download() -> NoReturn:
        raise AssertionError("a hand-in opens no lesson")

    return Tutor(lab, Course.of(lab), no_download, lambda _: None, lambda _: None)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _no_class_at(address: str) -> DltlabError:
    message = f"What answers at {address} is not a dltlab class."
    return DltlabError("CLASS_UNREACHABLE", message, "Check the address and its port.")
