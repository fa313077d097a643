"""Measures troupe's speed against other programs, and its memory use. See docs/benchmarks.md."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import concurrency
import item_search
import memory
import models
import network
import package
import parquet
import reading
import recommenders
import recovery
import scale
import serving
import soak
import speed
import streams
import tables
from inputs import find_or_generate
from lines import Line, Setting

BENCHMARKS: dict[str, Callable[[Setting], Iterator[Line]]] = {
    run.__name__: run
    for run in (
        speed.ctr,
        speed.bf16,
        speed.bow,
        speed.fasttext,
        speed.lr,
        speed.fm,
        models.word2vec,
        speed.threads,
        speed.tenfold,
        network.processes,
        network.kv,
        network.traffic,
        network.idle,
        memory.memory,
        memory.budget,
        models.pairwise,
        models.lstm,
        models.rotate,
        models.wn18rr,
        recommenders.recommenders,
        item_search.recommend,
        reading.parse,
        reading.pipe,
        reading.cache,
        reading.vw,
        parquet.parquet,
        tables.tables,
        tables.raw_values,
        tables.calibration,
        package.python,
        recovery.seeds,
        recovery.checkpoints,
        recovery.restarts,
        recovery.chaos,
        concurrency.concurrency,
        concurrency.many_threads,
        concurrency.embeddings,
        scale.resize,
        scale.capacity,
        scale.master,
        scale.thousand,
        streams.stream,
        streams.stream_soak,
        soak.soak,
        serving.serve,
        serving.serve_soak,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./run bench", description=__doc__, epilog="Example: ./run bench lr memory --rounds 3"
    )
    parser.add_argument("names", nargs="*", help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side (default: 5)")
    parser.add_argument(
        "--released",
        type=Path,
        metavar="FOLDER",
        help="the build folder of the last release, for the rows that compare with it",
    )
    parser.add_argument(
        "--soak-minutes", type=float, default=10, help="the length of serve_soak (default: 10)"
    )
    parser.add_argument(
        "--stream-minutes", type=float, default=20, help="the length of stream_soak (default: 20)"
    )
    args = parser.parse_args()
    if args.rounds < 1 or not set(args.names) <= set(BENCHMARKS):
        parser.error(f"choose from {', '.join(BENCHMARKS)}, with at least one round")
    released = args.released and args.released.resolve()
    if released and not (released / "troupe").is_file():
        parser.error(f"there is no troupe in {released}; make it with ./run build")

    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        inputs = find_or_generate(Path(folder))
        minutes = args.soak_minutes, args.stream_minutes
        bench = Setting(inputs, Path(folder), args.rounds, released, *minutes)
        print("Data: Criteo and IMDB" if bench.inputs.real else "Data: generated (no TROUPE_DATA)")
        print("\n| Name | Work | Measured | Target | |\n|---|---|---|---|---|")
        for name in args.names or BENCHMARKS:
            for line in BENCHMARKS[name](bench):
                verdict = "MISSED" if not line.met else "met" if line.target else ""
                cells = f"`{name}`", line.work, line.measured, line.target, verdict
                print(f"| {' | '.join(cells)} |", flush=True)
                all_met &= line.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
