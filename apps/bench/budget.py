"""Tables that are five times --memory."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from lines import Line, Setting, spread
from recovery import clicks
from runs import with_peak

MEMORY = 96 << 20


def budget(bench: Setting) -> Iterator[Line]:
    model = bench.scratch / "larger-than-memory"
    job: list[object] = ["train", "--model", "ctr-dnn", "--format", "criteo", "--threads", 1]
    job += ["--dim", 64, "--optimizer", "adam", "--batch-size", 512, "--hidden", 128]
    job += ["--train", clicks(bench, 1_300_000), "--output", model]
    tight = ["--memory", MEMORY]
    turns = [(with_peak(*job, *tight), with_peak(*job)) for _ in range(bench.rounds)]
    times = sum(file.stat().st_size for file in Path(model).iterdir()) / MEMORY
    work = f"ctr-dnn, a table {times:.1f} times --memory"

    ratios = [a["records_per_second"] / b["records_per_second"] for a, b in turns]
    speeds = (median(run["records_per_second"] for run in side) for side in zip(*turns, strict=True))
    same = len({run["model_digest"] for turn in turns for run in turn}) == 1
    measured = f"{spread(ratios, 'in memory')}; {' to '.join(f'{s:,.0f}' for s in speeds)} records/s"
    measured += f"; digest {'equal' if same else 'DIFFERS'}"
    yield Line(work, measured, "at least 0.5x; equal", median(ratios) >= 0.5 and same and times >= 5)

    data = ["--data", clicks(bench, 100_000, seed=2)]
    out = ["--output", bench.scratch / "written"]
    peaks = {
        "train": max(ours["peak_bytes"] for ours, _ in turns),
        "eval": with_peak("eval", model, *data, *tight)["peak_bytes"],
        "predict": with_peak("predict", model, *data, *out, *tight, json=False)["peak_bytes"],
        "export": with_peak("export", model, "--to", "npy", *out, *tight, json=False)["peak_bytes"],
    }
    measured = ", ".join(f"{name} {peak / MEMORY:.2f}x" for name, peak in peaks.items())
    yield Line("Its peak memory, to the budget", measured, "at most 1.2x", max(peaks.values()) <= 1.2 * MEMORY)
