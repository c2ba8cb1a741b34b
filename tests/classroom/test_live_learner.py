"""A lab in a live class: join, check, leave."""

import os
import pty
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
import zipfile
from contextlib import suppress

import psutil
import pytest

from dltlab.catalog.secrets import Secrets
from dltlab.classroom.live import client
from dltlab.course.checking import Examiner
from dltlab.course.membership import MembershipFile
from dltlab.errors import DltlabError
from dltlab.runner.runner import Runner
from support.project import wait_until

pytestmark = pytest.mark.slow


def check(tutor):
    return Examiner(tutor, Runner(tutor.lab)).check(tutor.lesson(1))


def arrival(room, attempts):
    def found():
        return next((h for h in room.hand_ins() if h.result(1).attempts == attempts), None)

    return wait_until(found, seconds=60)


def test_serve_join_check_report_and_leave(project, tutor):
    Secrets(tutor.lab).put("s", "k", "hunter2-value")
    project.write("lab/count/mine.py", "key = 'hunter2-value'")
    bundle = project.write("made.tar", "")
    with project.start("class", "serve", "inbox", "--port", 0, "--bundle", bundle) as server:
        try:
            said = ""
            while "Ctrl-C" not in said:
                said += server.stdout.readline() or pytest.fail(server.stderr.read())
            listeners = psutil.Process(server.pid).net_connections()
            assert [each.laddr.ip for each in listeners] == ["127.0.0.1"]
            assert "plain HTTP" in said and "/dltlab-offline.tar" in said

            joined = project.cli(*shlex.split(re.search(r"dltlab (class join .*)", said)[1]))
            assert joined.status == 0
            for told in ("your name, Your Name", "predictions", "(1 file now)", "plain HTTP"):
                assert told in joined.text
            [file] = (project.folder / "inbox").glob("*.zip")
            with zipfile.ZipFile(file) as archive:
                assert archive.read("sources/count/mine.py") == b"key = '[REDACTED]'"

            check(tutor)

            def attempts():
                report = project.cli("class", "report", "inbox", "--json").json
                assert report["broken"] == {}
                return report["learners"][0]["lessons"][0]["attempts"]

            wait_until(attempts, seconds=60)
            assert "Left the class" in project.cli("class", "leave").text
            assert "in no class" in project.cli("class", "leave").text
        finally:
            server.send_signal(signal.SIGINT)
            out, err = server.communicate()
    assert (server.returncode, err, "class report inbox" in out) == (0, "", True)


def test_nothing_is_sent_if_the_learner_says_no(project, room):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    words = ["class", "join", room.address, "--code", room.code, "--name", "Sam"]
    ran = project.cli(*words, stdin=terminal, input=None)
    os.close(keyboard)
    os.close(terminal)
    assert (ran.status, room.hand_ins(), MembershipFile(project.lab).read()) == (1, [], None)


def test_each_check_is_handed_in_with_how_long_it_has_failed(room, tutor):
    assert client.join(tutor.lab, room.address, room.code, "Seat 1") is None

    def checked(attempts, *stopped_by):
        """A hand-in packed while a check ends has the old setback, and the next mends it."""

        def is_settled():
            setback = arrival(room, attempts).setback
            return stopped_by == ((setback.check, setback.attempts) if setback else ())

        check(tutor)
        wait_until(is_settled, seconds=60)
        return arrival(room, attempts).setback

    first, second = checked(1, "The schema exists", 1), checked(2, "The schema exists", 2)
    assert second.mistake == "Create the schema."
    assert abs(second.since - first.since).total_seconds() < 2
    Runner(tutor.lab).sql("CREATE CATALOG IF NOT EXISTS shop; CREATE SCHEMA shop.back")
    checked(3, "The volume exists", 1)
    Runner(tutor.lab).sql("CREATE VOLUME shop.back.shelf")
    assert checked(4) is None
    tutor.open(tutor.lesson(3))  # as with predictions, this comes after the check is recorded
    assert wait_until(lambda: room.hand_ins()[0].current_lesson == 3, seconds=20)


