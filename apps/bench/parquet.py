"""Compares training from Parquet with training from the same rows as CSV."""

import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from inputs import repeated
from lines import Line, Setting
from runs import Result, peak_bytes, peer, train

ROWS_IN_GROUP = 122_880
ENDINGS = ".parquet", ".csv"


def click_rows(bench: Setting) -> tuple[str, list[str]]:
    header = ["label", *(f"I{i}" for i in range(1, 14)), *(f"C{i}" for i in range(1, 27))]
    plain = repeated(bench.inputs.clicks.train, 1, bench.scratch / "clicks.tsv")
    rows = plain.read_text().replace("\t", ",").splitlines(keepends=True)
    return ",".join(header) + "\n", rows


def measurement_rows() -> tuple[str, list[str]]:
    """Returns rows of 20 fractions at full precision, whose sum decides the label."""
    draw = random.Random(1)
    rows = ([draw.gauss(0, 1) for _ in range(20)] for _ in range(100_000))
    header = ",".join(["label", *(f"x{i}" for i in range(20))]) + "\n"
    return header, [",".join(map(str, [int(sum(row) > 0), *row])) + "\n" for row in rows]


def write_both(stem: Path, header: str, rows: list[str], count: int) -> tuple[Path, Path]:
    """Writes about `count` rows as CSV and as Parquet, shuffling each repeat of `rows`."""
    csv, parquet = stem.with_suffix(".csv"), stem.with_suffix(".parquet")
    with csv.open("w") as file:
        file.write(header)
        for seed in range(max(count // len(rows), 1)):
            file.writelines(random.Random(seed).sample(rows, len(rows)))
    peer("write_parquet.py", csv, parquet, ROWS_IN_GROUP, build="frames")
    return csv, parquet


def whole_command(file: Path, threads: int, *flags: str) -> Result:
    """Trains lr, and counts the time for sampling the file and loading DuckDB too."""
    start = time.perf_counter()
    result = train("--model", "lr", "--train", file, "--passes", 1, *flags, threads=threads)
    return {"records_per_second": result["records_trained"] / (time.perf_counter() - start)}


def parquet(bench: Setting) -> Iterator[Line]:
    for name, table in ("clicks", click_rows(bench)), ("fractions", measurement_rows()):
        csv, columnar = write_both(bench.scratch / name, *table, 2_000_000)
        for threads in 1, 2:
            ours, theirs = (partial(whole_command, file, threads) for file in (columnar, csv))
            work = f"lr on 2 million rows of {name} from Parquet, threads: {threads}"
            yield bench.race(work, ours, "CSV", theirs, 1)
    some = "--ignore", "I?,I??,C??"
    stem = bench.scratch / "clicks"
    ours, theirs = (partial(whole_command, stem.with_suffix(end), 2, *some) for end in ENDINGS)
    yield bench.race("The clicks with 9 of their 39 columns, threads: 2", ours, "CSV", theirs, 1)
    files = (write_both(bench.scratch / f"of{n}", *click_rows(bench), n)[1] for n in (10**6, 10**7))
    small, large = (peak_bytes("--model", "lr", "--train", f, "--passes", 1) for f in files)
    measured = f"{large / small:.2f}x; {large >> 20} to {small >> 20} MiB"
    yield Line("Peak memory for ten times the rows", measured, "at most 1.1x", large <= 1.1 * small)
