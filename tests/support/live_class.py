"""A live class on loopback, and learners who hand in what a test says."""

from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread

import psutil

from dltlab.classroom.hand_in import HandIn, LessonResult, packed
from dltlab.classroom.live import protocol
from dltlab.classroom.live.client import post
from dltlab.classroom.live.limits import Limits
from dltlab.classroom.live.server import listening
from dltlab.classroom.roster import read_roster
from dltlab.course.membership import Setback
from dltlab.course.progress import Reply
from dltlab.records import from_json, to_json


class Room:
    def __init__(self, folder):
        self.folder, self.port = folder, None

    def start(self, bundle=None, **limits):
        self._stack = ExitStack()
        port = None if self.port else 0
        self.server = self._stack.enter_context(
            listening(self.folder, port=port, bundle=bundle, limits=Limits(**limits))
        )
        self.address, self.code = self.server.address, self.server.code
        self.port = int(self.address.rsplit(":", 1)[1])
        thread = Thread(target=self.server.run)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(self.server.stop)
        self.get("/")
        return self

    def stop(self):
        self._stack.close()

    def restart(self, **options):
        self.stop()
        self.start(**options)

    def admit(self, name, code=None, lab_id="lab", key=None):
        asked = protocol.Application(code=code or self.code, name=name, lab_id=lab_id, key=key)
        return from_json(post(self.address, protocol.JOIN, to_json(asked)), protocol.Admission).key

    def send(self, key, body):
        post(self.address, protocol.HAND_IN, body, key)

    def enter(self, name, **details):
        key = self.admit(name)
        self.send(key, hand_in(name, **details))
        return key

    def get(self, path, key="", **headers):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection:
            connection.request("GET", path, headers={"Authorization": f"Bearer {key}"} | headers)
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def hand_ins(self):
        return list(read_roster(self.folder).hand_ins.values())


def senders(folder):
    """Those that this process has started, for the labs in that folder."""
    found = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            is_sender = "dltlab.classroom.live.sender" in child.cmdline()
            found += [child] if is_sender and Path(child.cwd()).is_relative_to(folder) else []
    return found


def end_senders(folder):
    for sender in senders(folder):
        with suppress(psutil.NoSuchProcess):
            sender.kill()
            sender.wait()


def record(name, on=1, failing=None, minutes=0, mistake="", answer=None, clock=timedelta()):
    now = datetime.now(UTC) + clock
    lessons = [LessonResult(number=n, title=f"Title {n}", standing="started") for n in (1, 2, 3)]
    lessons[0].questions = {"rows": "How many rows?"}
    lessons[0].replies = {"rows": Reply(answer=answer, outcome="5")} if answer else {}
    since = now - timedelta(minutes=minutes)
    return HandIn(
        name=name,
        lab_id="lab",
        time=now,
        course="A course",
        current_lesson=on,
        practice_data=False,
        lessons=lessons,
        setback=failing and Setback(lesson=on, check=failing, mistake=mistake, since=since),
    )


def hand_in(name, sources=None, **details):
    return packed(record(name, **details), sources or {})
