"""Finds the real data that the benchmarks train on, or generates data if there is none."""

import gzip
import itertools
import math
import os
import random
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from runs import ROOT, troupe

DATA = ROOT / os.environ.get("TROUPE_DATA", "../shared/data")
GCIDE = Path("/usr/share/dictd/gcide.dict.dz")
FEED = """multi_slot_desc {
  slots { name: "ids" type: "uint64" is_used: true }
  slots { name: "label" type: "uint64" is_used: true }
}"""


@dataclass(frozen=True)
class Split:
    train: Path
    test: Path

    @property
    def flags(self) -> list[object]:
        return ["--train", self.train, "--test", self.test]


@dataclass(frozen=True)
class Inputs:
    real: bool
    clicks: Split
    text: Split


def find_or_generate(scratch: Path) -> Inputs:
    if (DATA / "criteo").is_dir() and (DATA / "imdb").is_dir():
        return Inputs(
            True,
            Split(DATA / "criteo/train.tsv.gz", DATA / "criteo/test.tsv.gz"),
            Split(DATA / "imdb/train.txt.gz", DATA / "imdb/test.txt.gz"),
        )
    clicks = Split(scratch / "clicks-train.tsv", scratch / "clicks-test.tsv")
    troupe("generate", "clicks", "--rows", 42_465, "--seed", 1, "--output", clicks.train)
    troupe("generate", "clicks", "--rows", 10_617, "--seed", 2, "--output", clicks.test)
    text = Split(scratch / "text-train.txt", scratch / "text-test.txt")
    write_reviews(text.train, seed=1)
    write_reviews(text.test, seed=2)
    return Inputs(False, clicks, text)


def write_reviews(path: Path, seed: int) -> None:
    """Writes texts like IMDB's in number, length and vocabulary. A few words hint at the label."""
    draw = random.Random(seed)
    words = [f"w{rank:x}" for rank in range(350_000)]
    shares = list(itertools.accumulate((rank + 2) ** -1.12 for rank in range(len(words))))
    with path.open("w") as out:
        for _ in range(25_000):
            label = draw.choice(["pos", "neg"])
            text = draw.choices(words, cum_weights=shares, k=draw.randint(30, 430))
            hints = draw.choices(["pos", "neg", label, label], k=5)
            print(
                f"__label__{label}", *text, *(f"{h}{draw.randrange(50)}" for h in hints), file=out
            )


def corpus(scratch: Path) -> Path:
    """Writes the GCIDE dictionary in lower case, without its pronunciations and source marks."""
    text = re.sub(rb"\\[^\\\n]*\\|\[1913 Webster\]", b"", gzip.decompress(GCIDE.read_bytes()))
    words = re.sub(rb"[^a-z]+", b" ", text.lower())
    path = scratch / "corpus"
    path.write_bytes(b"\n".join(re.findall(rb".{1,1999} ", words)) + b"\n")
    return path


def plain(source: Path) -> bytes:
    text = source.read_bytes()
    return gzip.decompress(text) if source.suffix == ".gz" else text


def repeated(source: Path, times: int, target: Path) -> Path:
    target.write_bytes(plain(source) * times)
    return target


def as_libsvm(source: Path, target: Path) -> Path:
    """Writes Criteo rows in libsvm's format, with each category and each range of a count hashed to
    one of a million features."""
    with target.open("w") as out:
        for line in plain(source).splitlines():
            label, *cells = line.split(b"\t")
            counts = (cell and b"%d" % math.log1p(max(float(cell), 0)) ** 2 for cell in cells[:13])
            values = enumerate([*counts, *cells[13:]])
            features = {1 + zlib.crc32(cell, column) % 10**6 for column, cell in values if cell}
            print(int(label), *(f"{feature}:1" for feature in sorted(features)), file=out)
    return target


def with_more_ids(source: Path, copies: int, times: int, target: Path) -> Path:
    """Writes shuffled copies of Criteo or fastText rows. Each copy gets ids of its own."""
    rows = []
    for line in plain(source).splitlines():
        gap, kept = (b" ", 1) if line.startswith(b"__label__") else (b"\t", 14)
        cells = line.split(gap)
        marked = gap.join(cells[:kept] + [cell and cell + b"\0" for cell in cells[kept:]])
        rows += [marked.replace(b"\0", b"%d" % copy) + b"\n" for copy in range(copies)]
    random.Random(1).shuffle(rows)
    target.write_bytes(b"".join(rows) * times)
    return target


def write_ids(path: Path, occurrences: int, distinct: int) -> Path:
    """Writes rows of ten ids each, as FEED describes them. All ids have ten digits."""
    with path.open("w") as out:
        for first in range(0, occurrences, 10):
            ids = (10**9 + (first + i) % distinct for i in range(10))
            print(10, *ids, 1, first // 10 % 2, file=out)
    return path
