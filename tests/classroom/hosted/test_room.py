"""One room from `up` to `down`, with no engine. The tests follow each other."""

import contextlib
import io
import os
import pwd
import stat
import tarfile
import time
import zipfile
from pathlib import Path

import psutil
import pytest
import requests
from maintenance.scratch_room import Learner, processes_of
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus

from dltlab.classroom.hosted import archive, hub_process
from dltlab.errors import DltlabError
from support.project import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def host(hosting):
    with hosting(has_engine=False) as made:
        made.first = made.up(*made.flags, "--seats=2", f"--shared={made.shared}")
        yield made


@pytest.fixture(scope="module")
def learners(host):
    room = host.scratch.record
    both = [Learner(room, name) for name in room.seats[:2]]
    for learner in both:
        learner.enter()
    return both


def process_of(seat, word):
    found = []
    for process in processes_of(seat):
        with contextlib.suppress(psutil.Error):
            found += [process] if word in process.cmdline()[3:5] else []
    return found[0] if found else None


def is_denied(host, seat, code):
    return "PermissionError" in host.scratch.python(seat, "-c", code).stderr


def test_a_seat_signs_in_and_lands_in_lesson_1(host, sign_in):
    room = host.scratch.record
    screen = sign_in(room, room.seats[0])
    screen.sees("#lesson-text h2", "Raw")
    screen.picture("room-landing")
    board = screen.page.context.browser.new_page()
    board.goto(host.first["class_page"])
    for name in room.seats:
        expect(board.locator("#roll")).to_contain_text(name)
    expect(board.locator("header")).to_contain_text(host.first["address"])
    if folder := os.environ.get("UI_SCREENSHOTS"):
        board.screenshot(path=f"{folder}/room-class.png")

    # Twice, since a page that is asked to end reports no failure.
    for end in (psutil.Process.kill, psutil.Process.terminate):
        end(page := process_of(host.scratch.seat(1), "ui"))
        wait_until(lambda old=page: process_of(host.scratch.seat(1), "ui") not in (None, old), 30)
        screen.until(lambda: screen.page.request.get(screen.page.url).ok)
    process_of(host.scratch.seat(1), "dltlab.classroom.hosted.door").kill()
    wait_until(lambda: not processes_of(host.scratch.seat(1)), 30)
    screen.page.reload()
    # The hub asks first if the reload came while it was still tidying up.
    launch = screen.page.get_by_text("Launch Server")
    expect(screen["#lesson-text h2"].or_(launch)).to_be_visible()
    if launch.count():
        launch.click()
    expect(screen["#lesson-text h2"]).to_contain_text("Raw")
    assert screen.faults == []
    screen.page.context.close()


def test_a_check_reaches_the_class_and_the_download_is_the_shared_one(host, learners):
    room = host.scratch.record
    with learners[1].following():
        learners[1].finish("solve")
        learners[1].finish("check")
        assert "Lesson 1 passed" in learners[1].topics["check"]
        learners[1].reach_gold()
        learners[1].edit_gold(7)
        learners[1].finish("lesson", number=1)  # whose check needs no engine
        learners[1].finish("check")

    def has_arrived():
        [file] = room.inbox.glob(f"{room.seats[1]}*.zip")
        with zipfile.ZipFile(file) as hand_in:
            return any(b"Count > -7" in hand_in.read(name) for name in hand_in.namelist())

    wait_until(has_arrived, 30)


def test_an_open_page_does_not_keep_an_engine_awake(host, learners):
    with learners[0].following():
        leases = host.scratch.seat(1).home / ".cache/dltlab/engine/leases"
        last_used = leases.stat().st_mtime_ns  # by which the supervisor tells that it is idle
        time.sleep(1.5)
        assert leases.stat().st_mtime_ns == last_used


def test_a_seat_is_shut_out_of_anothers_page(host, learners):
    room, (one, two) = host.scratch.record, learners
    assert Learner(room, two.name).sign_in(one.password).status_code == 403
    assert one.session.get(two.page).status_code == 403
    intruder = Learner(room, two.name)
    intruder.session = one.session
    with pytest.raises(AssertionError):
        intruder.ask("drafts")
    with pytest.raises(InvalidStatus, match="403"), intruder.following():
        pass
    door = process_of(host.scratch.seat(2), "dltlab.classroom.hosted.door")
    [port] = [c.laddr.port for c in door.net_connections() if c.status == "LISTEN"]
    with requests.Session() as direct:
        direct.trust_env = False
        for address, refusal in {
            f"{port}/user/{two.name}/": 302,
            f"{room.ports.proxy_api}/api/routes": 403,
            f"{room.ports.hub}/hub/api/users": 403,
            f"{room.ports.live_class}/services/class/board": 403,
            f"{room.plan.front.port}/services/class/join": 404,
        }.items():
            answer = direct.get(f"http://127.0.0.1:{address}", allow_redirects=False)
            assert answer.status_code == refusal, address


def test_a_seat_is_shut_out_of_anothers_files_and_of_the_rooms(host, learners):
    room, one, two = host.scratch.record, host.scratch.seat(1), host.scratch.seat(2)
    page = process_of(two, "ui")
    for code in [
        f"open('{two.home}/lab/dltlab.toml')",
        f"open('/proc/{page.pid}/environ')",
        f"import socket; socket.socket(socket.AF_UNIX).connect('{two.home}/.cache/tmp/page')",
        f"open('{room.private}/room.json')",
        f"open('{room.private}/jupyterhub_cookie_secret')",
        f"open('{room.inbox}/.live-class.json')",
        f"open('{room.shared}/baby-names.csv', 'a')",
        f"open('{room.environment}/pyvenv.cfg', 'a')",
    ]:
        assert is_denied(host, one, code), code
    assert pwd.getpwnam(one.name).pw_shell.endswith(("nologin", "false"))
    assert "Umask:\t0077" in Path(f"/proc/{page.pid}/status").read_text()
    assert "PYTEST_CURRENT_TEST" not in page.environ()


