import hashlib
import socket
import ssl
from dataclasses import replace

import pytest
import trustme

from dltlab import web
from dltlab.engine import jars
from dltlab.errors import DltlabError
from support.project import wait_until
from support.web_server import Reply, WebServer

CONTENTS = b"a JAR, as far as this test cares" * 100
PATH = "/org/example/thing/1.0/thing-1.0.jar"


@pytest.fixture
def jar(tmp_path, monkeypatch, server):
    monkeypatch.setenv("DLTLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv(jars.MIRROR_SETTING, server.address)
    return jars.Jar("org.example", "thing", "1.0", hashlib.sha256(CONTENTS).hexdigest())


@pytest.fixture
def several(jar, server):
    """Two versions of one among them, as of Kafka's client."""
    names = [("thing", "2.0"), ("zebra", "1.0"), ("ant", "1.0"), ("thing", "1.0")]
    for name, version in names:
        server.serve(f"/org/example/{name}/{version}/{name}-{version}.jar", CONTENTS)
    return [replace(jar, artifact=name, version=version) for name, version in names]


def failure_of(wanted):
    with pytest.raises(DltlabError, match="JAR_FETCH_FAILED") as raised:
        jars.fetch(wanted, print)
    return raised.value.problem


def test_a_jar_is_fetched_once(jar, server):
    server.serve(PATH, CONTENTS)
    steps = []
    jars.fetch([jar], steps.append)
    server.requests.clear()
    jars.fetch([jar], steps.append)
    assert jar.path.read_bytes() == CONTENTS
    assert (len(steps), server.requests) == (1, [])


def test_a_shared_jar_is_used_where_it_is(jar, server, project, monkeypatch):
    shared = project.write("shared/jars/thing-1.0.jar", CONTENTS)
    monkeypatch.setenv("DLTLAB_SHARED", str(project.folder / "shared"))
    jars.fetch([jar], print)
    assert (jar.path, server.requests) == (shared, [])


def test_an_interrupted_fetch_goes_on_where_it_stopped(several):
    def interrupt(step):
        if "3 of 4" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jars.fetch(several, interrupt)
    assert jars.missing(several) == several[2:]
    steps = []
    jars.fetch(several, steps.append)
    assert jars.missing(several) == []
    assert steps == [
        "Fetching JAR 1 of 2, needed once: ant-1.0.jar",
        "Fetching JAR 2 of 2, needed once: thing-1.0.jar",
    ]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=403), "answered 403 Forbidden"),
        (Reply(status=404), "answered 404"),
        (Reply(CONTENTS[:99], length=len(CONTENTS)), "stopped halfway"),
        (Reply(b"other"), "arrived damaged"),
    ],
)
def test_a_bad_one_is_named_with_its_cause_and_never_kept(several, server, reply, cause):
    server.serve("/org/example/ant/1.0/ant-1.0.jar", reply)
    problem = failure_of(several)
    assert "ant-1.0.jar" in problem.message
    assert cause in problem.message
    assert jars.MIRROR_SETTING in problem.hint
    assert "offline bundle" in problem.hint
    assert not several[2].path.exists()


def test_a_silent_mirror_is_given_up_at_the_first_jar(several, monkeypatch):
    monkeypatch.setattr(web, "_SILENCE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://ada:hunter2@127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv(jars.MIRROR_SETTING, address)
        message = failure_of(several).message
    assert "thing-2.0.jar" in message
    assert "timed out" in message
    assert "hunter2" not in message


def test_the_systems_certificates_are_trusted(jar, tmp_path, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    company, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    company.issue_cert("127.0.0.1").configure_cert(context)
    with WebServer(context) as mirror:
        mirror.serve(PATH, CONTENTS)
        monkeypatch.setenv(jars.MIRROR_SETTING, mirror.address)
        assert "unable to get local issuer certificate" in failure_of([jar]).message
        company.cert_pem.write_to_path(tmp_path / "company.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
        jars.fetch([jar], print)
    assert jar.path.read_bytes() == CONTENTS


def test_the_systems_proxy_is_used(jar, server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        unreachable = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv(jars.MIRROR_SETTING, unreachable)
        monkeypatch.setenv("http_proxy", unreachable)
        assert "proxy refused, or was not reached (Connection refused)" in failure_of([jar]).message
        monkeypatch.setenv("http_proxy", server.address)
        server.serve(unreachable + PATH, CONTENTS)
        jars.fetch([jar], print)
    assert jar.path.read_bytes() == CONTENTS


def test_spark_knows_where_jars_come_from():
    assert jars._maven_central().startswith("https://")


@pytest.mark.jvm
def test_the_next_command_tells_of_a_failed_background_fetch(jar, project):
    project.cli("lesson", "1")
    wait_until(lambda: project.cli("engine", "status", "--json").json["state"] == "failed")
    assert "answered 404" in project.cli("status").text
