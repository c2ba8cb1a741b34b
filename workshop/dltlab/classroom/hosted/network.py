"""Where a room listens: for browsers, and among its own processes."""

import hashlib
import ipaddress
import os
import socket
import ssl
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dltlab.classroom.hosted.record import LOOPBACK, Front
from dltlab.errors import DltlabError

# Only root can listen on these, so no seat can stand in for a part of the room that is down.
_ROOTS_PORTS = range(1023, 600, -1)


def checked_front(
    host: str, port: int, cert: Path | None, key: Path | None, proxy: str | None
) -> Front:
    try:
        bound = ipaddress.ip_address(LOOPBACK if host == "localhost" else host)
    except ValueError as error:
        message = f"--host takes one of this machine's IP addresses, or 0.0.0.0, not {host!r}."
        raise DltlabError("INVALID_FLAGS", message) from error
    if bool(cert) != bool(key) or (cert and proxy):
        raise DltlabError("INVALID_FLAGS", "Give both --cert and --key, or else --proxy.")
    if not (bound.is_loopback or cert or proxy):
        raise DltlabError(
            "ROOM_NEEDS_TLS",
            f"On {host}, passwords would cross the network in the clear.",
            "Add --cert and --key. If a proxy in front does TLS, name its address with --proxy.",
        )
    front = Front(host=str(bound), port=port, cert=cert, key=key)
    name = socket.gethostname() if bound.is_unspecified else in_address(front.host)
    if proxy:
        front.address = front.proxy = _checked_proxy(proxy)
    elif cert and key:
        name = next(iter(_names_in(cert, key)), name)
        front.address = f"https://{name}:{port}".removesuffix(":443")
        front.cert_digest = hashlib.sha256(cert.read_bytes()).hexdigest()
    else:
        front.address = f"http://{name}:{port}"
    return front


def in_address(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def require_free(front: Front) -> None:
    family = socket.AF_INET6 if ":" in front.host else socket.AF_INET
    try:
        socket.create_server((front.host, front.port), family=family).close()
    except OSError as error:
        raise DltlabError(
            "CANNOT_LISTEN",
            f"Cannot listen on {front.host}, port {front.port}: {os.strerror(error.errno or 0)}.",
            "Name another port with --port, or one of this machine's addresses with --host.",
        ) from error


def roots_listener(avoided: Collection[int]) -> socket.socket:
    for port in _ROOTS_PORTS:
        if port not in avoided and not _is_well_known(port):
            with suppress(OSError):
                return socket.create_server((LOOPBACK, port))
    raise DltlabError("CANNOT_LISTEN", "No port below 1024 is free on loopback.")


def _is_well_known(port: int) -> bool:
    try:
        return bool(socket.getservbyport(port, "tcp"))
    except OSError:
        return False


def _checked_proxy(address: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(address)
        is_bare = address.rstrip("/") == f"https://{parts.netloc}" and "@" not in parts.netloc
        if is_bare and parts.hostname and parts.port != 0:
            return address.rstrip("/")
    message = "--proxy takes an https address with no path, such as https://class.example.org."
    raise DltlabError("INVALID_FLAGS", message)


def _names_in(cert: Path, key: Path) -> list[str]:
    try:
        names = _as_a_browser_sees(cert, key).get("subjectAltName", ())
    except OSError as error:
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = error.verify_message
        elif isinstance(error, ssl.SSLError):
            is_mismatch = "MISMATCH" in str(error)
            cause = "they do not belong together" if is_mismatch else "they cannot be read as PEM"
        else:
            cause = error.strerror or str(error)
        raise DltlabError(
            "BAD_CERTIFICATE",
            f"The certificate {cert} and the key {key} cannot be used: {cause}.",
            "Give a current certificate with its chain, and its key with no passphrase.",
        ) from error
    kinds = ("DNS", "IP Address")
    return [in_address(name) for kind, name in names if kind in kinds and "*" not in name]


def _as_a_browser_sees(cert: Path, key: Path) -> dict[str, Any]:
    """By a handshake in memory, which is the only way in which `ssl` reads a certificate."""
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(cert, key, password="")
    visiting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    visiting.check_hostname = False
    visiting.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    visiting.load_verify_locations(cert)
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = visiting.wrap_bio(back, there)
    server = serving.wrap_bio(there, back, server_side=True)
    for side in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return dict(client.getpeercert() or {})
