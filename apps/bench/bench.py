"""Measures troupe beside its peers, and its memory against its limits. See docs/benchmarks.md."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median

import budget
import models
import package
import reading
import recovery
import scale
import soak
from inputs import FEED, find_or_generate, repeated, write_ids
from lines import Line, Setting, spread
from nodes import cluster
from runs import CORES, Result, launch, peak_bytes, peer, program, train


class Bench(Setting):
    def ctr_flags(self, batch: int, rate: float) -> list[object]:
        data = self.inputs.clicks
        return [
            *("--model", "ctr-dnn", "--format", "criteo", "--train", data.train),
            *("--test", data.test, "--optimizer", "adam", "--batch-size", batch, "--lr", rate),
        ]

    def ctr(self) -> Iterator[Line]:
        data = self.inputs.clicks
        for batch, rate, target in [(32, 0.0005, 3), (512, 0.001, 1.8)]:
            ours = partial(train, *self.ctr_flags(batch, rate))
            theirs = partial(
                peer, "ctr_torch.py", data.train, data.test, "--batch-size", batch, "--lr", rate
            )
            yield self.race(f"ctr-dnn, batch {batch}", ours, "PyTorch", theirs, target, "auc")

    def bow(self) -> Iterator[Line]:
        data = self.inputs.text
        flags = ["--model", "bow", "--format", "fasttext", "--train", data.train]
        ours = partial(train, *flags, "--test", data.test, "--batch-size", 128, "--lr", 0.002)
        theirs = partial(peer, "bow_torch.py", data.train, data.test, "--passes", 1)
        yield self.race("bow", ours, "PyTorch", theirs, 4, "accuracy")

    def lr(self) -> Iterator[Line]:
        data = self.inputs.clicks
        twelve = repeated(data.train, 12, self.scratch / "twelve.tsv")

        # Speed needs more rows than there are, and quality needs each row once.
        def ours() -> Result:
            flags = ["--model", "lr", "--format", "criteo", "--train"]
            return train(*flags, twelve) | {
                "auc": train(*flags, data.train, "--test", data.test)["auc"]
            }

        their_auc = peer("linear_vw.py", data.train, data.test)["auc"]

        def theirs() -> Result:
            return peer("linear_vw.py", twelve, data.test) | {"auc": their_auc}

        yield self.race("lr from text", ours, "Vowpal Wabbit", theirs, 3, "auc")

    def threads(self) -> Iterator[Line]:
        if len(CORES) < 2:
            print("threads: skipped, because there is only one core", file=sys.stderr)
            return
        one = partial(train, *self.ctr_flags(512, 0.001))
        work = "ctr-dnn, batch 512, two threads"
        yield self.race(work, partial(one, threads=2), "one thread", one, 1.75, "auc")

    def processes(self) -> Iterator[Line]:
        flags = self.ctr_flags(512, 0.001)
        work = "ctr-dnn, batch 512, 2 shards and 2 trainers"
        threads = partial(train, *flags, threads=2)
        yield self.race(work, partial(launch, *flags), "two threads", threads, 0.6, "auc")

        for model, form, data, score, limit in [
            ("ctr-dnn", "criteo", self.inputs.clicks, "auc", 0.002),
            ("bow", "fasttext", self.inputs.text, "accuracy", 0.005),
        ]:
            job = ["--model", model, "--format", form, "--train", data.train, "--test", data.test]
            many = mean(launch(*job, "--seed", seed)[score] for seed in (1, 2, 3))
            one = mean(train(*job, "--seed", seed, threads=2)[score] for seed in (1, 2, 3))
            measured = f"{score} {many - one:+.4f} beside one process; {many:.4f} to {one:.4f}"
            work = f"{model}, defaults, 2 shards and 2 trainers"
            yield Line(work, measured, f"within {limit}", abs(many - one) <= limit)

    def kv(self) -> Iterator[Line]:
        with cluster("shard") as nodes:
            turns = [program(2, "kv_round_trip", nodes[0].address) for _ in range(self.rounds)]
        ratios = [turn["seconds"] / turn["bare_seconds"] for turn in turns]
        ours, bare = (1e6 * median(turn[key] for turn in turns) for key in turns[0])
        measured = f"{spread(ratios, 'a bare socket')}; {ours:,.0f} to {bare:,.0f} µs"
        yield Line(
            "Pull and push of 4,096 x 16 floats", measured, "at most 6x", median(ratios) <= 6
        )

    def idle(self) -> Iterator[Line]:
        seconds = 10
        with cluster("shard", "feeder,trainer") as nodes:
            job = ["--model", "lr", "--format", "criteo", "--train", self.inputs.clicks.train]
            train(*job, "--master", nodes[0].address)
            before = [node.cpu_seconds() for node in nodes]
            time.sleep(seconds)
            used = max(node.cpu_seconds() - then for node, then in zip(nodes, before, strict=True))
        share = used / seconds
        yield Line("An idle node", f"{share:.1%} of a core", "under 1%", share < 0.01)

    def memory(self) -> Iterator[Line]:
        rows = 10_000_000
        feed = self.scratch / "feed"
        feed.write_text(FEED)
        many = write_ids(self.scratch / "many", rows, rows)
        few = write_ids(self.scratch / "few", rows, 10)
        # Floats in a row: the weights and the optimiser's state.
        for model, optimizer, floats in [("lr", "ftrl", 3), ("ctr-dnn --hidden 8", "adagrad", 20)]:
            flags = ["--model", *model.split(), "--optimizer", optimizer, "--feed", feed, "--train"]
            extra = (peak_bytes(*flags, many) - peak_bytes(*flags, few)) / rows - 4 * floats
            work = f"10 million rows of {floats} floats"
            yield Line(
                work, f"{extra:.1f} bytes a row beyond its floats", "at most 40", extra <= 40
            )

        for model, form, data in [
            ("lr", "criteo", self.inputs.clicks),
            ("ctr-dnn", "criteo", self.inputs.clicks),
            ("bow", "fasttext", self.inputs.text),
        ]:
            flags = ["--model", model, "--format", form, "--train"]
            once, tenfold = (
                peak_bytes(*flags, repeated(data.train, times, self.scratch / "repeated"))
                for times in (1, 10)
            )
            measured = f"{tenfold / once:.2f}x the memory; {tenfold >> 20} to {once >> 20} MiB"
            yield Line(
                f"{model}, ten times the input", measured, "at most 1.2x", tenfold <= 1.2 * once
            )


BENCHMARKS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    run.__name__: run
    for run in (
        Bench.ctr,
        Bench.bow,
        Bench.lr,
        Bench.threads,
        Bench.processes,
        Bench.kv,
        Bench.idle,
        Bench.memory,
        models.word2vec,
        models.pairwise,
        models.lstm,
        models.rotate,
        models.wn18rr,
        reading.parse,
        reading.pipe,
        reading.cache,
        reading.vw,
        package.python,
        recovery.seeds,
        recovery.checkpoints,
        recovery.restarts,
        recovery.chaos,
        budget.budget,
        scale.resize,
        scale.capacity,
        scale.thousand,
        soak.soak,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./run bench", description=__doc__, epilog="Example: ./run bench lr memory --rounds 3"
    )
    parser.add_argument("names", nargs="*", help=f"{', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side (default: 5)")
    args = parser.parse_args()
    if args.rounds < 1 or not set(args.names) <= set(BENCHMARKS):
        parser.error(f"choose from {', '.join(BENCHMARKS)}, with at least one round")

    all_met = True
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(find_or_generate(Path(folder)), Path(folder), args.rounds)
        print("Data: Criteo and IMDB" if bench.inputs.real else "Data: generated (no TROUPE_DATA)")
        print("\n| Work | Measured | Target | |\n|---|---|---|---|")
        for name in args.names or BENCHMARKS:
            for line in BENCHMARKS[name](bench):
                verdict = "MISSED" if not line.met else "met" if line.target else ""
                print(f"| {line.work} | {line.measured} | {line.target} | {verdict} |", flush=True)
                all_met &= line.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
