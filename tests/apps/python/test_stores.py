"""Models in remote storage, with a stand-in for aws, and what a call leaves when it is ended."""

import os
import pickle
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import troupe
from troupe import fluid

FLAGS = {"model": "lr", "label": "churned", "threads": 1, "set": {"partitions": 2}}


@pytest.fixture
def customers(here, monkeypatch):
    for folder in "bin", "store/b", "tmp":
        os.makedirs(folder)
    os.symlink(Path(__file__).parents[2] / "fixtures/fake_aws.sh", "bin/aws")
    monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
    monkeypatch.setenv("STORE", os.path.abspath("store"))
    here.run("troupe", "generate", "customers", "--rows", 300, "--output", "customers.csv")
    return pd.read_csv("customers.csv")


def test_a_model_is_trained_into_a_store_and_loaded_from_it(here, customers):
    local = troupe.train(customers, **FLAGS)
    remote = troupe.train(customers, output="s3://b/m", **FLAGS)
    assert "saved in 's3://b/m'" in repr(remote)
    assert len(remote.history) > 0
    local.save("s3://b/saved")
    for model in remote, troupe.load("s3://b/saved"), pickle.loads(pickle.dumps(remote)):
        assert np.array_equal(model.predict(customers), local.predict(customers))

    more = troupe.train(customers, init_from="s3://b/m", output="s3://b/m", threads=1)
    saved = here.cli("inspect", "store/b/m")
    assert saved["model_digest"] == more.summary["model_digest"] != local.summary["model_digest"]
    assert saved["training"]["train"] == ["(data-frame)"]
    with pytest.raises(troupe.Error, match="s3://b/none: no saved model"):
        troupe.load("s3://b/none")
    assert not Path("s3:").exists()


def test_fluid_saves_to_a_store_and_loads_from_it(here, customers):
    words = fluid.layers.data("words", [1], dtype="int64", lod_level=1)
    label = fluid.layers.data("label", [1], dtype="int64")
    pooled = fluid.layers.sequence_pool(fluid.layers.embedding(words, [10, 2]), "sum")
    scores = fluid.layers.fc(pooled, 2, act="softmax")
    fluid.optimizer.SGD(0.1).minimize(fluid.layers.mean(fluid.layers.cross_entropy(scores, label)))
    here.write("rows", [[[1, 2], [0]], [[3], [1]]])
    executor = fluid.AsyncExecutor(fluid.CPUPlace())
    executor.run(fluid.default_main_program(), here.feed("words", "label"), ["rows"], 1, [])
    fluid.io.save_inference_model("s3://b/m", ["words"], [scores], executor)
    assert fluid.io.load_inference_model("s3://b/m", executor)[2][0].name == scores.name
    fluid.io.load_persistables(executor, "s3://b/m")
    executor.run(fluid.default_main_program(), here.feed("words", "label"), ["rows"], 1, [])
    fluid.io.save_persistables(executor, "s3://b/m")
    assert here.counts("store/b/m") == {1: 2, 2: 2, 3: 2}


CALLS = {
    "train": "troupe.train('lr', 's3://b/rows.csv', label='churned')",
    "predict": "troupe.load('model').predict('s3://b/rows.csv')",
    "load": "troupe.load('s3://b/m')",
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("outage", ["exit 255", "sleep 600"])
def test_the_first_ctrl_c_ends_a_wait_for_the_store(here, customers, call, outage):
    troupe.train(customers, output="model", **FLAGS)
    os.mkfifo("called")
    Path("store.hook").write_text(f"if mkdir once; then echo >called; fi; {outage}")
    handler = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = here.start(sys.executable, "-c", f"import signal, troupe; {handler}; {CALLS[call]}")
    Path("called").read_text()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=120)[1].endswith("KeyboardInterrupt\n")


def test_the_folders_of_a_killed_process_go_and_those_of_a_living_one_stay(
    here, customers, monkeypatch
):
    monkeypatch.setenv("TMPDIR", os.path.abspath("tmp"))
    program = """import time, troupe
model = troupe.train('lr', 'customers.csv', 'churned')
print(model.folder, flush=True)
time.sleep(600)"""
    process = here.start(sys.executable, "-c", program)
    folder = process.stdout.readline().strip()
    here.run("troupe", "inspect", folder)
    process.kill()
    process.wait()
    assert Path(folder).exists()
    here.run("troupe", "generate", "clicks", "--rows", 1)
    assert os.listdir("tmp") == []
