"""Starts `troupe serve`, and trains a small model of every kind for it."""

import csv
import http.client
import json
import random
import re
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ASKED = 12


def troupe(*words):
    done = subprocess.run(["troupe", *map(str, words)], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def eventually(find):
    """Returns the first true result of `find`."""
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return found


@dataclass
class Server:
    process: subprocess.Popen
    log: Path
    port: int

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def ask(self, path, body=None, connection=None):
        """Returns the status and the body, which is parsed if it is JSON."""
        own = connection or self.connect()
        try:
            own.request("GET" if body is None else "POST", path, body and json.dumps(body))
            answer = own.getresponse()
            text = answer.read().decode()
            is_json = text and "json" in answer.getheader("Content-Type", "")
            return answer.status, json.loads(text) if is_json else text
        finally:
            if connection is None:
                own.close()

    def answer(self, path, body=None, connection=None):
        status, answer = self.ask(path, body, connection)
        assert status == 200, answer
        return answer

    def predict(self, name, rows, connection=None):
        return self.answer(f"/v1/models/{name}:predict", {"instances": rows}, connection)

    def await_ready(self):
        eventually(lambda: self.ask("/v2/health/ready")[0] == 200)


@contextmanager
def serving(log, *words):
    command = ["troupe", "serve", *map(str, words), "--listen", "127.0.0.1:0"]
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:

        def port():
            assert process.poll() is None, log.read_text()
            return re.search(r"serving on https?://127.0.0.1:(\d+)", log.read_text())

        try:
            yield Server(process, log, int(eventually(port)[1]))
        finally:
            process.kill()


def shop_rows(count):
    """Returns rows with a column of each kind. Some of their cells are missing."""
    draw = random.Random(1)
    rows = []
    for number in range(count):
        city, item, age = draw.randrange(3), draw.randrange(12), draw.randint(18, 80)
        row = {
            "city": ["Lyon", "São Paulo", 'the "Hague", NL'][city],
            "age": age + 0.5,
            "shop": 10**17 + draw.randrange(4),
            "day": f"2024-0{1 + city}-{1 + item:02} 1{age % 10}:30:00",
            "note": " ".join(draw.choices(["Good", "bad,", "late", "cheap!"], k=4)),
            "tags": [f"t{draw.randrange(6)}" for _ in range(draw.randint(1, 3))],
            "item": f"i{item}",
            "history": [f"i{(item + step) % 12}" for step in range(draw.randint(1, 4))],
        }
        if number % 4 == 3:
            del row[draw.choice(["city", "age", "day", "note", "tags", "history"])]
        bought = int(draw.random() < 0.2 + 0.3 * city)
        rows.append(row | {"bought": bought, "spent": age * (city + 1.5), "size": "SML"[item % 3]})
    return rows


def pair_lines(pattern):
    return [pattern.format(y=i % 2, a=1 + i % 2 + 2 * (i % 5), b=20 + i % 7) for i in range(300)]


LABELS = {"bought", "spent", "size"}
# The flags of each model of a table. The model ignores the labels that they do not name.
TABLE_MODELS = {
    "table": "--model deepfm --label bought",
    "classes": "--model additive --label size",
    "regression": "--model tabular --label spent",
    "labels": "--model mmoe --labels bought,spent",
    "history": "--model din --label bought --item item --history history",
    "crosses": "--model lr --label bought --cross city:item tags:shop",
}
# The flags and the pattern of each model of lines. With no pattern, the lines are Criteo's.
LINE_MODELS = {
    "lr": ("--model lr --format criteo", ""),
    "deepfm": ("--model deepfm --format criteo", ""),
    "ctr-dnn": ("--model ctr-dnn --format criteo --hidden 16,16", ""),
    "fasttext": ("--model bow --format fasttext --ngrams 2", "__label__l{a} W{a}, w{b}"),
    "vw": ("--model lr --format vw", "{y} |user u{a} |item i{b}:0.5"),
    "libsvm": ("--model fm --format libsvm", "{y} {a}:1 {b}:0.25"),
    "libffm": ("--model ffm --format libffm", "{y} 0:{a}:1 1:{b}:0.25"),
    "ranking": ("--model pairwise --format ranking", "q{a} w{b}\tp{a} w{b}\tn{b}"),
    "triples": ("--model distmult --format triples --dim 8", "e{a}\tr{y}\te{b}"),
}
KINDS = [*TABLE_MODELS, *LINE_MODELS]


@dataclass
class Kind:
    """A trained model, and rows to ask it for. The file `asked` holds the same rows."""

    folder: Path
    rows: list
    asked: Path

    def expected(self, classes=None):
        """Returns what `troupe predict` prints, with a classifier's columns in the given order."""
        printed = troupe("predict", self.folder, "--data", self.asked, "--top-k", 100)
        cells = [line.split("\t") for line in printed.splitlines()]
        if classes:
            assert sorted(classes) == sorted(cells[0][::2])
            cells = [[row[row.index(name) + 1] for name in classes] for row in cells]
        scores = np.array(cells, float)
        assert len(scores) == ASKED and len(np.unique(scores, axis=0)) > 1
        return scores[:, 0] if scores.shape[1] == 1 else scores


def train_kinds(folder):
    """Trains each of KINDS in `folder`, and returns them by name."""
    kinds = {}

    def add(name, flags, lines, rows, asked_lines):
        data, asked = folder / f"{name}.train", folder / f"{name}.asked"
        data.write_text("".join(line + "\n" for line in lines))
        asked.write_text("".join(line + "\n" for line in asked_lines))
        troupe("train", *flags, "--train", data, "--passes", 2, "--output", folder / name)
        kinds[name] = Kind(folder / name, rows, asked)

    rows = shop_rows(400)
    asked = [{key: row[key] for key in row if key not in LABELS} for row in rows[:ASKED]]
    for name, flags in TABLE_MODELS.items():
        unused = ",".join(label for label in LABELS if label not in flags)
        flags += f" --format jsonl --text note --categorical shop --ignore {unused}"
        add(name, flags.split(), map(json.dumps, rows), asked, map(json.dumps, asked))
    clicks = troupe("generate", "clicks", "--rows", 400).splitlines()
    for name, (flags, pattern) in LINE_MODELS.items():
        lines = pair_lines(pattern) if pattern else clicks
        add(name, flags.split(), lines, lines[:ASKED], lines[:ASKED])
    return kinds


def tensors_of(rows):
    """Returns the inputs of the Open Inference Protocol for `rows`, as arrays by name."""
    if isinstance(rows[0], str):
        return {"line": np.array(rows, object)}
    tensors = {}
    for name in {name for row in rows for name in row}:
        cells = [row.get(name) for row in rows]
        example = next(cell for cell in cells if cell is not None)
        if isinstance(example, list):
            width = max(len(cell or []) for cell in cells)
            padded = [((cell or []) + [""] * width)[:width] for cell in cells]
            tensors[name] = np.array(padded, object)
        elif isinstance(example, str):
            tensors[name] = np.array([cell or "" for cell in cells], object)
        else:
            tensors[name] = np.array(cells, type(example))
    return tensors


def customers(folder, rows=500):
    """Writes customers.csv, and returns its first rows."""
    troupe("generate", "customers", "--rows", rows, "--output", folder / "customers.csv")
    with (folder / "customers.csv").open() as file:
        return list(csv.DictReader(file))[:ASKED]
