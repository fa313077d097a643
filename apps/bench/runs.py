"""Runs troupe or a peer, pinned to cores, and returns the JSON that it prints."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BINARY = ROOT / "build/troupe"
CORES = sorted(os.sched_getaffinity(0))

Result = dict[str, Any]


def on_cores(cores: int, *words: object) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CORES[-cores:])), *map(str, words)]


def pinned(cores: int, *words: object) -> Result:
    # OpenBLAS's overrides would hold a peer to slower kernels.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    done = subprocess.run(
        on_cores(cores, *words),
        env=environment | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=1800,
    )
    if done.returncode != 0:
        sys.exit(f"failed: {' '.join(map(str, words))}\n{done.stderr}")
    result: Result = json.loads(done.stdout or "{}")
    return result


def troupe(*words: object) -> Result:
    return pinned(1, BINARY, *words, "--json")


def with_scores(result: Result) -> Result:
    """Puts the test's scores at the top level, as the peers' results have them."""
    scores: Result = result.get("test", {})
    return result | scores


def train(*flags: object, threads: int = 1) -> Result:
    return with_scores(pinned(threads, BINARY, "train", *flags, "--threads", threads, "--json"))


def launch(*flags: object) -> Result:
    """Two shards and two trainers, on two cores."""
    return with_scores(
        pinned(2, BINARY, "launch", "--shards", 2, "--trainers", 2, *flags, "--json")
    )


def counts(model: Path) -> bytes:
    return subprocess.check_output([BINARY, "export", model, "--to", "counts"])


def program(cores: int, name: str, *words: object) -> Result:
    return pinned(cores, ROOT / "build/apps/bench" / name, *words)


def peer(script: str, *words: object, build: str = "peers") -> Result:
    return pinned(1, ROOT / "build" / build / "bin/python", HERE / "peers" / script, *words)


def blas_peer(script: str, *words: object, speed: str = "records_per_second") -> Result:
    """The faster of two builds of PyTorch or gensim, since MKL is slow on some processors."""
    turns = (peer(script, *words, build=blas) for blas in ("mkl", "openblas"))
    return max(turns, key=lambda turn: float(turn[speed]))


def with_peak(*words: object, json: bool = True) -> Result:
    """A command on two cores, with the most memory that it held as `peak_bytes`."""
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder) / "peak"
        flags = ["--json"] if json else []
        result = pinned(2, "time", "--format", "%M", "--output", peak, BINARY, *words, *flags)
        return result | {"peak_bytes": 1024 * int(peak.read_text())}


def peak_bytes(*flags: object) -> int:
    """Of training and saving."""
    with tempfile.TemporaryDirectory() as folder:
        return int(with_peak("train", *flags, "--output", Path(folder) / "model")["peak_bytes"])
