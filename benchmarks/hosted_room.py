"""The memory of a seat in a real hosted room, and the time to a verdict while others work.

Run it as root: python -m benchmarks.hosted_room [--file CSV] [--install]
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from maintenance.scratch_room import Learner, ScratchRoom, processes_of, scratch_room

from dltlab.classroom.hosted import hub_process
from dltlab.classroom.hosted.accounts import Account, accounts_of
from dltlab.engine.service import free_port


def megabytes(processes: list[psutil.Process]) -> float:
    """PSS: a page that several processes share is divided among them."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def show_memory(title: str, seats: list[Account]) -> None:
    each = [megabytes(processes_of(seat)) for seat in seats]
    print(f"A seat, {title}: median {statistics.median(each):.0f} MB, most {max(each):.0f} MB")


def show_verdicts(pool: ThreadPoolExecutor, learners: list[Learner], rounds: int) -> None:
    """All of them save at the same moment, which is the worst that a class can do."""
    edits = itertools.count(1)
    for count in sorted({1, min(4, len(learners)), len(learners)}):
        waits: list[float] = []
        before = psutil.cpu_times()
        for _ in range(rounds):
            waits += pool.map(Learner.seconds_to_verdict, learners[:count], [next(edits)] * count)
        after = psutil.cpu_times()
        work = (after.user + after.system - before.user - before.system) / len(waits)
        print(
            f"Verdict with {count} at work: median {statistics.median(waits):.1f} s, "
            f"most {max(waits):.1f} s, and {work:.1f} s of processor for each"
        )


def measure(scratch: ScratchRoom, rounds: int) -> None:
    room = scratch.record
    seats = [scratch.seat(number + 1) for number in range(len(room.seats))]
    learners = [Learner(room, name) for name in room.seats]
    with ThreadPoolExecutor(len(seats)) as pool, ExitStack() as tabs:
        began = time.monotonic()
        list(pool.map(Learner.enter, learners))
        for learner in learners:
            tabs.enter_context(learner.following())
        print(f"All {len(seats)} signed in at once: {time.monotonic() - began:.0f} s to lesson 1")
        list(pool.map(Learner.reach_gold, learners))
        first = pool.map(Learner.seconds_to_verdict, learners, itertools.repeat(0))
        print(f"Their first verdicts at once, with engines still starting: {max(first):.0f} s")
        show_verdicts(pool, learners, rounds)
        show_memory("engine warm", seats)
        list(pool.map(lambda seat: scratch.dltlab(seat, "hub", "start"), seats[:2]))
        show_memory("with the hub's broker too", seats[:2])
        for part, stopping in (("hub", seats[:2]), ("engine", seats)):
            list(pool.map(scratch.dltlab, stopping, *map(itertools.repeat, (part, "stop"))))
        time.sleep(3)  # the fork server follows its engine
        show_memory("page alone", seats)
        own = [p for p in psutil.process_iter() if hub_process.is_roots_part(room, p)]
        own += processes_of(accounts_of(room)[-1])
        print(f"The hub, its proxy and the live class: {megabytes(own):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hosted_room")
    parser.add_argument("--seats", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--file", type=Path, help="the baby-names CSV; by default practice data")
    parser.add_argument("--install", action="store_true", help="and not use these packages")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB")
    with scratch_room() as scratch:
        flags = [f"--seats={options.seats}", f"--names={scratch.names}", f"--port={scratch.port}"]
        flags += [f"--file={options.file}" if options.file else "--practice"]
        flags += [] if options.install else [f"--environment={scratch.readable_environment()}"]
        # A seat with practice data would first ask the state's server.
        closed = {"DLTLAB_URL": f"http://127.0.0.1:{free_port()}/rows.csv"}
        began, command = time.monotonic(), scratch.command("up", *flags)
        subprocess.run(command, env=os.environ | closed, stdout=subprocess.DEVNULL, check=True)
        archives = len(list(scratch.record.shared.glob("classes-*.jsa")))
        print(f"room up: {time.monotonic() - began:.0f} s, with {archives} shared class archive")
        measure(scratch, options.rounds)


if __name__ == "__main__":
    main()
