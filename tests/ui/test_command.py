"""`dltlab ui` as a process."""

import socket
import stat
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest

from support.page import TOKEN, serving
from support.project import wait_until


def test_it_listens_on_loopback_and_its_token_is_only_in_the_one_line(project, shop):
    seen = project.folder / "seen"
    opener = project.write("opener", f'#!/bin/sh\necho "$@" > {seen}.part; mv {seen}.part {seen}\n')
    opener.chmod(0o755)
    with serving(project, "shop", "--port", 0, env={"BROWSER": str(opener)}) as server:
        token, process = server.address.split("token=")[1], psutil.Process(server.pid)
        with httpx2.Client(follow_redirects=True, trust_env=False) as client:
            assert "<title>dltlab" in client.get(server.address).text
        listening = [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        assert token not in repr((process.cmdline(), process.environ()))

        wait_until(seen.exists, 20)
        door = Path(urlsplit(seen.read_text().strip()).path)
        assert token not in seen.read_text() and server.address in door.read_text()
        assert [stat.S_IMODE(each.stat().st_mode) for each in (door, door.parent)] == [0o600, 0o700]
    assert (server.returncode, server.rest) == (0, "")
    files = filter(Path.is_file, project.folder.rglob("*"))
    assert [file for file in files if token.encode() in file.read_bytes()] == []


def test_a_proxy_can_have_a_unix_socket_and_a_token_of_its_own(project, shop, monkeypatch):
    monkeypatch.chdir(project.folder)  # a socket's path has to be short
    arguments = ("shop", "--socket", "page.socket", "--allow-host", "*", "--prefix", "user/ada")
    with (
        serving(project, *arguments, env={"DLTLAB_UI_TOKEN": TOKEN}) as server,
        httpx2.Client(transport=httpx2.HTTPTransport(uds="page.socket")) as client,
    ):
        assert stat.S_IMODE(Path("page.socket").stat().st_mode) == 0o600
        assert psutil.Process(server.pid).net_connections("inet") == []
        assert client.get("http://hub.test/user/ada/").status_code == 403
        headers = {"authorization": f"token {TOKEN}"}
        assert client.get("http://hub.test/user/ada/", headers=headers).status_code == 200
    assert not Path("page.socket").exists()


@pytest.mark.slow
def test_a_lab_keeps_its_port_and_gets_a_new_token(project):
    addresses = []
    for _ in range(2):
        with serving(project, "--no-browser") as server:
            addresses.append(urlsplit(server.address))
    assert addresses[0].port == addresses[1].port
    assert addresses[0].query != addresses[1].query


@pytest.mark.slow
def test_mistakes_are_named_before_anything_is_served(project, shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, env, code in [
            (["--port", taken.getsockname()[1]], {}, "PORT_IN_USE"),
            (["shp"], {}, "SOURCE_NOT_FOUND"),
            (["--allow-host", "*"], {}, "INVALID_FLAGS"),
            (["--prefix", "/a;b"], {}, "INVALID_FLAGS"),
            ([], {"DLTLAB_UI_TOKEN": "short"}, "INVALID_SETTINGS"),
        ]:
            ran = project.cli("ui", "--no-browser", *arguments, env=env)
            assert (ran.status, ran.out, code in ran.err) == (2, "", True), arguments


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("dltlab.cli.app, dltlab.cli.actions.lessons", ["dltlab.ui", "starlette", "dltlab.report"]),
        ("dltlab.ui.server.serving, dltlab.operations.tests", ["dltlab.cli", "pyspark", "nicegui"]),
    ],
)
def test_what_is_not_loaded(module, absent):
    script = f"import sys, {module}; print([name for name in {absent} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
