"""Predicting a row at a time: through a pipe that stays open, and from dicts."""

import csv
import datetime
import json
import os
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest
import troupe

TABLE = {"train": "customers.csv", "label": "churned", "threads": 1}


@pytest.fixture
def customers(here):
    here.run("troupe", "generate", "customers", "--rows", 500, "--output", "customers.csv")
    with open("customers.csv") as file:
        return list(csv.DictReader(file))


class Coprocess:
    """A `troupe predict` whose input stays open."""

    def __init__(self, *flags, fifo=None):
        command = ["troupe", "predict", "model", "--data", fifo or "-", *flags]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.input = os.open(fifo, os.O_WRONLY) if fifo else self.process.stdin.fileno()
        self.fifo = fifo

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if self.fifo:
            os.close(self.input)
        if failure:
            self.process.kill()
        rest = self.process.communicate(timeout=60)[0]
        assert failure or (self.process.returncode, rest) == (0, b"")

    def ask(self, text):
        os.write(self.input, text.encode())
        assert select.select([self.process.stdout], [], [], 60)[0], f"no answer to {text!r}"
        return self.process.stdout.readline().decode()


def check_answers_in_turn(here, pieces, *flags, fifo=None):
    """Each piece completes one more record, and must get the answer that a file gives."""
    Path("asked").write_text("".join(pieces))
    expected = here.run("troupe", "predict", "model", "--data", "asked", *flags).splitlines()
    with Coprocess(*flags, fifo=fifo) as predict:
        answers = [predict.ask(piece) for piece in pieces]
    assert [float(answer.strip() or "nan") for answer in answers] == pytest.approx(
        [float(line or "nan") for line in expected], abs=1e-6, nan_ok=True
    )
    assert len(set(answers)) > 1


def test_each_row_of_a_table_is_answered_before_the_next_is_sent(here, customers):
    troupe.train("deepfm", **TABLE, output="model")
    header, *rows = Path("customers.csv").read_text().splitlines(keepends=True)
    check_answers_in_turn(here, [header + rows[0], *rows[1:70]])
    check_answers_in_turn(here, [json.dumps(row) + "\n" for row in customers[:70]])
    check_answers_in_turn(here, [header + rows[0], "bad\n", rows[1]], "--max-bad-rows", "1")
    # A row is answered even if blank lines or a part of the next row came with it.
    first = "".join(["A title\n", header, rows[0], "\n"]).replace("\n", "\r\n")
    check_answers_in_turn(here, [first, rows[1] + rows[2][:9], rows[2][9:]])
    os.mkfifo("fifo")
    check_answers_in_turn(here, [header + rows[0], *rows[1:3]], fifo="fifo")


@pytest.mark.parametrize(
    ("form", "text", "pieces"),
    [
        ("libsvm", "1 1:1\n0 2:1\n", ["1:1\n", "2:1\n"]),
        ("vw", "1 | a\n-1 | b\n", ["| a\n", "| b\n"]),
        ("csv", "c,label\na,1\nb,0\n", ["c\na\n", "b\n", '"b\nb"\n']),
    ],
)
def test_lines_shorter_than_any_magic_number_are_answered(here, form, text, pieces):
    Path("train").write_text(text + text.split("\n", form == "csv")[-1] * 100)
    troupe.train("lr", "train", format=form, threads=1, output="model")
    check_answers_in_turn(here, pieces)


def test_a_fast_pipe_gives_the_scores_of_its_file(here):
    here.run("troupe", "generate", "clicks", "--rows", 5000, "--output", "clicks")
    model = troupe.train("fm", "clicks", format="criteo", threads=1, output="model")
    piped = here.run("troupe", "predict", "model", "--data", "-", input=Path("clicks").read_text())
    assert np.array(piped.split(), float) == pytest.approx(model.predict("clicks"), abs=1e-6)


def test_dicts_get_the_scores_of_the_same_rows_in_a_file(here, customers):
    model = troupe.train("deepfm", **TABLE)
    expected = model.predict("customers.csv")
    assert model.predict(customers).tolist() == expected.tolist()
    one = model.predict(customers[7])
    assert np.ndim(one) == 0 and one == pytest.approx(expected[7], abs=1e-6)


def test_a_dict_may_lack_columns_and_have_others(here, customers):
    model = troupe.train("deepfm", **TABLE)
    with open("sparse.csv", "w") as file:
        writer = csv.DictWriter(file, customers[0])
        writer.writeheader()
        writer.writerows([{}, {"plan": customers[0]["plan"]}, {"support_calls": 3}])
    expected = model.predict("sparse.csv")
    rows = [{"other": 1}, {"Plan": customers[0]["plan"]}, {"support_calls": np.int64(3)}]
    assert len(set(expected)) == 3
    assert model.predict(rows) == pytest.approx(expected, abs=1e-6)
    assert [model.predict(row) for row in rows] == pytest.approx(expected, abs=1e-6)
    for row in {}, {"plan": None, "support_calls": float("nan")}:
        assert model.predict(row) == pytest.approx(expected[0], abs=1e-6)


def test_a_dict_takes_dates_and_lists_and_gives_a_row_for_several_classes(here):
    rows = [
        {"day": f"2024-03-{1 + i % 28:02}", "tags": [f"t{i % 3}", "all"], "label": "abc"[i % 3]}
        for i in range(300)
    ]
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    model = troupe.train("lr", "rows.jsonl", threads=1)
    expected = model.predict("rows.jsonl")[1]
    for day in (
        datetime.date(2024, 3, 2),
        datetime.datetime(2024, 3, 2),
        np.datetime64("2024-03-02"),
    ):
        scores = model.predict({"day": day, "tags": np.array(["t1", "all"])})
        assert scores.shape == (3,) and scores == pytest.approx(expected, abs=1e-6)


def test_a_bad_dict_is_named_by_its_row_and_column(here, customers):
    model = troupe.train("lr", **TABLE)
    with pytest.raises(troupe.Error, match='the list, row 1 .*column "support_calls": "many"'):
        model.predict([customers[0], {"support_calls": "many"}])
    with pytest.raises(troupe.UsageError, match="row 1 .* has the type str"):
        model.predict([customers[0], "basic"])
    Path("train.svm").write_text("1 1:1\n0 2:1\n")
    with pytest.raises(troupe.UsageError, match="format libsvm, and so cannot take dicts"):
        troupe.train("lr", "train.svm").predict({"1": 1})
