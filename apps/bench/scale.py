"""Benchmarks of growing clusters: each role's cost, the master's limit, and moving partitions."""

import json
import os
import resource
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack

from faults import await_records, running, status
from inputs import FEED, write_ids
from lines import Line, Setting
from nodes import Node, cluster, node
from recovery import clicks
from runs import BUILD, CORES, on_cores, troupe

ROLES = "master", "shard", "feeder", "trainer"
# A core trains lr on about 500,000 clicks a second, and a task of 64 MiB has about 250,000.
TASKS_OF_A_TRAINER = 2


def capacity(bench: Setting) -> Iterator[Line]:
    """Runs each role in its own process, and compares its CPU time and traffic at two moments."""
    for model in "lr", "ctr-dnn":
        job: list[object] = ["--model", model, "--format", "criteo", "--batch-size", 512]
        job += ["--train", clicks(bench, 500_000), "--passes", 1000, "--threads", 1]
        with cluster(*ROLES[1:]) as nodes, running("train", *job, "--master", nodes[0].address):
            await_records(nodes[0].address, 100_000)
            readings = []
            for pause in 0, 20:
                time.sleep(pause)
                reading = [status(nodes[0].address)["records_trained"]]
                readings.append(
                    reading + [v for n in nodes for v in (n.cpu_seconds(), n.bytes_moved())]
                )
        records, *used = (after - before for before, after in zip(*readings, strict=True))
        measured = "; ".join(
            f"{role} {1e6 * seconds / records:.2f} µs and {moved / records:,.0f} bytes"
            for role, seconds, moved in zip(ROLES, used[::2], used[1::2], strict=True)
        )
        yield Line(f"{model}, batch 512, for each record", measured)


def master_share(bench: Setting, model: str, *flags: object) -> Line:
    """Measures the share of a core that the master uses while two workers train."""
    job: list[object] = ["--model", model, "--format", "criteo", *flags, "--threads", 1]
    job += ["--train", clicks(bench, 2_000_000), "--passes", 1000, "--workers", 2]
    with cluster("shard", *2 * ["feeder,trainer"]) as nodes:
        master = nodes[0]
        with running("train", *job, "--master", master.address):
            await_records(master.address, 100_000)
            readings = []
            for pause in 0, 20:
                time.sleep(pause)
                trained = status(master.address)["records_trained"]
                readings.append((trained, master.cpu_seconds(), time.monotonic()))
    records, used, seconds = (after - before for before, after in zip(*readings, strict=True))
    work = f"The master beside two trainers of {model}, `{' '.join(map(str, flags))}`"
    measured = f"{used / seconds:.2%} of a core, at {records / seconds:,.0f} records/s"
    return Line(work, measured, "under 1%", used < 0.01 * seconds)


def confine(process: Node, core: int) -> None:
    for thread in os.listdir(f"/proc/{process.pid}/task"):
        os.sched_setaffinity(int(thread), {core})


def load_master(bench: Setting, tasks_per_second: float) -> tuple[float, float]:
    """Has 1,000 pretend workers load a master on one core, for 10 s and from another core.

    Returns the tasks finished in a second, and the share of its core that the master used.
    """
    job: list[object] = ["--model", "lr", "--format", "criteo", "--workers", 1000]
    job += ["--train", clicks(bench, 500_000), "--set", "task_bytes=300", "ramp_runs=0"]
    with cluster("shard") as (master, _), running("train", *job, "--master", master.address):
        confine(master, CORES[0])
        words = master.address, 1000, 10, tasks_per_second
        command = on_cores(1, BUILD / "apps/bench/master_load", *words)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as workers:
            assert workers.stdout
            readings = []
            for _ in range(2):
                done = json.loads(workers.stdout.readline())
                readings.append((master.cpu_seconds(), time.monotonic()))
            counted = status(master.address)["records_trained"]
            assert counted == done["records"], f"the master counted {counted} records, not {done}"
    used, seconds = (after - before for before, after in zip(*readings, strict=True))
    return done["tasks"] / seconds, used / seconds


