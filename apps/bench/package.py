"""Compares the speed of training from Python with that of the command line."""

from collections.abc import Iterator
from functools import partial

from lines import Line, Setting
from runs import HERE, ROOT, pinned, train, troupe


def python(bench: Setting) -> Iterator[Line]:
    slots = bench.scratch / "python-slots"
    rows = bench.inputs.clicks.train
    troupe("convert", "--data", rows, "--format", "criteo", "--to", "multislot", "--output", slots)
    files = slots / "data_feed.proto", slots / "part-00000"
    command = partial(
        train, "--model", "ctr-dnn", "--feed", files[0], "--train", files[1], "--optimizer", "adam"
    )
    script = "env", f"PYTHONPATH={ROOT}/build/python", "/usr/bin/python3", HERE / "python_turn.py"
    for call in "AsyncExecutor.run", "troupe.train":
        ours = partial(pinned, 1, *script, call, *files)
        yield bench.race(f"ctr-dnn through {call}", ours, "the command line", command, 0.95)
