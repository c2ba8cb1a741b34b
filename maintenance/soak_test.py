"""Runs three long-lived streams, and prints what could grow: memory, open files, checkpoints."""

import argparse
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from dltlab.engine.control import Engine
from maintenance.moving_lab import MovingLab
from maintenance.scratch_home import scratch_home

_SAMPLES = 12


def _sample(lab: MovingLab, command: int) -> str:
    pids = {
        "engine": Engine.warm().status().server.pid,
        "broker": lab.hub.broker.status().server.pid,
        "worker": int(lab.pid_file.read_text()),
        "command": command,
    }
    processes = {name: psutil.Process(pid) for name, pid in pids.items()}
    used = [
        f"{name} {p.memory_info().rss >> 20} MB, {p.num_fds()} files"
        for name, p in processes.items()
    ]
    stored = 0
    for file in lab.workspace.lab.store.glob("tables/*/_dltlab/checkpoints/**/*"):
        with suppress(FileNotFoundError):
            stored += file.stat().st_size if file.is_file() else 0
    return "; ".join([*used, f"checkpoints {stored >> 10} KB"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak-test", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--interval", default="0 seconds", help="between batches")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="dltlab-soak-") as scratch,
        scratch_home(Path(scratch, "home")),
    ):
        lab = MovingLab(Path(scratch).resolve())
        flags = [
            *lab.flags("streams", "soak"),
            f"--conf=pipelines.trigger.interval={options.interval}",
        ]
        try:
            with lab.sending(per_second=50), lab.start("run", *flags, "--continuous") as process:
                try:
                    for number in range(1, _SAMPLES + 1):
                        time.sleep(options.minutes * 60 / _SAMPLES)
                        assert process.poll() is None, lab.log.read_text()[-3000:]
                        minute = number * options.minutes / _SAMPLES
                        print(f"Minute {minute:3.0f}: {_sample(lab, process.pid)}", flush=True)
                finally:
                    process.send_signal(signal.SIGINT)
            lab.check_complete("streams", "soak")
        finally:
            lab.hub.broker.stop()
    print(f"All {lab.sent:,} events arrived once.")


if __name__ == "__main__":
    main()
