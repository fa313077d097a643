"""Benchmarks of reading input: parsing, RecordIO and the cache."""

import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from statistics import median

from inputs import DATA, FEED, repeated
from lines import Line, Setting, spread
from nodes import free_address, node
from runs import HERE, on_cores, peer, program, train, troupe


def parse(bench: Setting) -> Iterator[Line]:
    rows = repeated(bench.inputs.clicks.train, 4, bench.scratch / "four.tsv")
    slots = bench.scratch / "slots"
    troupe("convert", "--data", rows, "--format", "criteo", "--to", "multislot", "--output", slots)
    file = slots / "part-00000"
    turns = [program(1, "parse_turn", slots / "data_feed.proto", file) for _ in range(bench.rounds)]
    ours, splitting = (
        median(file.stat().st_size / turn[key] / 1e6 for turn in turns)
        for key in ("seconds", "split_seconds")
    )
    measured = f"{ours:,.0f} MB/s; splitting alone {splitting:,.0f} MB/s"
    met = ours >= min(400, splitting / 2)
    yield Line("MultiSlot text to batches", measured, "400 MB/s, or half of splitting", met)


def pipe(bench: Setting) -> Iterator[Line]:
    rows = repeated(bench.inputs.clicks.train, 12, bench.scratch / "twelve.tsv")
    feed, packed = bench.scratch / "feed", bench.scratch / "packed"
    feed.write_text(FEED)
    piped = ["--feed", feed, "--pipe", shlex.join([sys.executable, f"{HERE}/criteo_to_slots.py"])]
    troupe("convert", "--data", rows, *piped, "--to", "recordio", "--output", packed)
    cached = partial(
        train, "--model", "lr", "--train", rows, *piped, "--cache", bench.scratch / "c"
    )
    cached()
    converted = partial(train, "--model", "lr", "--format", "recordio", "--train", packed)
    yield bench.race("lr, a Python pipe, from the cache", cached, "RecordIO", converted, 0.95)


@contextmanager
def redis() -> Iterator[str]:
    port = free_address().split(":")[1]
    command = on_cores(2, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout or [] if "Ready to accept" in line)
            yield port
        finally:
            process.kill()


def cache(bench: Setting) -> Iterator[Line]:
    for kib in 1, 100:
        turns = []
        for _ in range(bench.rounds):
            with node("--role", "cache") as own, redis() as port:
                turns.append(program(2, "cache_turn", own.address, port, kib * 1024))
        for side, target in ("node", 1), ("in process", 3):
            ratios = [turn["Redis"] / turn[side] for turn in turns]
            ours, theirs = (1e6 * median(turn[key] for turn in turns) for key in (side, "Redis"))
            yield Line(
                f"64 values of {kib} KiB from the cache, {side}",
                f"{spread(ratios, 'Redis')}; {ours:,.0f} to {theirs:,.0f} µs",
                f"at least {target}x",
                median(ratios) >= target,
            )


def vw(_: Setting) -> Iterator[Line]:
    files = DATA / "vw/rcv1_small.dat.gz", DATA / "vw/rcv1_small_test.data.gz"
    if not files[0].exists():
        print("vw: skipped, because there is no real data", file=sys.stderr)
        return
    ours = train("--model", "lr", "--format", "vw", "--train", files[0], "--test", files[1])["auc"]
    theirs = peer("vw_files.py", *files)["auc"]
    measured = f"auc {ours - theirs:+.4f} beside Vowpal Wabbit; {ours:.4f} to {theirs:.4f}"
    yield Line("lr on 1,000 rows of RCV1", measured, "at most 0.01 behind", ours >= theirs - 0.01)
