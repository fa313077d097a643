"""Runs jobs whose nodes are killed or frozen while they train."""

import json
import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nodes import cluster, node
from runs import BINARY, Result, on_cores, with_scores


def status(master: str) -> Result:
    """Returns the cluster's status, or an empty dict if the master does not answer."""
    command = [str(BINARY), "status", "--master", master, "--json"]
    try:
        answer: Result = json.loads(subprocess.run(command, capture_output=True, timeout=1).stdout)
    except subprocess.TimeoutExpired:
        return {}
    return {} if "error" in answer else answer


def await_records(master: str, count: int) -> None:
    deadline = time.monotonic() + 300
    while status(master).get("records_trained", 0) < count:
        if time.monotonic() > deadline:
            raise TimeoutError(f"the job did not reach {count} records in 300 s")
        time.sleep(0.02)


@contextmanager
def running(*words: object) -> Iterator[subprocess.Popen[str]]:
    command = on_cores(2, BINARY, *words, "--json", "--log-level", "error")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def launch_through_faults(*flags: object) -> Result:
    """Kills or freezes a random node every second or two, 25 times or until the job has ended."""
    draw = random.Random(1)
    faults = 0
    with running("launch", "--shards", 2, "--trainers", 2, "--peer-timeout", 2, *flags) as job:
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children")
        while faults < 25:
            time.sleep(draw.uniform(1, 2))
            if job.poll() is not None:
                break
            fault = signal.SIGSTOP if faults % 4 == 3 else signal.SIGKILL
            with suppress(IndexError, ProcessLookupError):
                os.kill(int(draw.choice(children.read_text().split())), fault)
                faults += 1
        return with_scores(json.loads(job.communicate()[0])) | {"faults": faults}


def longest_pause(master: str, seconds: float) -> float:
    """Watches a job for `seconds`, and returns the longest time in which it trained no record."""
    end = time.monotonic() + seconds
    longest, since, count = 0.0, time.monotonic(), -1
    while (now := time.monotonic()) < end:
        longest = max(longest, now - since)
        if (trained := status(master)["records_trained"]) != count:
            since, count = now, trained
    return longest


def pauses_around_a_kill(*flags: object) -> tuple[float, float]:
    """Kills one of three workers. Returns the longest pause in the 2 s after, and before."""
    with cluster("shard", *3 * ["feeder,trainer"]) as nodes:
        master = nodes[0].address
        with running("train", *flags, "--master", master, "--workers", 3, "--threads", 1):
            await_records(master, 10_000)
            before = longest_pause(master, 2)
            os.kill(nodes[-1].pid, signal.SIGKILL)
            return longest_pause(master, 2), before


def seconds_to_restore(state: Path, records: int, *flags: object) -> float:
    """Kills the shard after `records`, and times its replacement from start to first new record."""
    with node("--role", "master", "--state", str(state)) as master:
        join = ("--master", master.address)
        with node("--role", "feeder,trainer", *join), running("train", *flags, *join):
            with node("--role", "shard", *join):
                await_records(master.address, records)
            while status(master.address)["state"] != "waiting":
                time.sleep(0.02)
            kept = status(master.address)["records_trained"]
            start = time.monotonic()
            with node("--role", "shard", *join):
                await_records(master.address, kept + 1)
                return time.monotonic() - start