def test_a_seat_cannot_stand_in_for_a_door_or_for_the_hub(host, learners):
    room, one = host.scratch.record, host.scratch.seat(1)
    door = process_of(one, "dltlab.classroom.hosted.door")
    [listener] = [c for c in door.net_connections() if c.status == "LISTEN"]
    assert max(listener.laddr.port, room.ports.hub, room.ports.live_class) < 1024
    assert is_denied(host, one, f"import os; os.listdir('/proc/{door.pid}/fd')")
    assert [c for c in process_of(one, "ui").net_connections() if c.status == "LISTEN"] == []

    hidden = [*room.plan.passwords.values(), room.admission.token, room.admission.code]
    hidden += [door.environ()["JUPYTERHUB_API_TOKEN"]]
    assert hidden[-1] not in process_of(one, "ui").environ().values()
    hidden += [process_of(one, "ui").environ()["DLTLAB_UI_TOKEN"]]
    commands = str([p.info["cmdline"] for p in psutil.process_iter(["cmdline"])])
    assert [secret for secret in hidden if secret in commands] == []


def test_up_again_disturbs_nobody(host, learners):
    page = process_of(host.scratch.seat(1), "ui")
    assert host.up() == host.first
    assert page.is_running()
    assert "only be added" in host.cli("up", "--seats=1").text


def test_a_seat_that_is_stopped_leaves_no_process_and_can_come_back(host, learners):
    """By the request that the hub's own page makes, as does the culler of idle seats."""
    learner, seat = learners[0], host.scratch.seat(1)
    with seat.start(["sleep", "90"]):  # detached, as an engine is
        learner.session.get(f"{learner.address}/hub/home")
        headers = {"X-XSRFToken": learner.session.cookies.get("_xsrf", path="/hub/")}
        server = f"{learner.address}/hub/api/users/{learner.name}/server"
        assert learner.session.delete(server, headers=headers).ok
        wait_until(lambda: not processes_of(seat), 60)
    again = Learner(host.scratch.record, learner.name)
    again.enter()
    assert again.ask("drafts") == []


def test_up_after_a_reboot_keeps_logins_and_work_and_can_add_seats(host, learners):
    hub_process.stop(host.scratch.record)
    host.scratch.python(host.scratch.seat(1), "-c", "open('lab/dltlab.toml', 'w')")
    said = host.up("--seats=3")
    assert (said["seats"][:2], len(said["seats"])) == (host.first["seats"], 3)
    assert said["class_page"] == host.first["class_page"]
    assert len(list(host.scratch.record.inbox.glob("*.zip"))) == 3
    learner = Learner(host.scratch.record, learners[1].name)
    learner.enter()
    assert "Count > -7" in learner.ask("read", key="lab/baby_names/gold.py")["text"]


def test_a_home_that_cannot_be_archived_leaves_no_archive(host, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_HOME_BYTES", 100)
    file = host.scratch.top / "small.tar.gz"
    with pytest.raises(DltlabError, match="holds more than"):
        archive.write_archive(file, [host.scratch.seat(2)], print)
    assert not file.exists()


def test_down_archives_all_work_and_removes_only_the_room(host):
    scratch, room = host.scratch, host.scratch.record
    seats = [scratch.seat(number) for number in (1, 2, 3)]
    private, left = scratch.top / "private", Path("/var/tmp", f"{seats[2].name}-left")
    private.mkdir(0o700)
    (private / "marks.txt").write_text("root's own")
    oddities = f"""
import os
os.symlink('{private}', 'folder'); os.symlink('{private}/marks.txt', 'file'); os.mkfifo('pipe')
os.mkdir('shut'); open('shut/notes.txt', 'w').write('mine'); os.chmod('shut/notes.txt', 0o4000)
os.chmod('shut', 0); open(b'\\xff\\n', 'w'); open('{left}', 'w')
"""
    assert scratch.python(seats[2], "-c", oddities).stderr == ""

    assert "NEEDS_CONSENT" in host.cli("down").err
    assert "INVALID_FLAGS" in host.cli("down", "--yes", "--archive", room.folder / "a.tgz").err
    ran = host.cli("down", "--yes", "--json")
    assert ran.status == 0, ran.err

    file = Path(ran.json["archive"])
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with tarfile.open(file) as packed:
        members = {member.name: member for member in packed}
        texts = {n: packed.extractfile(m).read() for n, m in members.items() if m.isfile()}
    assert b"Count > -7" in texts[f"{seats[1].name}/lab/baby_names/gold.py"]
    assert texts[f"{seats[2].name}/shut/notes.txt"] == b"mine"
    assert sum(zipfile.is_zipfile(io.BytesIO(texts[n])) for n in texts if "/inbox/" in n) == 3
    assert members[f"{seats[2].name}/file"].issym()
    assert b"root's own" not in texts.values()
    assert all(member.mode <= 0o700 and not member.isfifo() for member in members.values())

    assert (private / "marks.txt").read_text() == "root's own"
    assert (room.folder.exists(), left.exists(), room.shared.exists()) == (False, False, True)
    assert [user for user in pwd.getpwall() if user.pw_name in room.users] == []
    assert not any(hub_process.is_roots_part(room, process) for process in psutil.process_iter())
    assert not any(map(processes_of, seats))
