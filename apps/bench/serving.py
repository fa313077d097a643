"""Benchmarks of `troupe serve`: its speed, its latency and memory in updates, and its stamina."""

import itertools
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from http_load import (
    PREDICT,
    Server,
    off_the_server_core,
    peak_rate,
    ready_server,
    serving,
    under_load,
    write_bodies,
)
from inputs import FEED, plain, repeated, write_ids
from lines import Line, Setting
from nodes import free_address
from runs import BINARY, BUILD, HERE, Result, pinned, train

TURN_SECONDS = 1.5
WATCHED_SECONDS = 10
# The rows of the large models.
IDS = 1 << 20
CLICK_JOB = "--model", "deepfm", "--format", "criteo"


@contextmanager
def own_folder(bench: Setting) -> Iterator[Path]:
    folder = bench.scratch / "serving"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@contextmanager
def training(*flags: object) -> Iterator[None]:
    """Runs an endless job, which yields its core to wrk, and kills it when the block ends."""
    words = "train", *flags, "--passes", 1_000_000, "--threads", 1, "--log-level", "error"
    with subprocess.Popen(off_the_server_core("nice", "-n", 5, BINARY, *words)) as trainer:
        try:
            yield
            if trainer.poll() is not None:
                sys.exit(f"the trainer ended by itself, with status {trainer.returncode}")
        finally:
            trainer.kill()


def click_bodies(bench: Setting, folder: Path, rows: int) -> Path:
    lines = plain(bench.inputs.clicks.test).decode().splitlines()[:10_000]
    requests = (lines[first : first + rows] for first in range(0, len(lines), rows))
    return write_bodies(folder / f"bodies-{rows}", requests)


def id_bodies(folder: Path) -> Path:
    """Writes requests of one row, whose ids lie all over the large models."""
    draw = random.Random(1)
    rows = (" ".join(str(10**9 + draw.randrange(IDS)) for _ in range(10)) for _ in range(20_000))
    return write_bodies(folder / "bodies", ([f"10 {ids} 1 0"] for ids in rows))


def large_job(folder: Path, dim: int) -> list[object]:
    (folder / "feed").write_text(FEED)
    job: list[object] = ["--model", "ctr-dnn", "--dim", dim, "--hidden", 8, "--optimizer", "sgd"]
    return [*job, "--feed", folder / "feed", "--train", write_ids(folder / "ids", IDS, IDS)]


def one_row(bench: Setting, folder: Path, server: Server) -> Iterator[Line]:
    bodies = click_bodies(bench, folder, 1)
    onnx, address = folder / "model.onnx", free_address()
    pinned(1, BINARY, "export", folder / "model", "--to", "onnx", "--output", onnx)
    program = BUILD / "serving/bin/python", HERE / "peers/serve_fastapi.py"
    ours = partial(peak_rate, server, bodies, TURN_SECONDS)
    with ready_server(address, *program, onnx, address.split(":")[1]) as rival:
        for body in bodies.read_text().splitlines()[:20]:
            a, b = (side.ask(PREDICT, body)["predictions"][0] for side in (server, rival))
            if abs(a - b) > 1e-4:
                sys.exit(f"troupe answers {a} and FastAPI {b} to {body}")
        theirs = partial(peak_rate, rival, bodies, TURN_SECONDS)
        work = "deepfm, one row in a request"
        yield bench.race(work, ours, "FastAPI with ONNX Runtime", theirs, 10, "busy", "requests")
    health = partial(peak_rate, server, None, TURN_SECONDS)
    yield bench.race(work, ours, "the health route", health, 0.5, "busy", "requests")


def many_rows(bench: Setting, folder: Path, server: Server) -> Line:
    bodies = click_bodies(bench, folder, 500)
    few = folder / "few"
    few.write_text(json.loads(bodies.read_text().splitlines()[0])["instances"][0] + "\n")
    many = repeated(bench.inputs.clicks.test, 20, folder / "many")
    records = many.read_bytes().count(b"\n")

    def seconds_for(data: Path) -> float:
        start = time.monotonic()
        pinned(1, BINARY, "predict", folder / "model", "--data", data, "--output", os.devnull)
        return time.monotonic() - start

    def command() -> Result:
        return {"records_per_second": records / (seconds_for(many) - seconds_for(few))}

    def requests() -> Result:
        rate = peak_rate(server, bodies, TURN_SECONDS, connections=4)["requests_per_second"]
        return {"records_per_second": 500 * rate}

    return bench.race("deepfm, 500 rows in a request", requests, "predict", command, 0.8)


