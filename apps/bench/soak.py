"""Runs a long job under random kills, and checks that memory, open files and disk do not grow."""

import os
import random
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from faults import running, status
from lines import Line, Setting
from nodes import free_address
from recovery import clicks

MINUTES = 20


def bytes_in(folder: Path) -> int:
    total = 0
    for root, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += (Path(root) / name).stat().st_size
    return total


def reading(pids: list[int], folder: Path) -> tuple[int, int, int]:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    handles = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
    return pages * os.sysconf("SC_PAGESIZE") >> 20, handles, bytes_in(folder) >> 20


def soak(bench: Setting) -> Iterator[Line]:
    """Measures the launcher, the master, one shard and one worker while other nodes are killed.

    The measured processes are never killed, because a restart would hide a leak.
    """
    folder = bench.scratch / "soak"
    folder.mkdir()
    master = free_address()
    job: list[object] = ["--model", "ctr-dnn", "--format", "criteo", "--passes", 1_000_000]
    job += ["--dim", 32, "--hidden", 16, "--optimizer", "adam", "--batch-size", 128]
    job += ["--train", clicks(bench, 400_000), "--memory", "64MiB", "--listen", master]
    job += ["--state", folder / "state", "--checkpoint-every", 5]
    draw = random.Random(1)
    with (
        patch.dict(os.environ, TMPDIR=str(folder)),
        running("launch", "--shards", 2, "--trainers", 3, *job) as launcher,
    ):
        time.sleep(5)
        children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children")
        first = [int(pid) for pid in children.read_text().split()]
        spared = [launcher.pid, first[0], first[1], first[3]]
        readings, kills = [], 0
        start = time.monotonic()
        while time.monotonic() - start < 60 * MINUTES:
            time.sleep(1)
            readings.append(reading(spared, folder))
            victims = [pid for pid in map(int, children.read_text().split()) if pid not in spared]
            if victims and draw.random() < 0.2:
                os.kill(draw.choice(victims), signal.SIGKILL)
                kills += 1
        records = status(master).get("records_trained", 0)

    quarter = len(readings) // 4
    early, late = (
        [max(values) for values in zip(*part, strict=True)]
        for part in (readings[quarter : 2 * quarter], readings[-quarter:])
    )
    measured = (
        f"{kills} kills in {records:,} records; in the last quarter and the second, at most "
        f"{late[0]} and {early[0]} MiB resident, {late[1]} and {early[1]} open files, "
        f"{late[2]} and {early[2]} MiB on disk"
    )
    flat = records > 0 and all(b <= 1.15 * a for a, b in zip(early, late, strict=True))
    yield Line(f"{MINUTES} minutes of random kills", measured, "each at most 1.15x", flat)
