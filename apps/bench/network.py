"""Benchmarks of what it costs to run the roles in separate processes."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import mean, median

from lines import Line, Setting, spread
from nodes import cluster
from runs import launch, program, train
from speed import ctr_dnn


def processes(bench: Setting) -> Iterator[Line]:
    flags = [*ctr_dnn(512), *bench.inputs.clicks.flags]
    work = "ctr-dnn, batch 512, 2 shards and 2 trainers"
    threads = partial(train, *flags, threads=2)
    yield bench.race(work, partial(launch, *flags), "two threads", threads, 0.8, "auc")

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
    with cluster("shard") as nodes:
        turns = [program(2, "kv_round_trip", nodes[0].address) for _ in range(bench.rounds)]
    ratios = [turn["seconds"] / turn["bare_seconds"] for turn in turns]
    ours, bare = (1e6 * median(turn[key] for turn in turns) for key in turns[0])
    measured = f"{spread(ratios, 'a bare socket')}; {ours:,.0f} to {bare:,.0f} µs"
    yield Line(
        "Pull and push of 4,096 x 16 floats", measured, "at most 3.5x", median(ratios) <= 3.5
    )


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
