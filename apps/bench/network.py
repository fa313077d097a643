"""Benchmarks of what it costs to run the roles in separate processes."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median

from faults import running
from inputs import repeated
from lines import Line, Setting, spread
from nodes import cluster
from recovery import clicks
from runs import BUILD, Result, launch, program, train
from speed import LR, ctr_dnn


def processes(bench: Setting) -> Iterator[Line]:
    flags = [*ctr_dnn(512), *bench.inputs.clicks.flags]
    work = "ctr-dnn, batch 512, 2 shards and 2 trainers"
    threads = partial(train, *flags, threads=2)
    yield bench.race(work, partial(launch, *flags), "two threads", threads, 0.9, "auc")

    twelve = repeated(bench.inputs.clicks.train, 12, bench.scratch / "twelve.tsv")
    large = ["--model", "ctr-dnn", "--format", "criteo", "--batch-size", 512]
    large += ["--train", clicks(bench, 2_000_000), "--test", clicks(bench, 100_000, seed=2)]
    for work, long_job, target, quality in [
        ("ctr-dnn, batch 512, 2 million records", large, 0.9, "auc"),
        ("lr", [*LR, "--train", twelve], 0.65, None),
    ]:
        apart, together = partial(launch, *long_job), partial(train, *long_job, threads=2)
        yield bench.race(
            f"{work}, 2 shards and 2 trainers", apart, "two threads", together, target, quality
        )

    for model, form, data, score, limit in [
        ("ctr-dnn", "criteo", bench.inputs.clicks, "auc", 0.002),
        ("bow", "fasttext", bench.inputs.text, "accuracy", 0.005),
    ]:
        job = ["--model", model, "--format", form, *data.flags]
        many = mean(launch(*job, "--seed", seed)[score] for seed in (1, 2, 3))
        one = mean(train(*job, "--seed", seed, threads=2)[score] for seed in (1, 2, 3))
        measured = f"{score} {many - one:+.4f} beside one process; {many:.4f} to {one:.4f}"
        work = f"{model}, defaults, 2 shards and 2 trainers"
        yield Line(work, measured, f"within {limit}", abs(many - one) <= limit)


def kv(bench: Setting) -> Iterator[Line]:
    def turn(build: Path) -> Result:
        with cluster("shard", build=build) as nodes:
            times = program(2, "kv_round_trip", nodes[0].address, build=build)
        return times | {"trips_per_second": 1 / times["seconds"]}

    work = "Pull and push of 4,096 x 16 floats"
    turns = [turn(BUILD) for _ in range(bench.rounds)]
    ratios = [each["seconds"] / each["bare_seconds"] for each in turns]
    ours, bare = (1e6 * median(each[key] for each in turns) for key in ("seconds", "bare_seconds"))
    measured = f"{spread(ratios, 'a bare socket')}; {ours:,.0f} to {bare:,.0f} µs"
    yield Line(work, measured, "at most 3x", median(ratios) <= 3)
    if released := bench.released_for("kv beside the last release"):
        now, before = partial(turn, BUILD), partial(turn, released)
        yield bench.race(work, now, "the last release", before, 1.7, unit="trips")


def traffic(bench: Setting) -> Iterator[Line]:
    """Counts the bytes of the trainer's sockets in a whole job, with the feeder on another node."""
    records = 2_000_000
    job: list[object] = ["--model", "ctr-dnn", "--format", "criteo", "--batch-size", 512]
    job += ["--train", clicks(bench, records)]
    job += ["--threads", 1]
    for name, limit in ("float32", 2000), ("bf16", 1200):
        flags = [*job, "--wire-precision", name]
        with cluster("shard", "feeder", "trainer") as nodes:
            moved = 0
            with running("train", *flags, "--master", nodes[0].address) as run:
                # The trainer closes its sockets when the job ends, so they are read until then.
                while run.poll() is None:
                    moved = max(moved, nodes[-1].bytes_moved())
                    time.sleep(0.05)
                assert run.returncode == 0
        work = f"ctr-dnn, batch 512, 2 million records, {name} on the wire"
        each = moved / records
        yield Line(work, f"{each:,.0f} bytes a record", f"at most {limit:,}", each <= limit)


def idle(bench: Setting) -> Iterator[Line]:
    seconds = 10
    with cluster("shard", "feeder,trainer") as nodes:
        job = ["--model", "lr", "--format", "criteo", "--train", bench.inputs.clicks.train]
        train(*job, "--master", nodes[0].address)
        before = [node.cpu_seconds() for node in nodes]
        time.sleep(seconds)
        used = max(node.cpu_seconds() - then for node, then in zip(nodes, before, strict=True))
    share = used / seconds
    yield Line("An idle node", f"{share:.1%} of a core", "under 1%", share < 0.01)
