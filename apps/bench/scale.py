"""Benchmarks of growing clusters: each role's cost, moving partitions, and a thousand trainers."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from faults import await_records, running, status
from inputs import FEED, write_ids
from lines import Line, Setting
from nodes import cluster, node
from recovery import clicks
from runs import troupe

ROLES = "master", "shard", "feeder", "trainer"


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
                now = status(nodes[0].address)
                reading = [now["records_trained"], now["reports"]]
                readings.append(
                    reading + [v for n in nodes for v in (n.cpu_seconds(), n.bytes_moved())]
                )
        records, reports, *used = (after - before for before, after in zip(*readings, strict=True))
        measured = "; ".join(
            f"{role} {1e6 * seconds / records:.2f} µs and {moved / records:,.0f} bytes"
            for role, seconds, moved in zip(ROLES, used[::2], used[1::2], strict=True)
        )
        measured += f"; {reports / used[0]:,.0f} reports a second of the master's time"
        yield Line(f"{model}, batch 512, for each record", measured)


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