def replacing(folder: Path) -> Line:
    job = large_job(folder, 256)
    for seed in 1, 2:
        train(*job, "--seed", seed, "--passes", 1, "--output", folder / str(seed))
    size = sum(file.stat().st_size for file in (folder / "1").iterdir())
    (folder / "model").symlink_to("1")
    others = itertools.cycle("21")
    bodies = id_bodies(folder)

    def replace() -> None:
        old = server.version()
        (folder / "link").symlink_to(next(others))
        (folder / "link").replace(folder / "model")
        deadline = time.monotonic() + 120
        while server.version() == old:
            if time.monotonic() > deadline:
                sys.exit("the server did not take up the new model in two minutes")
            time.sleep(0.05)

    with serving(folder / "model") as server:
        peak_rate(server, bodies, TURN_SECONDS)
        with under_load(server, bodies, 8, pause_ms=1) as quiet:
            for _ in range(20 * WATCHED_SECONDS):
                server.version()
                time.sleep(0.05)
        with under_load(server, bodies, 8, pause_ms=1) as busy:
            start, count = time.monotonic(), 0
            while count < 2 or time.monotonic() - start < WATCHED_SECONDS:
                replace()
                count += 1
    ratio, failed = busy["p99_us"] / quiet["p99_us"], busy["failed"] + quiet["failed"]
    measured = (
        f"{ratio:.2f}x a quiet period; {busy['p99_us']} to {quiet['p99_us']} µs, and at worst "
        f"{busy['max_us'] / 1000:.1f} to {quiet['max_us'] / 1000:.1f} ms; {count} replacements in "
        f"{busy['seconds']:.0f} s at {busy['requests_per_second']:,.0f} requests/s; {failed} failed"
    )
    work = f"The 99th percentile of latency while a model of {size / 1e9:.1f} GB is replaced"
    return Line(work, measured, "at most 2x", ratio <= 2 and failed == 0)


def following(folder: Path) -> Line:
    dim = 128
    state = folder / "state"
    job = large_job(folder, dim)
    bodies = id_bodies(folder)
    # A job's first checkpoint may come before it has seen every id.
    train(*job, "--passes", 1, "--output", folder / "start")
    job = ["--init-from", folder / "start", "--train", folder / "ids", "--state", state]
    with (
        training(*job, "--checkpoint-every", 2),
        serving(folder / "model", "--follow", state) as server,
        under_load(server, bodies, 8, pause_ms=1) as load,
    ):
        versions: set[str] = set()
        deadline = time.monotonic() + 12 * WATCHED_SECONDS
        while len(versions) < 6 and time.monotonic() < deadline:
            versions.add(server.version())
            time.sleep(0.2)
        peak = server.memory("VmHWM")
    weights = 4 * dim * IDS
    measured = (
        f"{peak / weights:.2f}x the weights; {peak >> 20} to {weights >> 20} MiB, through "
        f"{len(versions)} versions; {load['failed']} failed"
    )
    met = peak <= 1.3 * weights and len(versions) > 2 and load["failed"] == 0
    return Line("Peak memory while following a job", measured, "at most 1.3x", met)


def serve(bench: Setting) -> Iterator[Line]:
    with own_folder(bench) as folder:
        train(*CLICK_JOB, "--train", bench.inputs.clicks.train, "--output", folder / "model")
        with serving(folder / "model") as server:
            yield from one_row(bench, folder, server)
            yield many_rows(bench, folder, server)
    for measure in replacing, following:
        with own_folder(bench) as folder:
            yield measure(folder)


def serve_soak(bench: Setting) -> Iterator[Line]:
    """Loads a server that follows a job, whose trainer is killed at random and started again."""
    connections, seconds = 1000, 60 * bench.soak_minutes
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    draw = random.Random(1)
    memory: list[int] = []
    versions, kills = set(), 0
    with own_folder(bench) as folder:
        model, state, data = folder / "model", folder / "state", bench.inputs.clicks.train
        train(*CLICK_JOB, "--train", data, "--output", model)
        job = "--init-from", model, "--train", data, "--state", state, "--checkpoint-every", 3
        bodies = click_bodies(bench, folder, 1)
        with serving(model, "--follow", state) as server:
            peak = peak_rate(server, bodies, 2 * TURN_SECONDS)["requests_per_second"]
            with under_load(server, bodies, connections, rate=peak / 2) as load:
                end = time.monotonic() + seconds
                while (now := time.monotonic()) < end:
                    death = min(end, now + draw.uniform(2, 20))
                    with training(*job):
                        while time.monotonic() < death:
                            time.sleep(0.5)
                            memory.append(server.memory() >> 20)
                            versions.add(server.version())
                    kills += 1

    share = load["requests_per_second"] / peak
    measured = (
        f"{load['failed']} of {load['requests']:,} failed; {load['requests_per_second']:,.0f} "
        f"requests/s, which is {share:.2f}x the peak; {len(versions)} versions and {kills} kills; "
        f"99th percentile {load['p99_us'] / 1000:.1f} ms"
    )
    work = f"{bench.soak_minutes:g} minutes with {connections:,} connections"
    was_hard = share >= 0.45 and len(versions) >= seconds / 10
    yield Line(work, measured, "none fail", load["failed"] == 0 and was_hard)
    count = len(memory)
    quarters = [max(memory[count * i // 4 : count * (i + 1) // 4], default=0) for i in range(4)]
    measured = f"at most {', '.join(map(str, quarters))} MiB in the four quarters"
    flat = quarters[3] <= 1.15 * quarters[1]
    yield Line("The server's memory", measured, "the last at most 1.15x the second", flat)
