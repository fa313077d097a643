"""Benchmarks of what faults cost, and of what checkpoints cost when nothing fails."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from faults import launch_through_faults, pauses_around_a_kill, seconds_to_restore
from inputs import FEED, write_ids
from lines import Line, Setting
from runs import counts, launch, train, troupe


def clicks(bench: Setting, rows: int, seed: int = 1) -> Path:
    path = bench.scratch / f"clicks-{rows}-{seed}.tsv"
    if not path.exists():
        troupe("generate", "clicks", "--rows", rows, "--seed", seed, "--output", path)
    return path


def ctr_job(bench: Setting) -> list[object]:
    """Returns the flags of a job that takes about 15 s on two threads, time for many faults."""
    job: list[object] = ["--model", "ctr-dnn", "--format", "criteo", "--train"]
    speed = train(*job, clicks(bench, 50_000), threads=2)["records_per_second"]
    return [*job, clicks(bench, round(15 * speed, -4))]


def seeds(_: Setting) -> Iterator[Line]:
    start = time.monotonic()
    faults = troupe("simulate", "--seeds", 1000)["faults_injected"]
    seconds = time.monotonic() - start
    measured = f"{seconds:.0f} s, with {faults:,} faults"
    yield Line("1,000 simulated clusters on one core", measured, "at most 120 s", seconds <= 120)


def checkpoints(bench: Setting) -> Iterator[Line]:
    plain = partial(train, *ctr_job(bench), "--passes", 2, threads=2)
    kept = partial(plain, "--state", bench.scratch / "state", "--checkpoint-every", 10)
    yield bench.race("ctr-dnn, a checkpoint every 10 s", kept, "none", plain, 0.95)


def restarts(bench: Setting) -> Iterator[Line]:
    job = ctr_job(bench)
    turns = [pauses_around_a_kill(*job) for _ in range(bench.rounds)]
    after, before = (1000 * median(side) for side in zip(*turns, strict=True))
    measured = f"{after / before:.2f}x that before; {after:.0f} to {before:.0f} ms"
    yield Line("Longest pause after a trainer's kill", measured, "at most 2x", after <= 2 * before)

    rows = 1_000_000
    feed = bench.scratch / "feed"
    feed.write_text(FEED)
    job = ["--model", "ctr-dnn", "--hidden", 8, "--optimizer", "adam", "--feed", feed]
    job += ["--train", write_ids(bench.scratch / "ids", rows, rows)]
    job += ["--passes", 1000, "--checkpoint-every", 0.5]
    # A record has ten ids, so killing the shard after `rows` records lets it train ten passes.
    seconds = max(
        seconds_to_restore(bench.scratch / f"state-{turn}", rows, *job)
        for turn in range(bench.rounds)
    )
    work = "A shard with a million rows starts again"
    yield Line(work, f"serving after {seconds:.2f} s", "at most 3 s", seconds <= 3)


def chaos(bench: Setting) -> Iterator[Line]:
    models = bench.scratch / "calm", bench.scratch / "shaken"
    files = [*ctr_job(bench), "--test", clicks(bench, 100_000, seed=2)]
    for mode in "async", "geo", "sync":
        # Geo mode gets a schedule because, at a constant rate, the AUCs of two undisturbed runs of
        # plain SGD already differ by more than the target allows.
        job = [*files, "--mode", mode, *(["--schedule", "linear"] if mode == "geo" else [])]
        calm = launch(*job, "--output", models[0])
        state = ["--state", bench.scratch / "state", "--checkpoint-every", 1]
        shaken = launch_through_faults(*job, *state, "--output", models[1])
        gap = shaken["auc"] - calm["auc"]
        exact = counts(models[0]) == counts(models[1])
        if mode == "sync":
            exact &= shaken["model_digest"] == calm["model_digest"]
        held = "counts and digest" if mode == "sync" else "counts"
        yield Line(
            f"ctr-dnn, {mode}, nodes killed and frozen",
            f"{shaken['faults']} faults; {held} {'equal' if exact else 'DIFFER'}; auc {gap:+.4f}",
            "20 or more; equal; within 0.003",
            shaken["faults"] >= 20 and exact and abs(gap) <= 0.003,
        )
