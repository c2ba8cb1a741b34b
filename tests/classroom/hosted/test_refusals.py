"""What `room up` refuses before it makes anything, and how it goes on after a failure."""

import os
import pwd
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from maintenance.scratch_room import Learner

from dltlab.classroom.hosted import machine
from dltlab.classroom.hosted.accounts import NOBODY
from dltlab.classroom.hosted.network import checked_front
from dltlab.classroom.hosted.record import Room
from dltlab.errors import DltlabError


def certificate(folder, name="localhost", days=1):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), 1, now - timedelta(days=9), now + timedelta(days=days)
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    pem, files = serialization.Encoding.PEM, (folder / f"{name}.crt", folder / f"{name}.key")
    files[0].write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    plain = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    files[1].write_bytes(key.private_bytes(pem, *plain))
    return files


@pytest.fixture
def host(hosting):
    with hosting(has_engine=False) as made:
        yield made


@pytest.mark.parametrize(
    ("host_name", "proxy", "code"),
    [
        ("0.0.0.0", None, "ROOM_NEEDS_TLS"),
        ("::", None, "ROOM_NEEDS_TLS"),
        ("", None, "INVALID_FLAGS"),
        ("0.0.0.0", "http://class.example", "INVALID_FLAGS"),
        ("0.0.0.0", "https://class.example/room", "INVALID_FLAGS"),
    ],
)
def test_beyond_loopback_it_needs_tls_or_a_stated_proxy(host_name, proxy, code):
    with pytest.raises(DltlabError, match=code):
        checked_front(host_name, 8000, None, None, proxy)


def test_the_address_is_the_proxys_or_the_certificates(tmp_path):
    proxied = checked_front("0.0.0.0", 8000, None, None, "https://class.example/")
    secured = checked_front("0.0.0.0", 443, *certificate(tmp_path, "class.example"), None)
    assert proxied.address == secured.address == "https://class.example"


def test_a_bad_certificate_is_explained(tmp_path):
    (cert, key), old = certificate(tmp_path), certificate(tmp_path, "old.example", days=-1)
    for files, cause in [
        (old, "expired"),
        ((cert, old[1]), "do not belong together"),
        ((key, cert), "PEM"),
        ((cert, tmp_path / "missing"), "No such file"),
    ]:
        with pytest.raises(DltlabError, match=f"BAD_CERTIFICATE.*{cause}"):
            checked_front("127.0.0.1", 8000, *files, None)


def test_it_needs_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(DltlabError, match="ROOM_NEEDS_LINUX"):
        machine.require_root_on_linux()


def test_too_little_memory_is_put_in_figures():
    with pytest.raises(DltlabError, match=r"a room of 200 needs [\d.]+ GB.*enough for \d+"):
        machine.require_memory(200, 2**20)


@pytest.mark.slow
def test_mistakes_are_named_before_anything_is_made(host):
    scratch = host.scratch
    ran = NOBODY.run([f"{scratch.top}/env/bin/python", *scratch.command("up", "--seats=1")[1:]])
    assert "ROOM_NEEDS_ROOT" in ran.stderr
    flags = [flag for flag in host.flags if flag != "--overbook"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, env, code in [
            ([], {}, "INVALID_FLAGS"),
            (["--seats=1", f"--port={taken.getsockname()[1]}"], {}, "CANNOT_LISTEN"),
            (["--seats=200"], {"DLTLAB_ENGINE_MEMORY": "1t"}, "TOO_LITTLE_ROOM"),
            (["--seats=1"], {"DLTLAB_IDLE_MINUTES": "soon"}, "INVALID_SETTINGS"),
            (["--seats=1", "--environment=/nonexistent"], {}, "ROOM_ENVIRONMENT_UNUSABLE"),
            (["--seats=1"], {}, "DOWNLOAD_FAILED"),
        ]:
            ran = host.cli("up", *flags, *arguments, env=env)
            assert (ran.status, code in ran.err, scratch.folder.exists()) == (2, True, False), ran
    (scratch.top / "env/lib").chmod(0o777)
    assert "they could change" in host.cli("up", *host.flags, "--seats=1").text
    scratch.folder.mkdir()
    (scratch.folder / "notes.txt").touch()
    assert "ROOM_FOLDER_UNUSABLE" in host.cli("up", *host.flags, "--seats=1").err
    assert "NO_ROOM" in host.cli("down", "--yes").err


@pytest.mark.slow
def test_an_existing_account_is_neither_taken_over_nor_removed(host):
    name, flags = f"{host.scratch.names}01", [*host.flags, "--seats=1", "--practice"]
    assert host.cli("up", *flags).status == 2  # with no Java, it stops short of making users
    home = Room(folder=host.scratch.folder).homes / name
    system = {"env": {"PATH": machine.SYSTEM_PATH}, "check": True}
    subprocess.run(["useradd", "--no-create-home", "--home-dir", home, name], **system)
    try:
        assert "ACCOUNT_EXISTS" in host.cli("up", *flags).err
        assert host.cli("down", "--yes").status == 0
        assert pwd.getpwnam(name)
    finally:
        subprocess.run(["userdel", name], **system)


@pytest.mark.slow
def test_a_failed_set_up_resumes_and_then_serves_with_tls(host, server):
    cert, key = certificate(host.scratch.top)
    rows = server.serve("/rows.csv", (host.shared / "baby-names.csv").read_bytes())
    usual = os.umask(0o077)
    try:
        ran = host.cli(
            "up", *host.flags, "--seats=1", f"--url={rows}", "--cert", cert, "--key", key
        )
        assert "JAVA_HOME points at /nonexistent" in ran.text
        begun = host.scratch.record
        assert NOBODY.run(["cat", str(begun.shared / "baby-names.csv")]).returncode == 0
        said = host.up(f"--shared={host.shared}")
    finally:
        os.umask(usual)
    assert said["address"] == f"https://localhost:{host.scratch.port}"
    assert {seat["name"]: seat["password"] for seat in said["seats"]} == begun.plan.passwords
    learner = Learner(host.scratch.record, begun.seats[0], cert)
    learner.enter()
    assert learner.ask("drafts") == []
    assert all(c.secure for c in learner.session.cookies if c.name.startswith("jupyterhub-user"))
