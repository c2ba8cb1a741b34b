"""Fetching a URL: patient with a busy server, quick to give up on a missing network."""

import re
import ssl
from collections.abc import Callable
from itertools import chain
from typing import Any, BinaryIO

import requests
import truststore
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from dltlab.errors import DltlabError

LARGEST_DOWNLOAD_BYTES = 200 * 2**20
_CONNECT_SECONDS = 4
_SILENCE_SECONDS = 20
_TRANSFER_ATTEMPTS = 3
_RETRIES = Retry(
    total=4,
    connect=0,
    read=0,
    other=0,
    status_forcelist=(202, 429, 500, 502, 503, 504),  # 202: the file is still being prepared
    backoff_factor=0.4,
    retry_after_max=15,
    raise_on_status=False,
)

# Told the bytes so far, and the total where the server gives one.
Progress = Callable[[int, int | None], None]


class _TrustingTheSystem(HTTPAdapter):
    """A company's proxy signs with an authority that only the system knows."""

    def build_connection_pool_key_attributes(self, *given: Any, **named: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*given, **named)
        return host, {**pool, "ssl_context": truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


def fetch(url: str, into: BinaryIO, progress: Progress = lambda done, total: None) -> bool:
    """Whether the end was marked. A server that just hangs up may have failed halfway."""
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _TrustingTheSystem(max_retries=_RETRIES))
        for _ in range(_TRANSFER_ATTEMPTS):
            into.seek(0)
            into.truncate()
            with _request(session, url) as response:
                try:
                    return _copy(response, into, progress)
                except requests.RequestException:
                    continue
    raise _failed(url, f"the transfer stopped halfway, {_TRANSFER_ATTEMPTS} times")


def _request(session: requests.Session, url: str) -> requests.Response:
    try:
        response = session.get(url, stream=True, timeout=(_CONNECT_SECONDS, _SILENCE_SECONDS))
    except requests.exceptions.SSLError as error:
        reason = (
            f"its certificate is not trusted ({_cause(error)}). Is this a login network? Behind a "
            "company's proxy, add its certificate to the system's, or name it in SSL_CERT_FILE"
        )
        raise _failed(url, reason) from error
    except requests.exceptions.ProxyError as error:
        raise _failed(url, f"the proxy refused, or was not reached ({_cause(error)})") from error
    except ValueError as error:
        raise _failed(url, "that is not a valid http or https address") from error
    except requests.RequestException as error:
        reason = f"the server could not be reached, or did not answer ({_cause(error)})"
        raise _failed(url, reason) from error
    if response.status_code != 200:
        response.close()
        raise _failed(url, f"the server answered {response.status_code} {response.reason}")
    return response


def _copy(response: requests.Response, into: BinaryIO, progress: Progress) -> bool:
    length = response.headers.get("Content-Length", "")
    total = int(length) if length.isdigit() else None
    for chunk in chain([b""], response.iter_content(2**16)):  # a stated size is refused at once
        if max(total or 0, into.tell() + len(chunk)) > LARGEST_DOWNLOAD_BYTES:
            raise _failed(response.url, f"it is over {LARGEST_DOWNLOAD_BYTES // 2**20} MB")
        into.write(chunk)
        progress(response.raw.tell() or into.tell(), total)
    return total is not None or bool(response.raw.chunked)


def _cause(error: BaseException) -> str:
    """The system's own words, which requests and urllib3 wrap three deep."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return str(getattr(error, "verify_message", None) or getattr(error, "strerror", None) or error)


def _failed(url: str, reason: str) -> DltlabError:
    without_login = re.sub(r"(?<=//)[^/]*@", "", url)
    return DltlabError("DOWNLOAD_FAILED", f"Could not download {without_login}: {reason}.")
