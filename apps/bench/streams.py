"""Benchmarks of streams: how soon a record is served, a backlog's speed, the AUC, and stamina."""

import csv
import gzip
import itertools
import json
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

from faults import running
from http_load import PREDICT, serving
from inputs import DATA, FEED
from lines import Line, Setting
from recovery import clicks
from runs import Result, counts, train
from soak import bytes_in

CLICK_JOB = "--model", "deepfm", "--format", "criteo"
UNTIL_IDLE = "--watch", "--stop-when-idle", 0
BACKLOG_SECONDS = 7
FILES_A_MINUTE = 2500
ROWS_IN_FILE = 10
# Every row of the soak has this id, so it is never evicted, and its count is that of the rows.
COMMON_ID = 7


def new_folder(bench: Setting) -> Path:
    """Returns a new folder, which holds an empty `inbox`."""
    folder = Path(tempfile.mkdtemp(dir=bench.scratch))
    (folder / "inbox").mkdir()
    return folder


def freshness(bench: Setting) -> Line:
    """Times single records, from the writing of their file until the server's answer changes."""
    folder = new_folder(bench)
    rows = clicks(bench, 20_000).read_text().splitlines(keepends=True)
    (folder / "inbox/first").write_text("".join(rows[:10_000]))
    job: list[object] = [*CLICK_JOB, "--train", folder / "inbox", "--watch"]
    job += ["--state", folder / "state", "--output", folder / "model", "--checkpoint-every", 1]
    draw = random.Random(1)
    waits = []
    with running("train", *job), serving(folder / "model", "--follow", folder / "state") as server:
        time.sleep(3)
        for number, row in enumerate(rows[-8:]):
            # The records arrive at any point between two checkpoints.
            time.sleep(draw.random())
            body = json.dumps({"instances": [row.rstrip("\n")]})
            before = server.ask(PREDICT, body)["predictions"]
            start = time.monotonic()
            (folder / f"inbox/{number}").write_text(row)
            while server.ask(PREDICT, body)["predictions"] == before:
                if time.monotonic() - start > 60:
                    sys.exit("a new record did not change the server's answer within a minute")
                time.sleep(0.02)
            waits.append(time.monotonic() - start)
    measured = f"{median(waits):.1f} s, and at most {max(waits):.1f} s in {len(waits)} tries"
    return Line("a new record changes the answer", measured, "within 5 s", max(waits) <= 5)


def backlog(bench: Setting) -> Line:
    """Times whole commands, so that the pauses between a stream's rounds count too."""
    folder = new_folder(bench)
    speed = train(*CLICK_JOB, "--train", clicks(bench, 50_000), threads=2)["records_per_second"]
    text = clicks(bench, 20_000).read_bytes()
    files = max(round(BACKLOG_SECONDS * speed / 20_000), 4)
    for number in range(files):
        (folder / f"inbox/{number:04}").write_bytes(text)
    # A stream waits for files that have only just been written.
    time.sleep(3)

    def turn(*flags: object) -> Result:
        with tempfile.TemporaryDirectory(dir=folder) as state:
            start = time.monotonic()
            job = *CLICK_JOB, "--train", folder / "inbox", "--passes", 1, "--state", state
            records = train(*job, *flags, threads=2)["records_trained"]
            if records != 20_000 * files:
                sys.exit(f"a job trained {records} of {20_000 * files} records")
            return {"records_per_second": records / (time.monotonic() - start)}

    work = f"a backlog of {files} files, `deepfm`, two threads"
    return bench.race(work, lambda: turn(*UNTIL_IDLE), "a fixed job", turn, 0.9)


