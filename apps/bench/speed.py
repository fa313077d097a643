"""Benchmarks of the main models: against other programs, on two threads, and on 10x the data."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from inputs import as_libsvm, corpus, repeated, with_more_ids
from lines import Line, Setting, spread
from runs import BUILD, CORES, Result, blas_peer, peer, program, train

RATES = {32: 0.0005, 512: 0.001}
BOW = ("--model", "bow", "--format", "fasttext", "--batch-size", 128, "--lr", 0.002)
LR = ("--model", "lr", "--format", "criteo")
FM = ("--model", "fm", "--format", "libsvm")
WORD2VEC = ("--model", "word2vec", "--format", "text", "--passes", 3)


def ctr_dnn(batch: int) -> list[object]:
    adam = ("--optimizer", "adam", "--batch-size", batch, "--lr", RATES[batch])
    return ["--model", "ctr-dnn", "--format", "criteo", *adam]


def ctr(bench: Setting) -> Iterator[Line]:
    data = bench.inputs.clicks
    for batch, target in (32, 4), (512, 1.8):
        ours = partial(train, *ctr_dnn(batch), *data.flags)
        settings = "--batch-size", batch, "--lr", RATES[batch]
        theirs = partial(blas_peer, "ctr_torch.py", data.train, data.test, *settings)
        yield bench.race(f"ctr-dnn, batch {batch}", ours, "PyTorch", theirs, target, "auc")
    products = partial(program, 1, "products_turn")
    yield bench.race("ctr-dnn, batch 512", ours, "its matrix products", products, 0.85)
    if released := bench.released_for("ctr-dnn beside the last release"):
        theirs = partial(ours, build=released)
        yield bench.race("ctr-dnn, batch 512", ours, "the last release", theirs, 1.12, "auc")


def bf16(bench: Setting) -> Iterator[Line]:
    if "avx512_bf16" not in Path("/proc/cpuinfo").read_text():
        print("bf16: skipped, because this processor lacks AVX-512 BF16", file=sys.stderr)
        return
    data = bench.inputs.clicks
    for batch in RATES:
        float32 = partial(train, *ctr_dnn(batch), *data.flags)
        ours = partial(float32, "--precision", "bf16")
        settings = "--batch-size", batch, "--lr", RATES[batch], "--autocast"
        theirs = partial(blas_peer, "ctr_torch.py", data.train, data.test, *settings)
        work = f"ctr-dnn in bf16, batch {batch}"
        yield bench.race(work, ours, "PyTorch under autocast", theirs, 1, "auc")
        yield bench.race(work, ours, "float32", float32, 1, "auc")


def bow(bench: Setting) -> Iterator[Line]:
    data = bench.inputs.text
    theirs = partial(blas_peer, "bow_torch.py", data.train, data.test, "--passes", 1)
    yield bench.race("bow", partial(train, *BOW, *data.flags), "PyTorch", theirs, 6, "accuracy")


def fasttext(bench: Setting) -> Iterator[Line]:
    data = bench.inputs.text
    for width in 128, 8:
        turns = [
            (
                train(*BOW, "--dim", width, *data.flags),
                peer("text_fasttext.py", data.train, data.test, "--dim", width),
            )
            for _ in range(bench.rounds)
        ]
        ratios = [b["train_seconds"] / a["train_seconds"] for a, b in turns]
        seconds, their_seconds, accuracy, their_accuracy = (
            median(turn[side][key] for turn in turns)
            for key in ("train_seconds", "accuracy")
            for side in (0, 1)
        )
        measured = (
            f"{spread(ratios, 'fastText')}; {seconds:.2f} to {their_seconds:.2f} s; "
            f"accuracy {accuracy:.3f} to {their_accuracy:.3f}"
        )
        met = median(ratios) >= 5 and accuracy >= 0.875
        yield Line(f"bow to accuracy 0.875, width {width}", measured, "at least 5x", met)


def lr(bench: Setting) -> Iterator[Line]:
    data = bench.inputs.clicks
    twelve = repeated(data.train, 12, bench.scratch / "twelve.tsv")
    # The data is too short to time, so speed is measured on twelve copies. The AUC is measured on
    # one copy, so that each row is trained once.
    our_auc = train(*LR, *data.flags)["auc"]
    their_auc = peer("linear_vw.py", data.train, data.test)["auc"]

    def ours() -> Result:
        return train(*LR, "--train", twelve) | {"auc": our_auc}

    def theirs() -> Result:
        return peer("linear_vw.py", twelve, data.test) | {"auc": their_auc}

    yield bench.race("lr from text", ours, "Vowpal Wabbit", theirs, 6, "auc")


def fm(bench: Setting) -> Iterator[Line]:
    released = bench.released_for("fm")
    if released is None:
        return
    once = as_libsvm(bench.inputs.clicks.train, bench.scratch / "train.svm")
    test = as_libsvm(bench.inputs.clicks.test, bench.scratch / "test.svm")
    twelve = repeated(once, 12, bench.scratch / "twelve.svm")

    def side(build: Path) -> Callable[[], Result]:
        # As for `lr`, the speed is that of twelve copies, and the AUC is that of one.
        auc = train(*FM, "--train", once, "--test", test, build=build)["auc"]
        return lambda: train(*FM, "--train", twelve, build=build) | {"auc": auc}

    work = "fm from libsvm text"
    yield bench.race(work, side(BUILD), "the last release", side(released), 1.7, "auc")


def threads(bench: Setting) -> Iterator[Line]:
    if len(CORES) < 2:
        print("threads: skipped, because there is only one core", file=sys.stderr)
        return
    clicks = bench.inputs.clicks
    twelve = repeated(clicks.train, 12, bench.scratch / "twelve.tsv")
    for work, job, quality in [
        ("ctr-dnn, batch 512", [*ctr_dnn(512), *clicks.flags], "auc"),
        ("ctr-dnn, batch 32", [*ctr_dnn(32), *clicks.flags], "auc"),
        ("bow", [*BOW, *bench.inputs.text.flags], "accuracy"),
        ("lr", [*LR, "--train", twelve], None),
        ("word2vec", [*WORD2VEC, "--train", corpus(bench.scratch)], None),
    ]:
        one = partial(train, *job)
        two = partial(one, threads=2)
        yield bench.race(f"{work}, two threads", two, "one thread", one, 1.8, quality)


def tenfold(bench: Setting) -> Iterator[Line]:
    clicks, text = bench.inputs.clicks.train, bench.inputs.text.train
    cases: list[tuple[str, Sequence[object], Path, int]] = [
        ("ctr-dnn, batch 512", ctr_dnn(512), clicks, 1),
        ("lr", LR, clicks, 4),
        ("bow", BOW, text, 1),
    ]
    for work, job, rows, times in cases:
        files = [with_more_ids(rows, n, times, bench.scratch / f"ids-{n}") for n in (10, 1)]
        turns = [
            [1e6 / train(*job, "--train", file)["records_per_second"] for file in files]
            for _ in range(bench.rounds)
        ]
        ratios = [large / small for large, small in turns]
        large, small = (median(side) for side in zip(*turns, strict=True))
        measured = f"{spread(ratios, 'the time')}; {large:.2f} to {small:.2f} µs a record"
        work += ", ten times the rows and ids"
        yield Line(work, measured, "at most 1.3x", median(ratios) <= 1.3)
