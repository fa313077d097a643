"""Compares troupe's defaults with LightGBM and a linear model on tables. See docs/tables.md."""

import csv
import gzip
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from inputs import DATA, Split
from lines import Line, Setting
from models import has
from runs import peer, train

Rows = list[list[str]]
# A table with fewer rows than this is split five times at random, and the scores are averaged.
FEW_ROWS = 10_000


@dataclass(frozen=True)
class Table:
    # The start of the files' paths, to which "train.csv.gz" and "test.csv.gz" are appended.
    prefix: str
    label: str
    score: str = "auc"
    ignore: tuple[str, ...] = ()
    objective: str = ""

    @property
    def name(self) -> str:
        return self.prefix.removeprefix("tables/")[:-1]

    def read(self, part: str) -> Rows:
        with gzip.open(DATA / f"{self.prefix}{part}.csv.gz", "rt", newline="") as file:
            lines = file.readlines()
        return list(csv.reader(lines, delimiter=";" if ";" in lines[0] else ","))


ADULT = Table("tables/adult.", "class")
TABLES = (
    Table("tables/wisconsin.", "diagnosis"),
    Table("tables/credit.", "default"),
    Table("tables/concrete.", "strength", "rmse"),
    Table("tables/bank.", "y"),
    Table("tables/wine.", "quality", "rmse", objective="regression"),
    ADULT,
    Table("census/", "income", ignore=("never_married", "college")),
    Table("flights/", "late", ignore=("left_late",)),
)


def write_split(folder: Path, name: str, header: list[str], train: Rows, test: Rows) -> Split:
    split = Split(folder / f"{name}.train.csv", folder / f"{name}.test.csv")
    for path, rows in (split.train, train), (split.test, test):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    return split


def splits_of(table: Table, folder: Path) -> list[Split]:
    (header, *train_rows), (_, *test_rows) = table.read("train"), table.read("test")
    if len(train_rows) >= FEW_ROWS:
        return [write_split(folder, table.name, header, train_rows, test_rows)]
    splits = []
    for seed in range(5):
        rows = random.Random(seed).sample(train_rows + test_rows, len(train_rows + test_rows))
        cut = len(train_rows)
        splits.append(write_split(folder, f"{table.name}-{seed}", header, rows[:cut], rows[cut:]))
    return splits


def compare(table: Table, splits: list[Split]) -> tuple[Line, float]:
    """Returns the table's line, and troupe's score minus that of the better rival."""
    flags: list[object] = ["--label", table.label]
    flags += ["--ignore", ",".join(table.ignore)] if table.ignore else []
    flags += ["--objective", table.objective] if table.objective else []
    start = time.perf_counter()
    ours = mean(train(*split.flags, *flags)[table.score] for split in splits)
    seconds = (time.perf_counter() - start) / len(splits)
    files = [path for split in splits for path in (split.train, split.test)]
    rivals = peer(
        "table_rivals.py",
        *files,
        "--label",
        table.label,
        "--score",
        table.score,
        "--ignore",
        *table.ignore,
    )
    scores = [rival["score"] for rival in rivals.values()]
    best = min(scores) if table.score == "rmse" else max(scores)
    measured = f"{table.score} {ours:.4f} in {seconds:.1f} s" + "".join(
        f"; {name} {rival['score']:.4f} in {rival['seconds']:.1f} s"
        for name, rival in rivals.items()
    )
    if table.score == "rmse":
        return Line(table.name, measured, "within 10%", ours <= 1.1 * best), ours - best
    return Line(table.name, measured, "within 0.01", ours >= best - 0.01), ours - best


def tables(bench: Setting) -> Iterator[Line]:
    leads = []
    for table in TABLES:
        if not has(table.name, DATA / f"{table.prefix}train.csv.gz"):
            continue
        splits = splits_of(table, bench.scratch)
        line, lead = compare(table, splits)
        leads += [lead] if len(splits) == 1 else []
        yield line
    if leads:
        yield Line(
            "The larger tables",
            f"auc {mean(leads):+.4f} beside the better rival",
            "ahead",
            mean(leads) > 0,
        )


def as_vw(table: Table, part: str, yes: str, path: Path) -> Path:
    """Writes a table in Vowpal Wabbit's format, with each number as a feature's raw value."""
    header, *rows = table.read(part)
    with path.open("w") as file:
        for row in rows:
            cells = dict(zip(header, row, strict=True))
            label = 1 if cells.pop(table.label) == yes else -1
            features = (
                f"{name}{':' if cell.isdigit() else '='}{cell}" for name, cell in cells.items()
            )
            print(label, "|", *features, file=file)
    return path


def raw_values(bench: Setting) -> Iterator[Line]:
    if not has("raw_values", DATA / f"{ADULT.prefix}train.csv.gz"):
        return
    files = Split(
        *(as_vw(ADULT, part, ">50K", bench.scratch / f"{part}.vw") for part in ("train", "test"))
    )
    ours = train("--model", "lr", *files.flags)["auc"]
    theirs = peer("vw_files.py", files.train, files.test)["auc"]
    yield Line(
        "lr on adult with raw values",
        f"auc {ours:.4f}; Vowpal Wabbit {theirs:.4f}",
        "at least as high",
        ours >= theirs,
    )


def calibration(bench: Setting) -> Iterator[Line]:
    jobs = {"clicks": ["--format", "criteo", *bench.inputs.clicks.flags]}
    adult = Split(*(DATA / f"{ADULT.prefix}{part}.csv.gz" for part in ("train", "test")))
    if has("calibration on adult", adult.train):
        jobs["adult"] = ["--label", ADULT.label, *adult.flags]
    for data, flags in jobs.items():
        for model in "lr", "fm", "deepfm", "ctr-dnn", "tabular":
            turns = [train("--model", model, *flags, "--seed", seed) for seed in range(1, 9)]
            errors = [turn["mean_prediction"] / turn["mean_label"] - 1 for turn in turns]
            yield Line(
                f"{model} on {data}, eight seeds",
                f"mean prediction {min(errors):+.1%} to {max(errors):+.1%} beside the mean label",
                "within 5%",
                all(abs(error) <= 0.05 for error in errors),
            )
