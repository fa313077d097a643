"""Benchmarks of memory use: for each table row, as the input grows, and under --memory."""

from collections.abc import Iterator

from inputs import FEED, repeated, write_ids
from lines import Line, Setting
from recovery import clicks
from runs import peak_bytes, with_peak

MEMORY = 256 << 20


def memory(bench: Setting) -> Iterator[Line]:
    rows = 10_000_000
    feed = bench.scratch / "feed"
    feed.write_text(FEED)
    many = write_ids(bench.scratch / "many", rows, rows)
    few = write_ids(bench.scratch / "few", rows, 10)
    # `floats` counts a row's weights and its optimiser state.
    for model, optimizer, floats in [("lr", "ftrl", 3), ("ctr-dnn --hidden 8", "adagrad", 20)]:
        flags = ["--model", *model.split(), "--optimizer", optimizer, "--feed", feed, "--train"]
        extra = (peak_bytes(*flags, many) - peak_bytes(*flags, few)) / rows - 4 * floats
        work = f"10 million rows of {floats} floats"
        yield Line(work, f"{extra:.1f} bytes a row beyond its floats", "at most 40", extra <= 40)

    for model, form, data in [
        ("lr", "criteo", bench.inputs.clicks),
        ("ctr-dnn", "criteo", bench.inputs.clicks),
        ("bow", "fasttext", bench.inputs.text),
    ]:
        flags = ["--model", model, "--format", form, "--train"]
        once, tenfold = (
            peak_bytes(*flags, repeated(data.train, times, bench.scratch / "repeated"))
            for times in (1, 10)
        )
        measured = f"{tenfold / once:.2f}x the memory; {tenfold >> 20} to {once >> 20} MiB"
        yield Line(f"{model}, ten times the input", measured, "at most 1.2x", tenfold <= 1.2 * once)


def budget(bench: Setting) -> Iterator[Line]:
    model = bench.scratch / "larger-than-memory"
    job: list[object] = ["train", "--model", "ctr-dnn", "--format", "criteo", "--threads", 1]
    job += ["--dim", 64, "--optimizer", "adam", "--batch-size", 512, "--hidden", 128]
    job += ["--train", clicks(bench, 4_800_000), "--output", model]
    tight = ["--memory", MEMORY]
    # Each side runs only once, because a run takes minutes.
    tiered, whole = with_peak(*job, *tight), with_peak(*job)
    times = sum(file.stat().st_size for file in model.iterdir()) / MEMORY
    ours, theirs = tiered["records_per_second"], whole["records_per_second"]
    same = tiered["model_digest"] == whole["model_digest"]
    yield Line(
        f"ctr-dnn, a table {times:.1f} times --memory",
        f"{ours / theirs:.2f}x in memory; {ours:,.0f} to {theirs:,.0f} records/s; "
        f"digest {'equal' if same else 'DIFFERS'}",
        "at least 0.5x; equal",
        ours >= 0.5 * theirs and same and times >= 5,
    )

    data = ["--data", clicks(bench, 100_000, seed=2)]
    out = ["--output", bench.scratch / "written"]
    peaks = {
        "train": tiered["peak_bytes"],
        "eval": with_peak("eval", model, *data, *tight)["peak_bytes"],
        "predict": with_peak("predict", model, *data, *out, *tight, json=False)["peak_bytes"],
        "export": with_peak("export", model, "--to", "npy", *out, *tight, json=False)["peak_bytes"],
    }
    measured = ", ".join(f"{name} {peak / MEMORY:.2f}x" for name, peak in peaks.items())
    yield Line(
        "Its peak memory, to the budget",
        measured,
        "at most 1.2x",
        max(peaks.values()) <= 1.2 * MEMORY,
    )
