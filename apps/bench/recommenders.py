"""Benchmarks of the recommenders: their quality, and their speed beside their twins in PyTorch."""

import csv
import gzip
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from inputs import DATA
from lines import Line, Setting
from models import has
from runs import Result, peer, train

SPARSE = "retail-next-8"
EVENTS = "--user", "user", "--item", "item"
FLAGS = {
    "retail-next": EVENTS,
    SPARSE: EVENTS,
    "retail": ("--label", "bought", "--item", "item", "--history", "history"),
    "flights": ("--label", "late", "--ignore", "left_late"),
    "census": ("--labels", "income,never_married", "--ignore", "college"),
}
CROSSES = "date:origin", "date:hour", "date:origin:hour", "date:carrier", "date:dest"
# Differences in a score that are smaller than this are noise.
NOISE = 0.005


@dataclass(frozen=True)
class Case:
    model: str
    data: str
    # The least test score, and the least speed as a multiple of the twin's.
    quality: float | None = None
    speed: float | None = None
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        data = "the last eight events of retail-next" if self.data == SPARSE else self.data
        return f"{self.model}{' with five crosses' if self.flags else ''} on {data}"

    @property
    def score(self) -> str:
        return "recall_at_10" if FLAGS[self.data] == EVENTS else "auc"

    @property
    def has_twin(self) -> bool:
        return self.speed is not None or self.data == SPARSE


CASES = [
    Case("retrieval", "retail-next", 0.24, 3),
    Case("sasrec", "retail-next", 0.30, 2),
    Case("fm", "retail", 0.70),
    Case("din", "retail", 0.75, 3),
    Case("lr", "flights", 0.80, flags=("--cross", *CROSSES)),
    Case("dcn", "flights", 0.78, 3),
    Case("retrieval", SPARSE),
    Case("sasrec", SPARSE),
]


def write_sparse_log(source: Path, target: Path) -> None:
    """Keeps each user's last six training events, which make eight with the two held-out ones."""
    with gzip.open(source / "train.csv.gz", "rt", newline="") as file:
        header, *rows = csv.reader(file)
    places = defaultdict(list)
    for place, row in enumerate(rows):
        places[row[header.index("user")]].append(place)
    kept = sorted(place for own in places.values() for place in own[-6:])
    target.mkdir()
    with gzip.open(target / "train.csv.gz", "wt", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *(rows[place] for place in kept)])
    for name in "valid.csv.gz", "test.csv.gz":
        shutil.copyfile(source / name, target / name)


def folder_of(data: str, bench: Setting) -> Path:
    if data != SPARSE:
        return DATA / data
    if not (bench.scratch / SPARSE).exists() and (DATA / "retail-next").exists():
        write_sparse_log(DATA / "retail-next", bench.scratch / SPARSE)
    return bench.scratch / SPARSE


def fit(case: Case, folder: Path, *flags: object) -> Result:
    files = [
        w for part in ("train", "valid", "test") for w in (f"--{part}", folder / f"{part}.csv.gz")
    ]
    return train("--model", case.model, *FLAGS[case.data], *case.flags, *files, *flags)


def twin_of(case: Case, folder: Path) -> Result:
    """Returns the twin's result, with whichever of MKL and OpenBLAS is faster in a short trial."""
    script = "ranking_torch.py" if case.score == "auc" else "next_item_torch.py"
    words = script, case.model, folder
    trials = {blas: peer(*words, "--trial", build=blas) for blas in ("mkl", "openblas")}
    return peer(*words, build=min(trials, key=lambda name: float(trials[name]["trial_seconds"])))


def time_to_score(case: Case, folder: Path, twin: Result, most_passes: int) -> Line:
    """Times the shortest job whose validation score is as good as the twin's best."""
    work, target = f"{case}, to the twin's score", f"at least {case.speed}x"
    for passes in sorted({min(n, most_passes) for n in (1, 2, 3, 4, 6, 8, 12, 16, most_passes)}):
        ours = fit(case, folder, "--passes", passes)
        if ours["valid"][case.score] >= twin["valid"]:
            ratio = twin["seconds_to_best"] / ours["train_seconds"]
            measured = (
                f"{ratio:.2f}x PyTorch; {ours['train_seconds']:.1f} to "
                f"{twin['seconds_to_best']:.1f} s; {passes} to {twin['best_epoch']} passes; "
                f"{case.score} {ours[case.score]:.3f} to {twin['test']:.3f}"
            )
            return Line(work, measured, target, ratio >= (case.speed or 0))
    scores = f"{ours['valid'][case.score]:.3f} to {twin['valid']:.3f}"
    return Line(work, f"not reached; validation {case.score} {scores}", target, False)


def lines_of(case: Case, folder: Path, rounds: int) -> Iterator[Line]:
    runs = [fit(case, folder, "--seed", seed) for seed in range(1, rounds + 1)]
    scores = [run[case.score] for run in runs]
    score = median(scores)
    measured = f"{case.score} {score:.3f} ({min(scores):.3f} to {max(scores):.3f})"
    if case.quality is not None:
        yield Line(str(case), measured, f"at least {case.quality:.2f}", score >= case.quality)
    if not case.has_twin:
        return
    twin = twin_of(case, folder)
    if case.speed is None:
        measured += f"; PyTorch has {twin['test']:.3f}"
        yield Line(str(case), measured, f"at most {NOISE} behind", score >= twin["test"] - NOISE)
        return
    # Both sides count the rows of the file, however they group them into examples.
    speed = median(twin["records"] * run["passes"] / run["train_seconds"] for run in runs)
    ratio = speed / twin["records_per_second"]
    measured = f"{ratio:.2f}x PyTorch; {speed:,.0f} to {twin['records_per_second']:,} records/s"
    yield Line(str(case), measured, f"at least {case.speed}x", ratio >= case.speed)
    yield time_to_score(case, folder, twin, runs[0]["passes"])


def census_lines(folder: Path, rounds: int) -> Iterator[Line]:
    case = Case("mmoe", "census")
    runs = [fit(case, folder, "--seed", seed) for seed in range(1, rounds + 1)]
    for label, target in ("income", 0.950), ("never_married", 0.994):
        scores = [run["labels"][label]["auc"] for run in runs]
        measured = f"auc {median(scores):.4f} ({min(scores):.4f} to {max(scores):.4f})"
        yield Line(f"{case}, {label}", measured, f"at least {target:.3f}", median(scores) >= target)


def recommenders(bench: Setting) -> Iterator[Line]:
    for case in CASES:
        if has(str(case), folder := folder_of(case.data, bench)):
            yield from lines_of(case, folder, bench.rounds)
    if has("mmoe on census", DATA / "census"):
        yield from census_lines(DATA / "census", bench.rounds)
