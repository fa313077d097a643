import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import troupe

CLICKS = {"model": "lr", "format": "criteo", "train": "clicks", "threads": 1}


@pytest.fixture
def clicks(here):
    here.run("troupe", "generate", "clicks", "--rows", 3000, "--output", "clicks")


def test_python_and_the_command_line_train_and_read_the_same_models(here, clicks):
    more = {
        "model": "ctr-dnn",
        "hidden": [8, 4],
        "set": {"optimizer.epsilon": 0.01, "shuffle": False},
    }
    model = troupe.train(**CLICKS | more, lr=0.02, test=Path("clicks"))
    flags = "--model ctr-dnn --format criteo --train clicks --threads 1 --hidden 8,4 --lr 0.02"
    settings = "--set", "optimizer.epsilon=0.01", "shuffle=false"
    summary = here.cli("train", *flags.split(), *settings, "--output", "theirs")
    assert model.summary["model_digest"] == summary["model_digest"]

    model.save("ours")
    assert here.cli("eval", "ours", "--data", "clicks") == model.summary["test"]
    theirs = troupe.load("theirs")
    assert theirs.evaluate("clicks") == model.summary["test"]
    printed = here.run("troupe", "predict", "ours", "--data", "clicks")
    assert len(printed.split()) == model.summary["test"]["records"] == 3000
    assert theirs.predict("clicks").tolist() == np.array(printed.split(), np.float32).tolist()
    here.run("troupe", "export", "ours", "--to", "npy", "--output", "rows.npy")
    assert len(theirs.tables["embedding"].values) > 0
    assert np.array_equal(theirs.tables["embedding"].values, np.load("rows.npy"))
    assert theirs.tables["hidden.2.weights"].values.shape == (8, 4)


def test_ids_names_and_classes_come_through_whole(here):
    Path("rows").write_text(f"1 {2**64 - 1}:1 7:1\n0 7:1\n")
    (table,) = [
        t for t in troupe.train("lr", "rows", format="libsvm").tables.values() if len(t.ids) == 2
    ]
    assert table.ids.tolist() == [7, 2**64 - 1]
    assert table.rows([2**64 - 1, 8, -1]).tolist() == [
        [table.values[1, 0]],
        [0],
        [table.values[1, 0]],
    ]

    Path("text").write_text("__label__b naïve\n__label__a plain\n__label__c other\n" * 200)
    model = troupe.train("bow", "text", format="fasttext", passes=5)
    assert sorted(model.tables["embedding"].names) == ["naïve", "other", "plain"]
    assert [model.classes[i] for i in model.predict("text")[:2].argmax(1)] == [
        "__label__b",
        "__label__a",
    ]


def test_a_skipped_row_keeps_its_place(here, clicks):
    model, rows = troupe.train(**CLICKS), Path("clicks").read_text().splitlines(True)
    Path("some").write_text("bad\n" + rows[0] + "bad\n" + rows[1])
    scores = model.predict("some", max_bad_rows=2)
    assert scores.shape == (4,)
    assert np.isnan(scores[::2]).all()
    assert scores[1::2].tolist() == pytest.approx(model.predict("clicks")[:2].tolist())


@pytest.mark.parametrize(
    "wrong, cause",
    [
        ({"format": "libsvm"}, r"clicks:\d+: "),
        ({"passes": 0}, "passes"),
        ({"model": "none"}, '"none"'),
        ({"train": "\udcff"}, "\ufffd"),
    ],
)
def test_errors_are_the_command_lines(here, clicks, wrong, cause):
    with pytest.raises(troupe.Error, match=cause) as raised:
        troupe.train(**CLICKS | wrong)
    flags = [f"--{name}={value}" for name, value in (CLICKS | wrong).items()]
    command = here.start("troupe", "train", *flags, "--json")
    printed = command.stdout.read()
    assert str(raised.value).split("\n")[0].replace('"', r"\"") in printed
    assert command.wait() == (2 if isinstance(raised.value, ValueError) else 1)


LONG_CALLS = {
    "train": "troupe.train('lr', 'clicks', format='criteo', passes=10**6)",
    "run": """
words = troupe.layers.embedding(troupe.layers.data('words', [1], dtype='int64'), [9, 1])
cost = troupe.layers.square_error_cost(words, troupe.layers.data('label', [1]))
troupe.optimizer.SGD(0.1).minimize(troupe.layers.mean(cost))
feed = troupe.DataFeedDesc('data_feed.proto')
feed.set_use_slots(['words', 'label'])
feed.set_pipe_command('sleep 500')
troupe.AsyncExecutor().run(None, feed, 'clicks', 1, [])""",
    "connect": "troupe.KVClient({0: [0, HOST, 7000, 1]}).connect()",
    "records": """
with troupe.recordio.writer('records') as file:
    file.write(b'one')
holder, waiter = troupe.master.client(MASTER), troupe.master.client(MASTER)
for client in holder, waiter:
    client.set_dataset('records')
    client.next_record()""",
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_a_long_call_lets_other_threads_run_and_answers_ctrl_c(here, clicks, call):
    here.feed("words", "label")
    master = here.node("--role", "master", "--shards", 0)
    program = f"""
import signal, threading, troupe
signal.signal(signal.SIGINT, signal.default_int_handler)
HOST, MASTER = {here.host!r}, {master!r}
threading.Timer(1.5, print, ['another thread ran'], {{'flush': True}}).start()
{LONG_CALLS[call]}"""
    process = here.start(sys.executable, "-c", program)
    assert process.stdout.readline() == "another thread ran\n"
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
    assert process.returncode == -signal.SIGINT


def test_the_manuals_examples_run(here):
    page = (Path(__file__).parents[3] / "docs/python.md").read_text()
    for name in "train.tsv", "test.tsv":
        here.run("troupe", "generate", "clicks", "--rows", 1000, "--output", name)
    here.run("troupe", "generate", "customers", "--rows", 8100, "--output", "customers.csv")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(blocks) >= 5
    here.run(sys.executable, "-c", "\n".join(blocks))
