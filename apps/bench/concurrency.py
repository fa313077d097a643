"""Measures a model's quality when many threads train it at once. See docs/concurrency.md."""

import json
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import mean

import numpy as np
from inputs import DATA, Split, corpus
from lines import Line, Setting
from models import has
from runs import BINARY, CORES, Result, troupe, with_scores

CLICK_MODELS = "lr", "fm", "deepfm", "ctr-dnn"
TEXT_MODELS = "bow", "text-cnn", "text-gru"
SIMULATED_TRAINERS = 1, 4, 16, 64, 256
# Each layout is a number of worker processes and the threads of each.
LAYOUTS = (2, 16), (6, 8), (1, 48)
# The test loss on many threads may exceed the worst loss on one thread by this factor.
LOSS_MARGIN = 1.02


def result_of(*words: object) -> Result:
    done = subprocess.run([BINARY, *map(str, words), "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"this command failed: troupe {' '.join(map(str, words))}\n{done.stderr}")
    return with_scores(json.loads(done.stdout))


def side_by_side(runs: Iterable[Callable[[], Result]]) -> list[Result]:
    """Calls functions that each keep one core busy, and whose results do not depend on timing."""
    with ThreadPoolExecutor(len(CORES)) as pool:
        started = [pool.submit(run) for run in runs]
    return [run.result() for run in started]


@dataclass(frozen=True)
class Job:
    name: str
    # The text of a job file, without the seed.
    text: str
    scratch: Path

    def flags(self, seed: int) -> list[object]:
        path = self.scratch / f"{self.name} {seed}.txtpb"
        if not path.exists():
            path.write_text(f"{self.text} seed: {seed}")
        return ["--job", path]

    def on_one_thread(self, seed: int, *flags: object) -> Callable[[], Result]:
        job = self.flags(seed)
        return lambda: result_of("train", *job, "--threads", 1, *flags)

    def simulated(
        self, trainers: int, shards: int, seed: int = 1, *flags: object
    ) -> Callable[[], Result]:
        job = [*self.flags(seed), *(["--shards", shards] if shards else [])]
        return lambda: result_of("simulate", *job, "--seed", seed, "--trainers", trainers, *flags)

    def on_processes(self, workers: int, threads: int, seed: int, *flags: object) -> Result:
        cluster = ["launch", "--shards", 2, "--trainers", workers] if workers > 1 else ["train"]
        return result_of(*cluster, *self.flags(seed), "--threads", threads, *flags)


def make_job(bench: Setting, model: str, data: str, files: Split, settings: str) -> Job:
    paths = f"train: {json.dumps(str(files.train))} test: {json.dumps(str(files.test))}"
    return Job(f"{model} on {data}", f'model: "{model}" {paths} {settings}', bench.scratch)


def main_jobs(bench: Setting) -> list[Job]:
    """Returns a job for each click and text model, on its usual data."""
    clicks, text = ("Criteo", "IMDB") if bench.inputs.real else ("generated data",) * 2
    criteo, fasttext = 'input { format: "criteo" }', 'input { format: "fasttext" }'
    return [
        *(make_job(bench, model, clicks, bench.inputs.clicks, criteo) for model in CLICK_MODELS),
        *(make_job(bench, model, text, bench.inputs.text, fasttext) for model in TEXT_MODELS),
    ]


def further_jobs(bench: Setting) -> Iterator[Job]:
    """Returns jobs for the click models on two more data sets, where those are present."""
    flights = 'format: "csv" label: "late" ignore: "left_late"'
    for data, train, test, reading in (
        ("a9a", "a9a.gz", "a9a.t.gz", 'format: "libsvm"'),
        ("flights", "train.csv.gz", "test.csv.gz", flights),
    ):
        files = Split(DATA / data / train, DATA / data / test)
        for model in CLICK_MODELS if has(data, files.train) else ():
            yield make_job(bench, model, data, files, f"input {{ {reading} }}")


@cache
def worst_loss_on_one_thread(job: Job) -> float:
    results = side_by_side([job.on_one_thread(seed) for seed in range(1, 6)])
    return max(float(result["loss"]) for result in results)


def loss_line(job: Job, work: str, results: list[Result], figures: str) -> Line:
    worst = worst_loss_on_one_thread(job)
    met = all(result["loss"] <= LOSS_MARGIN * worst for result in results)
    return Line(f"{job.name}, {work}", figures, f"within 2% of {worst:.4f}", met)


def concurrency(bench: Setting) -> Iterator[Line]:
    for job in main_jobs(bench):
        for shards, where in (0, "one process"), (2, "2 shards"):
            results = side_by_side([job.simulated(count, shards) for count in SIMULATED_TRAINERS])
            figures = "; ".join(
                f"{result['trainers']}: loss {result['loss']:.4f}, busy {result['busy']:.0%}"
                for result in results
            )
            yield loss_line(job, f"simulated trainers in {where}", results, figures)
    yield from large_job(bench)


def large_job(bench: Setting) -> Iterator[Line]:
    files = Split(bench.scratch / "large-train.tsv", bench.scratch / "large-test.tsv")
    troupe("generate", "clicks", "--rows", 20_000_000, "--seed", 1, "--output", files.train)
    troupe("generate", "clicks", "--rows", 500_000, "--seed", 2, "--output", files.test)
    job = make_job(bench, "ctr-dnn", "20M clicks", files, 'hidden: 16 input { format: "criteo" }')
    remote, one, local = side_by_side(
        [job.simulated(64, 2), job.on_one_thread(1), job.simulated(64, 0)]
    )
    files.train.unlink()
    for where, result in ("one process", local), ("2 shards", remote):
        yield Line(
            f"{job.name}, 64 simulated trainers in {where}",
            f"AUC {result['auc']:.4f}, busy {result['busy']:.0%}, "
            f"staleness {result['staleness']['mean']:.1f}",
            f"within 0.002 of {one['auc']:.4f}, and 80% busy",
            result["auc"] >= one["auc"] - 0.002 and result["busy"] >= 0.8,
        )


def many_threads(bench: Setting) -> Iterator[Line]:
    for job in *main_jobs(bench), *further_jobs(bench):
        results = {
            layout: [job.on_processes(*layout, seed) for seed in (1, 2, 3)] for layout in LAYOUTS
        }
        figures = "; ".join(
            f"{workers} x {threads}: worst loss {max(turn['loss'] for turn in turns):.4f}"
            for (workers, threads), turns in results.items()
        )
        yield loss_line(job, "real threads", sum(results.values(), []), figures)


def word_similarity(model: Path) -> float:
    """Returns how well a model's cosines rank the pairs of WordSim-353 (Spearman's correlation)."""
    text = subprocess.check_output([BINARY, "export", model, "--to", "word2vec"], text=True)
    rows = dict(line.split(" ", 1) for line in text.splitlines()[1:])
    pairs = []
    for line in (DATA / "words/wordsim353.tsv").read_text().lower().splitlines():
        *words, judged = line.split("\t")
        if not line.startswith("#") and all(word in rows for word in words):
            a, b = (np.array(rows[word].split(), dtype=float) for word in words)
            pairs.append((float(judged), a @ b / np.sqrt((a @ a) * (b @ b))))
    ranks = np.array(pairs).argsort(axis=0).argsort(axis=0)
    return float(np.corrcoef(ranks.T)[0, 1])


def embedding_jobs(bench: Setting) -> Iterator[tuple[Job, str]]:
    """Returns jobs for the models that learn vectors, each with the name of its score."""
    if has("word2vec", DATA / "words/wordsim353.tsv"):
        text = f'model: "word2vec" train: {json.dumps(str(corpus(bench.scratch)))} passes: 3'
        yield (
            Job("word2vec on GCIDE", text + ' input { format: "text" }', bench.scratch),
            "wordsim353",
        )
    for model, data, train, test, form, score in (
        (
            "pairwise",
            "wikiqa",
            "train.triples.tsv.gz",
            "test.triples.tsv.gz",
            "ranking",
            "accuracy",
        ),
        ("complex", "umls", "train.txt.gz", "test.txt", "triples", "mrr"),
    ):
        files = Split(DATA / data / train, DATA / data / test)
        if has(model, files.train):
            yield make_job(bench, model, data, files, f'input {{ format: "{form}" }}'), score


def mean_score(job: Job, score: str, train: Callable[..., Result]) -> float:
    """Returns the mean score over three seeds. `train` takes a seed and further flags."""
    if score != "wordsim353":
        return mean(float(train(seed)[score]) for seed in (1, 2, 3))
    model = job.scratch / "words"
    scores = []
    for seed in 1, 2, 3:
        train(seed, "--set", f"output={model}")
        scores.append(word_similarity(model))
    return mean(scores)


def embedding_line(job: Job, score: str) -> Line:
    one = mean_score(job, score, lambda *rest: job.on_one_thread(*rest)())
    many = {
        "2 x 16 threads": mean_score(job, score, lambda *rest: job.on_processes(2, 16, *rest)),
        "1 x 48": mean_score(job, score, lambda *rest: job.on_processes(1, 48, *rest)),
        "64 simulated": mean_score(job, score, lambda *rest: job.simulated(64, 0, *rest)()),
    }
    figures = "; ".join(f"{name}: {score} {value:.3f}" for name, value in many.items())
    return Line(job.name, figures, f"within 0.02 of {one:.3f}", min(many.values()) >= one - 0.02)


def embeddings(bench: Setting) -> Iterator[Line]:
    for job, score in embedding_jobs(bench):
        yield embedding_line(job, score)
