"""A real hosted room for tests and the benchmark, and learners who use it without a browser."""

import json
import re
import secrets
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import psutil
import requests
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from dltlab.classroom.hosted import hub_process
from dltlab.classroom.hosted.accounts import Account, account_of, accounts_of, remove_account
from dltlab.classroom.hosted.record import Room, read_room
from dltlab.classroom.hosted.seats import environment_of
from dltlab.engine.service import free_port
from dltlab.ui.server.app import REFUSED
from maintenance.page_client import with_subject

PATIENCE_SECONDS = 400
SYSTEM_PYTHON = Path("/usr/bin/python{}.{}".format(*sys.version_info))
GOLD = "lab/baby_names/gold.py"


class ScratchRoom:
    """A room with user names of its own, run through the command line."""

    def __init__(self, top: Path) -> None:
        self.top, self.folder = top, top / "room"
        self.names, self.port = f"t{secrets.token_hex(3)}-", free_port()

    def command(self, *arguments: object) -> list[str]:
        words = [*map(str, arguments), f"--folder={self.folder}"]
        return [sys.executable, "-m", "dltlab", "room", *words]

    def readable_environment(self) -> Path:
        """This one's packages, under a Python that seats can run. Ours may lie in /root."""
        folder = self.top / "env"
        subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", folder], check=True)
        [packages] = folder.glob("lib/*/site-packages")
        ours = sysconfig.get_path("purelib")
        (packages / "ours.pth").write_text(f"import site; site.addsitedir({ours!r})\n")
        return folder

    @property
    def record(self) -> Room:
        room = read_room(self.folder)
        assert room
        return room

    def seat(self, number: int) -> Account:
        account = account_of(self.record, self.record.seats[number - 1])
        assert account
        return account

    def python(self, seat: Account, *arguments: object) -> subprocess.CompletedProcess[str]:
        """As the seat's pipeline could."""
        room = self.record
        command = [f"{room.environment}/bin/python", "-I", *map(str, arguments)]
        return seat.run(command, env=environment_of(room, seat.home), cwd=seat.home)

    def dltlab(self, seat: Account, *arguments: object) -> str:
        ran = self.python(seat, "-m", "dltlab", *arguments)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout


@contextmanager
def scratch_room() -> Iterator[ScratchRoom]:
    top = Path(tempfile.mkdtemp(prefix="dltlab-room-", dir="/var/tmp"))
    top.chmod(0o755)
    scratch = ScratchRoom(top)
    try:
        yield scratch
    finally:
        if room := read_room(scratch.folder):
            hub_process.stop(room)
            for account in accounts_of(room):
                remove_account(account)
        shutil.rmtree(top)


def processes_of(seat: Account) -> list[psutil.Process]:
    listed = (p for p in psutil.process_iter(["uids", "status"]) if p.info["uids"])
    return [p for p in listed if p.info["uids"].real == seat.uid and p.info["status"] != "zombie"]


class Learner:
    """Signs in and uses the page as a browser's tab does, without the cost of a browser."""

    def __init__(self, room: Room, name: str, cert: Path | None = None) -> None:
        self.address = room.plan.front.address
        self.page = f"{self.address}/user/{name}/"
        self.name, self.password = name, room.plan.passwords.get(name, "")
        self.topics: dict[str, Any] = {}
        self.session = requests.Session()
        self.session.trust_env, self.session.verify = False, str(cert) if cert else True

    def sign_in(self, password: str | None = None) -> requests.Response:
        login = f"{self.address}/hub/login"
        self.session.get(login)
        form = {"username": self.name, "password": password or self.password}
        return self.session.post(login, form | {"_xsrf": self.session.cookies["_xsrf"]})

    def enter(self) -> requests.Response:
        """Waits for the seat to start, as the hub's page does."""

        def arrive() -> requests.Response | None:
            answer = self.session.get(f"{self.address}/hub/spawn")
            time.sleep(0.2)
            return answer if answer.ok and answer.url.startswith(self.page) else None

        self.sign_in().raise_for_status()
        return _wait_for(arrive)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keeps `topics` current, and with that costs the server what an open tab does."""
        cookies = self.session.prepare_request(requests.Request("GET", self.page)).headers["Cookie"]
        address, headers = f"ws{self.page[4:]}live", {"Cookie": cookies, "Origin": self.address}

        def follow() -> None:
            with suppress(ConnectionClosed):
                for message in socket:
                    self.topics |= json.loads(message)

        patient = {"open_timeout": PATIENCE_SECONDS, "ping_interval": None, "max_size": None}
        with connect(address, additional_headers=headers, proxy=None, **patient) as socket:
            Thread(target=follow, daemon=True).start()
            _wait_for(lambda: self._job() and not self._job()["isRunning"])
            yield

    def ask(self, order: str, /, **fields: object) -> Any:
        headers = {"Origin": self.address}
        answer = self.session.post(
            f"{self.page}do/{order}",
            params={"lesson": self.topics.get("lesson", {}).get("number")},
            json=with_subject(order, fields, lambda: self.topics, self.ask),
            headers=headers,
        )
        assert answer.ok and REFUSED not in answer.headers, answer.text
        return answer.json()

    def finish(self, order: str, /, **fields: object) -> None:
        before = self._job()["number"]
        self.ask(order, **fields)
        _wait_for(lambda: self._job()["number"] != before and not self._job()["isRunning"])
        assert not self._job()["hasFailed"], self.topics["problems"]

    def reach_gold(self) -> None:
        self.finish("lesson", number=4)
        self.finish("solve")

    def edit_gold(self, number: int) -> None:
        """Changes the query, and not its rows."""
        file = self.ask("read", key=GOLD)
        text, edits = re.subn(r"= 2021[^\"]*", f"= 2021 AND Count > -{number}", file["text"])
        assert edits == 1
        self.ask("save", key=GOLD, text=text, base=file["version"])

    def seconds_to_verdict(self, number: int) -> float:
        began = time.monotonic()
        self.edit_gold(number)
        self.finish("check")
        assert 'data-verdict="Passed."' in self.topics["check"], self.topics["check"]
        return time.monotonic() - began

    def _job(self) -> dict[str, Any]:
        return self.topics.get("jobs", {}).get("main") or {}


def _wait_for(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value