def master(bench: Setting) -> Iterator[Line]:
    """Measures the master in small real jobs, beside 1,000 trainers, and when it is saturated."""
    yield master_share(bench, "lr", "--batch-size", 32)
    yield master_share(bench, "lr", "--batch-size", 512)
    yield master_share(bench, "lr", "--batch-size", 512, "--mode", "sync")
    yield master_share(bench, "ctr-dnn", "--batch-size", 512)

    # The master and the pretend workers each need more than 1,000 sockets.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    wanted = 1000 * TASKS_OF_A_TRAINER
    tasks, share = load_master(bench, wanted)
    measured = f"{share:.0%} of a core, at {tasks:,.0f} tasks/s"
    work = "The master beside 1,000 pretend workers, each as fast as a core that trains lr"
    yield Line(work, measured, "under one core", share < 1 and tasks >= 0.95 * wanted)

    tasks, share = load_master(bench, float("inf"))
    measured = (
        f"{tasks:,.0f} tasks/s with {share:.0%} of a core, or {1e6 * share / tasks:.0f} µs a task; "
        f"enough for {tasks / TASKS_OF_A_TRAINER:,.0f} trainers of lr"
    )
    work = "The master beside 1,000 pretend workers that take no time"
    yield Line(work, measured, "at least 1,000 trainers", tasks >= wanted)


def resize(bench: Setting) -> Iterator[Line]:
    rows = 4_000_000
    feed = bench.scratch / "feed"
    feed.write_text(FEED)
    job = ["--model", "ctr-dnn", "--hidden", 8, "--optimizer", "adam", "--feed", feed]
    job += ["--train", write_ids(bench.scratch / "ids", rows, rows), "--passes", 1000]
    with ExitStack() as stack:
        state = str(bench.scratch / "resized")
        master = stack.enter_context(node("--role", "master", "--shards", "2", "--state", state))
        join = ("--master", master.address)
        for rank in range(4):
            stack.enter_context(node("--role", "shard", "--rank", str(rank), *join))
        stack.enter_context(node("--role", "feeder,trainer", "--threads", "1", *join))
        stack.enter_context(running("train", *job, *join))
        await_records(master.address, rows // 10)
        for before, after in (2, 4), (4, 3):
            # The pause runs from the last record trained before the move until the job passes the
            # highest record count that it had reached.
            start = time.monotonic()
            with running("resize", *join, "--shards", after) as command:
                furthest, since = 0, start
                while command.poll() is None:
                    if (trained := status(master.address).get("records_trained", 0)) > furthest:
                        furthest, since = trained, time.monotonic()
                    time.sleep(0.02)
                assert command.returncode == 0
            await_records(master.address, furthest + 1)
            pause = time.monotonic() - since
            millions = rows / 1e6 * sum(p % before != p % after for p in range(16)) / 16
            measured = f"{pause / millions:.2f} s a million rows moved; {pause:.2f} s in all"
            work = f"The pause in going from {before} to {after} shards"
            yield Line(work, measured, "at most 2 s", pause <= 2 * millions)


def thousand(_: Setting) -> Iterator[Line]:
    def simulate(trainers: int, seed: int = 1) -> tuple[float, float, int]:
        result = troupe("simulate", "--trainers", trainers, "--shards", 100, "--seed", seed)
        work = result["master_per_task"]
        return work["messages"], work["seconds"], result["faults_injected"] + 2

    few, many = simulate(10), simulate(1000)
    measured = (
        f"finishes through {many[2]} faults; for each task the master has {many[0]:.1f} messages "
        f"to {few[0]:.1f} with 10 trainers, in {1e6 * many[1]:.0f} to {1e6 * few[1]:.0f} µs"
    )
    work = "1,000 simulated trainers and 100 shards"
    yield Line(work, measured, "at most 1.1x the messages", many[0] <= 1.1 * few[0])