def write_days(source: Path, first_half: Path, second_half: Path) -> None:
    """Writes a file for each day, in one folder until June and in another from July."""
    with gzip.open(source, "rt", newline="") as text:
        rows = csv.reader(text)
        header = next(rows)
        date = header.index("date")
        folder = first_half
        for number, (day, flights) in enumerate(itertools.groupby(rows, lambda row: row[date])):
            folder = second_half if day.startswith("Jul") else folder
            with (folder / f"{number:03}.csv").open("w", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows([header, *flights])


def flights(bench: Setting) -> Iterator[Line]:
    source = DATA / "flights/stream.csv.gz"
    if not source.exists():
        print(f"flights: skipped, because there is no {source}", file=sys.stderr)
        return
    early, late = new_folder(bench), new_folder(bench)
    write_days(source, early / "inbox", late / "inbox")
    day_by_day = *UNTIL_IDLE, "--set", "stream.round_tasks=1", "stream.poll_seconds=0.001"
    job = "--model", "deepfm", "--label", "late", "--ignore", "left_late"

    def scores(*flags: object) -> Result:
        train(*job, *flags, "--train", early / "inbox", "--output", early / "model", *day_by_day)
        result = train("--init-from", early / "model", "--train", late / "inbox", *day_by_day)
        return dict(result["train"])

    result = scores()
    work = "`flights` from July, each row scored before it is learnt"
    measured = f"AUC {result['auc']:.4f} on {result['records']:,} rows"
    yield Line(work, measured, "at least 0.71", result["auc"] >= 0.71)
    # No day has this many flights, so no row gains from the delays of its own day.
    result = scores("--batch-size", 1024)
    yield Line("the same, with one update for each day", f"AUC {result['auc']:.4f}")


def stream(bench: Setting) -> Iterator[Line]:
    yield freshness(bench)
    yield backlog(bench)
    yield from flights(bench)


def write_small_file(inbox: Path, number: int, draw: random.Random) -> None:
    """Writes rows whose ids are mostly new, so that only eviction bounds the model."""
    rows = (
        f"3 {COMMON_ID} {draw.randrange(10, 100)} {draw.getrandbits(60)} 1 {draw.randrange(2)}\n"
        for _ in range(ROWS_IN_FILE)
    )
    (inbox / ".new").write_text("".join(rows))
    (inbox / ".new").rename(inbox / f"{draw.getrandbits(16):04x}-{number}")


def footprint(pids: list[int], folder: Path) -> tuple[int, int, int]:
    """Returns the resident bytes of the processes, the ledger's size, and that of all files."""
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGESIZE"), bytes_in(folder / "state/ledger"), bytes_in(folder)


def judge_growth(readings: list[tuple[int, int, int]]) -> Iterator[Line]:
    quarter = max(len(readings) // 4, 1)
    # The ledger's manifest and the list of trained files each start anew at 1 MiB.
    for index, (name, swing) in enumerate((("memory", 0), ("the ledger", 1), ("all files", 2))):
        early, late = (
            max(reading[index] for reading in part) / 2**20
            for part in (readings[quarter : 2 * quarter], readings[-quarter:])
        )
        measured = f"at most {late:.2f} MiB in the last quarter, and {early:.2f} MiB in the second"
        target = "at most 1.15x" + (f", plus {swing} MiB" if swing else "")
        yield Line(name, measured, target, late <= 1.15 * early + swing)


def stream_soak(bench: Setting) -> Iterator[Line]:
    """Feeds small files to a cluster, and kills a random node about every ten seconds.

    A restart would hide a leak. So after the first quarter, the master, one shard and one worker
    are spared, and their memory is measured together with the launcher's.
    """
    folder = new_folder(bench)
    (folder / "feed").write_text(FEED)
    job: list[object] = ["--model", "lr", "--feed", folder / "feed", "--train", folder / "inbox"]
    job += ["--watch", "--delete-trained", "--evict-after", 20_000, "--stop-when-idle", 10]
    job += ["--state", folder / "state", "--checkpoint-every", 5, "--threads", 1]
    job += ["--output", folder / "model", "--save-every", 30]
    seconds, files = 60 * bench.stream_minutes, round(FILES_A_MINUTE * bench.stream_minutes)
    draw = random.Random(1)
    readings, written, kills = [], 0, 0
    with running("launch", "--shards", 2, "--trainers", 2, *job) as launcher:
        start = time.monotonic()
        spared: list[int] = []
        while written < files:
            time.sleep(0.25)
            if launcher.poll() is not None:
                sys.exit(f"the job ended by itself: {launcher.communicate()[0]}")
            done = min((time.monotonic() - start) / seconds, 1)
            while written < round(done * files):
                write_small_file(folder / "inbox", written, draw)
                written += 1
            nodes = nodes_of(launcher.pid)
            if not spared and done >= 0.25 and sum(map(len, nodes.values())) == 5:
                spared = [pids[0] for pids in nodes.values()]
            readings.append(footprint([launcher.pid, *spared], folder))
            victims = [pid for pids in nodes.values() for pid in pids if pid not in spared]
            if victims and draw.random() < 0.025:
                with suppress(ProcessLookupError):
                    os.kill(draw.choice(victims), signal.SIGKILL)
                    kills += 1
        result = json.loads(launcher.communicate(timeout=300)[0])
    if "error" in result:
        sys.exit(f"the job failed: {result['error']}")
    words = [int(word) for word in counts(folder / "model").split()]
    seen = dict(zip(words[::2], words[1::2], strict=True))
    left = len(os.listdir(folder / "inbox"))
    measured = (
        f"{result['records_trained']:,} records trained, {seen[COMMON_ID]:,} counted by the model, "
        f"{left} files left"
    )
    exact = result["records_trained"] == seen[COMMON_ID] == files * ROWS_IN_FILE and left == 0
    work = f"{files:,} files in {bench.stream_minutes:g} minutes, with {kills} kills"
    yield Line(work, measured, f"{files * ROWS_IN_FILE:,} records, no file left", exact)
    yield from judge_growth(readings)


def nodes_of(launcher: int) -> dict[bytes, list[int]]:
    """Returns the pids of the launcher's nodes, by their roles."""
    nodes: dict[bytes, list[int]] = {}
    for pid in Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split():
        with suppress(OSError):
            if role := re.search(
                rb"--role[=\0]([^\0]+)", Path(f"/proc/{pid}/cmdline").read_bytes()
            ):
                nodes.setdefault(role[1], []).append(int(pid))
    return nodes
