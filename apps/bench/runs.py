"""Runs troupe or a rival program (a "peer") on fixed cores, and returns the JSON it prints."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BUILD = ROOT / "build"
BINARY = BUILD / "troupe"
CORES = sorted(os.sched_getaffinity(0))

Result = dict[str, Any]


def on_cores(cores: int, *words: object) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CORES[-cores:])), *map(str, words)]


def pinned(cores: int, *words: object) -> Result:
    # Drop the OPENBLAS_* variables, which could force a peer to use slower kernels.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    done = subprocess.run(
        on_cores(cores, *words),
        env=environment | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=1800,
    )
    if done.returncode != 0:
        sys.exit(f"this command failed: {' '.join(map(str, words))}\n{done.stderr}")
    result: Result = json.loads(done.stdout or "{}")
    return result


def troupe(*words: object) -> Result:
    return pinned(1, BINARY, *words, "--json")


def with_scores(result: Result) -> Result:
    """Copies the test scores to the top level of `result`, where the peers' results have them."""
    scores: Result = result.get("test", {})
    return result | scores


def train(*flags: object, threads: int = 1, build: Path = BUILD) -> Result:
    words = "train", *flags, "--threads", threads, "--json"
    return with_scores(pinned(threads, build / "troupe", *words))


def launch(*flags: object) -> Result:
    """Trains with two shards and two trainers on two cores, and returns the summary."""
    return with_scores(
        pinned(2, BINARY, "launch", "--shards", 2, "--trainers", 2, *flags, "--json")
    )


def counts(model: Path) -> bytes:
    return subprocess.check_output([BINARY, "export", model, "--to", "counts"])


def program(cores: int, name: str, *words: object, build: Path = BUILD) -> Result:
    return pinned(cores, build / "apps/bench" / name, *words)


def peer(script: str, *words: object, build: str = "peers") -> Result:
    return pinned(1, BUILD / build / "bin/python", HERE / "peers" / script, *words)


def blas_peer(script: str, *words: object, speed: str = "records_per_second") -> Result:
    """Runs a peer with MKL and with OpenBLAS, and returns the faster result.

    Both builds are tried because MKL is slow on some processors.
    """
    turns = (peer(script, *words, build=blas) for blas in ("mkl", "openblas"))
    return max(turns, key=lambda turn: float(turn[speed]))


def with_peak(*words: object, json: bool = True) -> Result:
    """Runs a troupe command on two cores, and adds its peak memory as `peak_bytes`."""
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder) / "peak"
        flags = ["--json"] if json else []
        result = pinned(2, "time", "--format", "%M", "--output", peak, BINARY, *words, *flags)
        return result | {"peak_bytes": 1024 * int(peak.read_text())}


def peak_bytes(*flags: object) -> int:
    """Returns the peak memory of training with `flags` and saving the model."""
    with tempfile.TemporaryDirectory() as folder:
        return int(with_peak("train", *flags, "--output", Path(folder) / "model")["peak_bytes"])