def test_leaving_stops_it_and_coming_back_is_the_same_learner(room, tutor):
    client.join(tutor.lab, room.address, room.code, "Samira")
    client.leave(tutor.lab)
    check(tutor)
    assert not MembershipFile(tutor.lab).delivery().is_due and not client.hand_in(tutor.lab)
    assert "Samira" not in room.get("/board", room.server.token)[1]
    assert [each.result(1).attempts for each in room.hand_ins()] == [0]
    client.join(tutor.lab, room.address, room.code, "Samira K")
    assert [(h.name, h.result(1).attempts) for h in room.hand_ins()] == [("Samira K", 1)]


def test_a_server_that_is_down_or_silent_costs_a_check_nothing(room, tutor):
    client.join(tutor.lab, room.address, room.code, "Sam")
    room.stop()
    check(tutor)
    assert "did not arrive" in client.trouble_of(tutor.lab)
    wait_until(lambda: "did not answer" in client.trouble_of(tutor.lab), seconds=60)
    with socket.create_server(("127.0.0.1", room.port)) as silent:
        silent.settimeout(30)
        check(tutor)
        with silent.accept()[0]:  # the sender now waits for an answer, for 40 seconds
            began = time.monotonic()
            assert check(tutor).failure.name == "The schema exists"
            assert time.monotonic() - began < 4
    room.start()
    check(tutor)
    wait_until(lambda: arrival(room, 4).setback.attempts == 4, seconds=60)
    assert wait_until(lambda: client.trouble_of(tutor.lab) is None, seconds=20)


def test_an_answer_that_trickles_in_is_given_up():
    def trickle():
        with suppress(OSError), listener.accept()[0] as connection:
            for _ in range(200):
                connection.send(b"H")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread, began = threading.Thread(target=trickle), time.monotonic()
        thread.start()
        with pytest.raises(DltlabError, match="CLASS_UNREACHABLE"):
            client.post(f"http://127.0.0.1:{listener.getsockname()[1]}", "/", b"", seconds=0.5)
        assert time.monotonic() - began < 5
        thread.join()


def test_a_proxy_gets_nothing(room, tutor, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        client.join(tutor.lab, room.address, room.code, "Sam")
        check(tutor)
        arrival(room, 1)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_results_arrive_without_a_source_that_cannot_be_sent(project, room, tutor):
    project.write("lab/count/pasted.md", "x" * 6 * 2**20)
    trouble = client.join(tutor.lab, room.address, room.code, "Sam")
    assert "no source" in trouble and "over 5 MB" in trouble
    assert [each.name for each in room.hand_ins()] == ["Sam"]


def test_a_failed_join_names_its_cause_and_joins_nothing(room, tutor, server):
    for address, code, cause in [
        (room.address, "WRONG", "not this class's code"),
        (server.address, room.code, "not a dltlab class"),
        (room.server.page, room.code, "not the address of a class"),
        ("http://127.0.0.1:port", room.code, "not the address of a class"),
    ]:
        with pytest.raises(DltlabError, match=cause):
            client.join(tutor.lab, address, code, "Sam")
    assert MembershipFile(tutor.lab).read() is None


def test_a_damaged_membership_does_not_fail_a_check(project, tutor):
    project.write("lab/.dltlab/class/membership.json", "{")
    assert check(tutor).failure.name == "The schema exists"


def test_a_lab_that_has_not_joined_pays_nothing(tutor):
    children = set(psutil.Process().children())
    check(tutor)
    assert set(psutil.Process().children()) <= children
    assert not (tutor.lab.store / "class").exists()
    code = "import sys, dltlab.cli.app, dltlab.cli.actions.checks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"starlette", "uvicorn", "dltlab.classroom.live"} & set(loaded)
