"""What goes wrong before Spark runs: Java, packages and JARs."""

import hashlib
import socket
import sys
from dataclasses import replace

import pytest

from dltlab.__main__ import main
from dltlab.engine import jars
from dltlab.engine.installation import require_user_name, spark_home
from dltlab.errors import DltlabError
from support.project import wait_until
from support.web_server import Reply


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def java_saying(version):
    return f"echo 'openjdk version \"{version}\"' >&2"


@pytest.fixture
def bare_path(tmp_path):
    """A PATH with a package manager and no Java."""
    script(tmp_path / "bin/apt-get", "exit 1")
    return {"PATH": str(tmp_path / "bin"), "JAVA_HOME": None, "DLTLAB_HOME": str(tmp_path / "home")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "found"),
    [(None, "no Java on your PATH"), ("1.8.0_402", "is Java 8"), ("11.0.22", "is Java 11")],
)
def test_unusable_java_is_named_with_the_install_command(project, bare_path, version, found):
    if version:
        script(project.folder / "bin/java", java_saying(version))
    ran = project.cli("engine", "start", env=bare_path)
    assert ran.status == 2
    for words in (found, "Java 17 or newer", "apt-get install -y openjdk-"):
        assert words in ran.text


@pytest.mark.slow
def test_an_empty_java_home_is_named(project, bare_path):
    ran = project.cli("doctor", env=bare_path | {"JAVA_HOME": "/nowhere"})
    assert ran.status == 2
    assert "JAVA_HOME points at /nowhere, which holds no working Java" in ran.text


@pytest.mark.slow
def test_lessons_and_hints_need_no_java(project, bare_path):
    lesson = project.cli("lesson", "1", env=bare_path)
    assert (lesson.status, project.cli("hint", env=bare_path).status) == (0, 0)
    assert "Lesson 1: Raw" in lesson.out
    assert "no Java" in lesson.err


@pytest.mark.slow
def test_set_up_installs_java_without_asking_in_ci(project, bare_path):
    java = project.folder / "bin/java"
    script(project.folder / "packaged-java", java_saying("17.0.1"))
    script(project.folder / "bin/apt-get", f'[ "$1" = update ] || /bin/cp packaged-java {java}')
    script(project.folder / "bin/sudo", '"$@"')
    assert project.cli("setup", env=bare_path | {"CI": "true"}).status == 0
    assert java.exists()


def test_native_windows_is_sent_to_wsl(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="2"):
        main()
    assert "wsl --install" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("package", "version", "words"),
    [
        ("databricks-connect", "16.0", "uninstall -y databricks-connect"),
        ("delta-spark", "3.2.0", "delta-spark==4.4.1"),
    ],
)
def test_a_clash_of_packages_is_named_with_its_cure(project, monkeypatch, package, version, words):
    folder = f"{package.replace('-', '_')}-{version}.dist-info"
    project.write(f"{folder}/METADATA", f"Name: {package}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(project.folder)
    with pytest.raises(DltlabError, match=package) as raised:
        spark_home()
    assert words in raised.value.problem.hint


def test_a_user_without_a_name_is_told_so(monkeypatch):
    monkeypatch.setattr("os.getuid", lambda: 2**31 - 7)
    with pytest.raises(DltlabError, match="NO_USER_NAME"):
        require_user_name()


@pytest.mark.jvm
class TestFetching:
    CONTENTS = b"a JAR, as far as this test cares" * 100
    PATH = "/org/example/thing/1.0/thing-1.0.jar"

    @pytest.fixture
    def jar(self, tmp_path, monkeypatch, server):
        monkeypatch.setenv("DLTLAB_HOME", str(tmp_path))
        monkeypatch.setenv(jars.MIRROR_SETTING, server.address)
        return jars.Jar("org.example", "thing", "1.0", hashlib.sha256(self.CONTENTS).hexdigest())

    def test_a_jar_is_fetched_once(self, jar, server):
        server.serve(self.PATH, self.CONTENTS)
        steps = []
        jars.fetch([jar], steps.append)
        server.requests.clear()
        jars.fetch([jar], steps.append)
        assert jar.path.read_bytes() == self.CONTENTS
        assert (len(steps), server.requests) == (1, [])

    @pytest.mark.parametrize(
        "reply", [Reply(status=403), Reply(CONTENTS[:99], length=len(CONTENTS)), Reply(b"other")]
    )
    def test_a_bad_one_is_never_kept(self, jar, server, reply):
        server.serve(self.PATH, reply)
        with pytest.raises(DltlabError, match="JAR_FETCH_FAILED") as raised:
            jars.fetch([jar], print)
        assert jars.MIRROR_SETTING in raised.value.problem.hint
        assert "offline bundle" in raised.value.problem.hint
        assert not jar.path.exists()

    @pytest.fixture
    def several(self, jar, server):
        """Two versions of one among them, as of Kafka's client."""
        names = [("thing", "2.0"), ("zebra", "1.0"), ("ant", "1.0"), ("thing", "1.0")]
        for name, version in names:
            server.serve(f"/org/example/{name}/{version}/{name}-{version}.jar", self.CONTENTS)
        return [replace(jar, artifact=name, version=version) for name, version in names]

    def test_an_interrupted_fetch_goes_on_where_it_stopped(self, several):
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
            (Reply(status=404), "could not be downloaded"),
            (Reply(CONTENTS[:99], length=len(CONTENTS)), "could not be downloaded"),
            (Reply(b"other"), "arrived damaged"),
        ],
    )
    def test_the_bad_one_among_several_is_named(self, several, server, reply, cause):
        server.serve("/org/example/ant/1.0/ant-1.0.jar", reply)
        with pytest.raises(DltlabError, match=f"ant-1.0.jar {cause}"):
            jars.fetch(several, print)
        assert not several[2].path.exists()

    def test_a_silent_mirror_is_given_up_at_the_first_jar(self, several, monkeypatch):
        monkeypatch.setattr(jars, "_SILENCE_MS", 300)
        with socket.create_server(("127.0.0.1", 0)) as silent:
            monkeypatch.setenv(jars.MIRROR_SETTING, f"http://127.0.0.1:{silent.getsockname()[1]}")
            with pytest.raises(DltlabError, match=r"thing-2\.0\.jar could not be downloaded"):
                jars.fetch(several, print)

    def test_the_next_command_tells_of_a_failed_background_fetch(self, jar, project):
        project.cli("lesson", "1")
        wait_until(lambda: project.cli("engine", "status", "--json").json["state"] == "failed")
        assert "could not be downloaded" in project.cli("status").text
