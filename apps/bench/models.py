"""Benchmarks of the models for word vectors, text matching, sequences and knowledge graphs."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from inputs import DATA, Split, corpus
from lines import Line, Setting
from runs import BINARY, ROOT, Result, blas_peer, launch, peer, train
from speed import WORD2VEC


def has(name: str, path: Path) -> bool:
    if not path.exists():
        print(f"{name}: skipped, because there is no {path}", file=sys.stderr)
    return path.exists()


def word2vec(bench: Setting) -> Iterator[Line]:
    pairs = DATA / "words/wordsim353.tsv"
    if not has("word2vec", pairs):
        return
    text = corpus(bench.scratch)
    model, vectors = bench.scratch / "words", bench.scratch / "vectors"
    job = [*WORD2VEC, "--train", text, "--output", model]
    scores: dict[str, list[float]] = {"one core": [], "2 trainers in geo mode": [], "gensim": []}

    def turn(side: str) -> Result:
        seed = ["--seed", len(scores[side]) + 1]
        if side == "gensim":
            result = blas_peer("word2vec_gensim.py", text, pairs, *seed, speed="words_per_second")
        else:
            result = (
                train(*job, *seed) if side == "one core" else launch(*job, *seed, "--mode", "geo")
            )
            subprocess.check_call(
                [BINARY, "export", model, "--to", "word2vec", "--output", vectors]
            )
            result |= peer("word2vec_gensim.py", vectors, pairs, "--score", build="openblas")
        scores[side].append(result["wordsim353"])
        return result

    yield bench.race(
        "word2vec", partial(turn, "one core"), "gensim", partial(turn, "gensim"), 6, unit="words"
    )
    for _ in range(bench.rounds):
        turn("2 trainers in geo mode")
    theirs = mean(scores["gensim"])
    for side, limit in ("one core", 0.02), ("2 trainers in geo mode", 0.04):
        ours = mean(scores[side])
        measured = f"WordSim-353 {ours - theirs:+.3f} beside gensim; {ours:.3f} to {theirs:.3f}"
        yield Line(f"word2vec, {side}", measured, f"at most {limit} behind", ours >= theirs - limit)


def pairwise(bench: Setting) -> Iterator[Line]:
    files = DATA / "wikiqa/train.triples.tsv.gz", DATA / "wikiqa/test.triples.tsv.gz"
    if not has("pairwise", files[0]):
        return
    job = ["--model", "pairwise", "--format", "ranking", "--optimizer", "sgd", "--lr", 0.2]
    job += ["--passes", 5, "--set", "table.embedding.init_range=0.05"]
    ours = partial(train, *job, *Split(*files).flags)
    yield bench.race(
        "pairwise", ours, "PyTorch", partial(blas_peer, "pairwise_torch.py", *files), 4, "accuracy"
    )


def lstm(bench: Setting) -> Iterator[Line]:
    data = bench.inputs.text
    ours = partial(train, "--model", "text-lstm", "--format", "fasttext", *data.flags)
    theirs = partial(blas_peer, "lstm_torch.py", data.train, data.test)
    yield bench.race("text-lstm", ours, "PyTorch", theirs, 1, "accuracy")


def rotate(bench: Setting) -> Iterator[Line]:
    files = DATA / "umls/train.txt.gz", DATA / "umls/test.txt"
    if not has("rotate", files[0]):
        return
    job = ["--model", "rotate", "--format", "triples", "--passes", 10]
    ours = partial(train, *job, *Split(*files).flags)
    yield bench.race(
        "rotate",
        ours,
        "PyTorch",
        partial(blas_peer, "rotate_torch.py", *files, 10),
        1,
        "hits_at_10",
    )


def wn18rr(_: Setting) -> Iterator[Line]:
    folder = DATA / "wn18rr"
    if not has("wn18rr", folder):
        return
    start = time.monotonic()
    result = train(
        "--job",
        ROOT / "config/jobs/wn18rr.txtpb",
        "--train",
        folder / "train.txt.gz",
        "--valid",
        folder / "valid.txt",
        "--test",
        folder / "test.txt",
        threads=2,
    )
    seconds = time.monotonic() - start
    measured = f"MRR {result['mrr']:.3f} in {seconds:.0f} s"
    yield Line(
        "complex on WN18RR, two cores",
        measured,
        "0.45 in 180 s",
        result["mrr"] >= 0.45 and seconds <= 180,
    )
