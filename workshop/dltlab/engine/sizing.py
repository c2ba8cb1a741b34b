"""How much of this machine the engine may use."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from dltlab.errors import DltlabError

_MEGABYTES = {"m": 1, "g": 2**10, "t": 2**20}
_LEAST_HEAP_MB, _MOST_HEAP_MB = 1536, 16 * 2**10
# Below this for each task, sorts and Parquet's writers run out.
_MB_FOR_EACH_CORE = 384
_MOST_FRUGAL_MB = 2048
# The quick compiler alone, and a collector that grows the heap only as far as live data needs.
_FRUGAL = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
# Large data runs far faster with the optimising compiler. It is kept to the hottest code, or it
# would take a core from small updates. The heap still grows reluctantly.
_ROOMY = (
    *("-XX:Tier4InvocationThreshold=100000", "-XX:Tier4MinInvocationThreshold=20000"),
    *("-XX:Tier4CompileThreshold=200000", "-XX:Tier4BackEdgeThreshold=400000"),
    *("-XX:+UseParallelGC", "-XX:GCTimeRatio=9", "-XX:MaxNewSize=768m"),
)


@dataclass(frozen=True)
class Size:
    cores: int
    heap_mb: int

    @classmethod
    def for_machine(cls, cores: int, memory_mb: int) -> Self:
        """The heap is a limit, and grows only as needed. Python and a browser want the rest."""
        heap = _chosen_heap() or min(max(memory_mb // 3, _LEAST_HEAP_MB), _MOST_HEAP_MB)
        return cls(_chosen_cores() or max(min(cores, heap // _MB_FOR_EACH_CORE), 1), heap)

    @property
    def jvm_options(self) -> tuple[str, ...]:
        return (f"-Xmx{self.heap_mb}m", *(_ROOMY if self.heap_mb > _MOST_FRUGAL_MB else _FRUGAL))

    @classmethod
    def here(cls) -> Self:
        return cls.for_machine(_usable_cores(), usable_memory() // 2**20)


def _chosen_heap() -> int | None:
    if not (text := os.environ.get("DLTLAB_ENGINE_MEMORY")):
        return None
    found = re.fullmatch(r"(\d+) ?([mgt])b?", text.strip().lower())
    if found is None or (heap := int(found[1]) * _MEGABYTES[found[2]]) < 512:
        message = f"DLTLAB_ENGINE_MEMORY is `{text}`."
        raise DltlabError("INVALID_SETTINGS", message, "Give a size of 512m or more, such as 4g.")
    return heap


def _chosen_cores() -> int | None:
    if not (text := os.environ.get("DLTLAB_ENGINE_CORES")):
        return None
    if not text.strip().isdecimal() or not int(text):
        message = f"DLTLAB_ENGINE_CORES is `{text}`."
        raise DltlabError("INVALID_SETTINGS", message, "Give a whole number, such as 4.")
    return int(text)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if psutil.LINUX else os.cpu_count() or 1
    if limit := _container_limit("cpu.max"):
        quota, period = limit
        return min(cores, -(-quota // period))
    return cores


def usable_memory() -> int:
    return min([psutil.virtual_memory().total, *_container_limit("memory.max")])


def _container_limit(name: str) -> list[int]:
    with suppress(OSError, ValueError):  # no container, or the word `max`
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    return []
