import pytest

from dltlab.engine.sizing import Size
from dltlab.errors import DltlabError


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("DLTLAB_ENGINE_MEMORY")


def test_only_a_large_heap_gets_the_costly_compiler_and_collector():
    assert {"-Xmx1536m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"} == {
        *Size(2, 1536).jvm_options
    }
    assert {"-Xmx4096m", "-XX:+UseParallelGC"} < {*Size(8, 4096).jvm_options}


@pytest.mark.parametrize(
    ("cores", "gigabytes", "size"),
    [
        (2, 4, Size(2, 1536)),
        (16, 4, Size(4, 1536)),
        (16, 32, Size(16, 10922)),
        (64, 256, Size(42, 16384)),
    ],
)
def test_the_engine_follows_the_machine(cores, gigabytes, size):
    assert Size.for_machine(cores, gigabytes * 1024) == size


def test_settings_win(monkeypatch):
    monkeypatch.setenv("DLTLAB_ENGINE_MEMORY", "1GB")
    assert Size.for_machine(16, 32768) == Size(2, 1024)
    monkeypatch.setenv("DLTLAB_ENGINE_CORES", "3")
    assert Size.for_machine(16, 32768) == Size(3, 1024)


@pytest.mark.parametrize(
    ("name", "value"),
    [("MEMORY", "lots"), ("MEMORY", "4"), ("MEMORY", "10m"), ("CORES", "0"), ("CORES", "1.5")],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"DLTLAB_ENGINE_{name}", value)
    with pytest.raises(DltlabError, match=f"DLTLAB_ENGINE_{name} is `{value}`"):
        Size.here()
