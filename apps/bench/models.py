"""Word vectors, matching, sequences and graphs."""

import gzip
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

from inputs import DATA
from lines import Line, Setting
from runs import BINARY, ROOT, Result, launch, peer, train

GCIDE = Path("/usr/share/dictd/gcide.dict.dz")


def has(name: str, path: Path) -> bool:
    if not path.exists():
        print(f"{name}: skipped, because there is no {path}", file=sys.stderr)
    return path.exists()


def write_corpus(path: Path) -> Path:
    """The dictionary's words in lower case, less its pronunciations and source marks."""
    text = re.sub(rb"\\[^\\\n]*\\|\[1913 Webster\]", b"", gzip.decompress(GCIDE.read_bytes()))
    words = re.sub(rb"[^a-z]+", b" ", text.lower())
    path.write_bytes(b"\n".join(re.findall(rb".{1,1999} ", words)) + b"\n")
    return path


def word2vec(bench: Setting) -> Iterator[Line]:
    pairs = DATA / "words/wordsim353.tsv"
    if not has("word2vec", pairs):
        return
    corpus = write_corpus(bench.scratch / "corpus")
    model, vectors = bench.scratch / "words", bench.scratch / "vectors"
    job = [
        "--model",
        "word2vec",
        "--format",
        "text",
        "--train",
        corpus,
        "--passes",
        3,
        "--output",
        model,
    ]
    scores: dict[str, list[float]] = {"one core": [], "2 trainers in geo mode": [], "gensim": []}

    def turn(side: str) -> Result:
        seed = ["--seed", len(scores[side]) + 1]
        if side == "gensim":
            result = peer("word2vec_gensim.py", corpus, pairs, *seed)
        else:
            result = (
                train(*job, *seed) if side == "one core" else launch(*job, *seed, "--mode", "geo")
            )
            subprocess.check_call(
                [BINARY, "export", model, "--to", "word2vec", "--output", vectors]
            )
            result |= peer("word2vec_gensim.py", vectors, pairs, "--score")
        scores[side].append(result["wordsim353"])
        return result

    yield bench.race(
        "word2vec", partial(turn, "one core"), "gensim", partial(turn, "gensim"), 3, unit="words"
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
    ours = partial(
        train, "--model", "pairwise", "--format", "ranking", "--train", files[0], "--test", files[1]
    )
    ours = partial(
        ours,
        "--optimizer",
        "sgd",
        "--lr",
        0.2,
        "--passes",
        5,
        "--set",
        "table.embedding.init_range=0.05",
    )
    yield bench.race(
        "pairwise", ours, "PyTorch", partial(peer, "pairwise_torch.py", *files), 4, "accuracy"
    )


def lstm(bench: Setting) -> Iterator[Line]:
    data = bench.inputs.text
    ours = partial(
        train,
        "--model",
        "text-lstm",
        "--format",
        "fasttext",
        "--train",
        data.train,
        "--test",
        data.test,
    )
    yield bench.race(
        "text-lstm",
        ours,
        "PyTorch",
        partial(peer, "lstm_torch.py", data.train, data.test),
        1,
        "accuracy",
    )


def rotate(bench: Setting) -> Iterator[Line]:
    files = DATA / "umls/train.txt.gz", DATA / "umls/test.txt"
    if not has("rotate", files[0]):
        return
    ours = partial(
        train,
        "--model",
        "rotate",
        "--format",
        "triples",
        "--train",
        files[0],
        "--test",
        files[1],
        "--passes",
        10,
    )
    yield bench.race(
        "rotate", ours, "PyTorch", partial(peer, "rotate_torch.py", *files, 10), 1, "hits_at_10"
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
