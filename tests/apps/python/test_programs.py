"""Programs as Paddle's users wrote them, but for the import."""

import os
import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import troupe
from conftest import MPIRUN, PROGRAMS


def reviews(count, seed):
    draw = random.Random(seed)
    for _ in range(count):
        words = [draw.randrange(300) for _ in range(2 * draw.randrange(2, 8) + 1)]
        yield words, [int(2 * sum(word % 2 for word in words) > len(words))]


def test_bow_net_saves_after_each_pass_and_goes_on_from_it(here):
    here.feed("words", "label")
    parts = [list(reviews(2000, seed)) for seed in (1, 2)]
    for number, part in enumerate(parts):
        here.write(f"train_data/part-{number}", part)
    here.write("test_data", reviews(500, 3))
    accuracy = float(here.program("imdb_bow.py", 6))
    assert accuracy > 0.85
    scores = here.cli("eval", "imdb/epoch5.model", "--data", "test_data")
    assert scores["accuracy"] == pytest.approx(accuracy)
    seen = Counter(word for part in parts for words, _ in part for word in words)
    for done in 1, 6:
        assert Path(f"imdb/epoch{done - 1}.model/__model__").stat().st_size > 0
        assert here.counts(f"imdb/epoch{done - 1}.model") == {w: n * done for w, n in seen.items()}


def test_word2vec_puts_the_words_of_a_topic_together(here):
    here.feed("target", "context")
    draw = random.Random(1)
    words = [draw.randrange(80) for _ in range(20_000)]
    here.write("pairs", [([word], [word // 20 * 20 + draw.randrange(20)]) for word in words])
    here.program("word2vec.py")
    vectors = np.load("vectors.npy")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(80)).argmax(1)
    assert (nearest // 20 == np.arange(80) // 20).all()


def test_a_click_model_trains_through_a_pipe_on_24_hourly_lists(here):
    here.feed("slot0", "slot1", "label")
    draw, users = random.Random(1), Counter()
    for hour in range(24):
        pairs = [(draw.randrange(20), draw.randrange(50)) for _ in range(300)]
        users.update(user for user, _ in pairs)
        os.makedirs(f"logs/{hour:02}")
        lines = (f"{int(user % 2 == video % 2)},{user},{video}\n" for user, video in pairs)
        Path(f"logs/{hour:02}/part-0").write_text("".join(lines))
    here.program("hourly_clicks.py")
    assert here.counts("model") == users
    reader = f"{sys.executable} {PROGRAMS}/click_reader.py"
    assert troupe.load("model").evaluate("logs/23", pipe=reader)["auc"] > 0.99


def test_the_pairwise_model_learns_its_order(here):
    here.feed("query", "pos_title", "neg_title")
    draw = random.Random(1)
    topics = [draw.sample(range(10), 2) for _ in range(4000)]
    rows = [[[t * 10 + draw.randrange(10) for _ in "abc"] for t in (a, a, b)] for a, b in topics]
    here.write("ids", rows)
    here.program("simnet.py")
    executor = troupe.Executor()
    program, names, targets = troupe.io.load_inference_model("model", executor)
    good, bad = executor.run(program, troupe.DataFeeder(names).feed(rows), targets)
    assert (good > bad).mean() > 0.95
    assert (good > bad).mean() == pytest.approx(
        here.cli("eval", "model", "--data", "ids")["accuracy"]
    )


@pytest.fixture
def remote_clicks(here, monkeypatch):
    """Each id's count, in files that a stand-in for Hadoop's client serves."""
    here.feed("show", "click", *map(str, range(100)))
    draw, seen = random.Random(1), Counter()
    for number in range(5):
        rows = [[[draw.randrange(40) * (slot + 10**14)] for slot in range(100)] for _ in range(200)]
        seen.update(id for row in rows for (id,) in row if id != 0)
        here.write(f"remote/part-{number}", [[[1], [row[0][0] % 2], *row] for row in rows])
    os.makedirs("hadoop/bin")
    Path("hadoop/bin/hadoop").write_text(r"""#!/bin/sh
        test "$2 $3" = "-Dfs.default.name=hdfs://name -Dhadoop.job.ugi=user,word" || exit 1
        test "$4" = -cat && exec cat "$5"
        find "$6" -type f -printf '-rw-r--r-- 3 user group %s 2019-01-01 10:00 %p\n'""")
    os.chmod("hadoop/bin/hadoop", 0o755)
    monkeypatch.setenv("HADOOP_HOME", os.path.abspath("hadoop"))
    return seen


def test_downpour_under_mpi_trains_each_workers_files_once_in_each_run(here, remote_clicks):
    printed = here.run(*MPIRUN, "-n", 4, sys.executable, PROGRAMS / "downpour.py")
    assert printed.count("train done") == 2
    assert sorted(os.listdir("data-1")) == ["part-1", "part-3"]
    assert here.counts("model") == {id: 2 * count for id, count in remote_clicks.items()}


def test_a_bad_file_ends_every_rank_and_is_named(here, remote_clicks):
    with open("remote/part-3", "a") as file:
        file.write("1 1 1\n")
    job = here.start(*MPIRUN, "-n", 4, sys.executable, PROGRAMS / "downpour.py")
    assert "data-1/part-3:201: " in job.communicate(timeout=120)[1]
    assert job.returncode != 0


def test_parameters_outlive_a_failed_run_under_mpi(here):
    here.feed("words", "label")
    here.write("good", [([3], [1]), ([4], [0])])
    Path("bad").write_text("1 7\n")
    here.run(*MPIRUN, "-n", 4, sys.executable, PROGRAMS / "failed_run.py")
    assert here.counts("model") == {3: 1, 4: 1}
    assert here.counts("later") == {3: 2, 4: 2}
