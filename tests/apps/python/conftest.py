import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import troupe

PROGRAMS = Path(__file__).parent / "programs"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]


class Workspace:
    """A fresh working folder, with the programs and the troupe command at hand."""

    def __init__(self, stack):
        self._stack = stack
        pid = os.getpid()
        self.host = f"127.{1 + (pid >> 16)}.{pid >> 8 & 255}.{pid & 255}"

    def run(self, *words, **options):
        done = subprocess.run(
            [*map(str, words)], capture_output=True, text=True, timeout=300, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def program(self, name, *words):
        return self.run(sys.executable, PROGRAMS / name, *words)

    def cli(self, *words):
        return json.loads(self.run("troupe", *words, "--json"))

    def counts(self, model, *words):
        lines = self.run("troupe", "export", model, "--to", "counts", *words).splitlines()
        return {int(id): int(count) for id, count in map(str.split, lines)}

    def start(self, *words):
        process = subprocess.Popen(
            [*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def node(self, *flags):
        """Starts a node and returns its address."""
        process = self.start("troupe", "node", *flags)
        address = process.stdout.readline().strip()
        assert address, process.stderr.read()
        return address

    def feed(self, *ids, floats=()):
        slots = [(name, "uint64") for name in ids] + [(name, "float") for name in floats]
        text = "".join(f'slots {{ name: "{name}" type: "{kind}" }}\n' for name, kind in slots)
        Path("data_feed.proto").write_text(f'name: "MultiSlotDataFeed" multi_slot_desc {{{text}}}')
        feed = troupe.DataFeedDesc("data_feed.proto")
        feed.set_use_slots([*ids, *floats])
        return feed

    def write(self, path, records):
        """Writes `records` as MultiSlot rows."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        rows = (" ".join(str(v) for slot in row for v in (len(slot), *slot)) for row in records)
        Path(path).write_text("".join(row + "\n" for row in rows))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:
        stack.enter_context(troupe.program_guard(troupe.Program(), troupe.Program()))
        stack.enter_context(troupe.scope_guard(troupe.Scope()))
        yield Workspace(stack)
