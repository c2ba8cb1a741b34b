"""Does what a browser's tab does with a running `dltlab ui`."""

import json
import re
from collections.abc import Callable
from typing import Any

import requests
from websockets.sync.client import connect

from dltlab.ui.server.app import REFUSED

Fields = dict[str, Any]


def with_subject(
    order: str, fields: Fields, topics: Callable[[], Fields], ask: Callable[..., Any]
) -> Fields:
    """Adds what the page's script would: the subject that a tab shows now, unless one is given."""

    def shown(name: str) -> Any:
        return topics().get("lesson", {}).get("subject", {}).get(name)

    def job() -> int:
        running = topics()["jobs"]["queries" if fields.get("is_query") else "main"]
        return int(running["number"]) if running else 0

    subjects: dict[str, tuple[str, Callable[[], object]]] = {
        "hint": ("shown", lambda: shown("hints") or 0),
        "land": ("batch", lambda: shown("batch") or ""),
        "skip_questions": ("shown", lambda: shown("questions") or []),
        "solve": ("version", lambda: ask("solution")["version"]),
        "reset": ("version", lambda: ask("plan_reset", number=fields["number"])["version"]),
        "undo": ("reset", lambda: ask("plan_undo")["version"]),
        "stop": ("job", job),
    }
    if order not in subjects:
        return fields
    name, subject = subjects[order]
    return fields if name in fields else fields | {name: subject()}


class PageClient:
    def __init__(self, announcement: str) -> None:
        self._origin, token = re.findall(r"(http://\S+)/\?token=(\w+)", announcement)[0]
        self._headers = {"Authorization": f"token {token}", "Origin": self._origin}
        self._session = requests.Session()
        self._session.trust_env = False

    def ask(self, order: str, lesson: int | None = None, **fields: object) -> Any:
        """In a course, `lesson` is the open one."""
        response = self._session.post(
            f"{self._origin}/do/{order}",
            params={"lesson": lesson},
            json=fields,
            headers=self._headers,
        )
        assert response.ok and REFUSED not in response.headers, response.text
        return response.json()

    def save(self, key: str, text: str) -> None:
        self.ask("save", key=key, text=text, base=self.ask("read", key=key)["version"])

    def finish(self, start: Callable[[], object]) -> None:
        """Returns when the page is told that the job which `start` begins has ended."""
        address = f"{self._origin.replace('http', 'ws')}/live"
        with connect(address, additional_headers=self._headers, proxy=None, max_size=None) as live:

            def wait_for_end(after: int) -> int:
                while True:
                    job = json.loads(live.recv(300)).get("jobs", {}).get("main")
                    if job and job["number"] > after and not job["isRunning"]:
                        return int(job["number"])

            last = wait_for_end(-1)
            start()
            live.send("look")
            wait_for_end(last)
