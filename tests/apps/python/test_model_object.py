"""What a Model offers besides scores: copies, exports, its history and its description."""

import copy
import gc
import pickle
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import troupe

FLAGS = {"model": "lr", "train": "customers.csv", "label": "churned", "threads": 1}


@pytest.fixture
def customers(here):
    here.run("troupe", "generate", "customers", "--rows", 500, "--output", "customers.csv")


def test_a_pickle_carries_the_weights_to_another_process(here, customers):
    Path("model").mkdir()
    Path("model/notes.txt").write_text("not a part of the model")
    model = troupe.train(**FLAGS, output="model")
    scores, pickled = model.predict("customers.csv").tolist(), pickle.dumps(model)
    assert b"not a part" not in pickled
    Path("pickled").write_bytes(pickled)
    shutil.rmtree("model")
    program = """
import pickle
model = pickle.load(open("pickled", "rb"))
print(model.folder, model.summary["model_digest"], *model.predict("customers.csv").tolist())"""
    folder, digest, *printed = here.run(sys.executable, "-c", program).split()
    assert [float(score) for score in printed] == scores
    assert digest == model.summary["model_digest"]
    assert not Path(folder).exists()
    with pytest.raises(troupe.Error, match="no longer there"):
        pickle.dumps(model)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_outlives_its_original(customers, duplicate):
    model = troupe.train(**FLAGS)
    scores, history, twin = model.evaluate("customers.csv"), model.history, duplicate(model)
    del model
    gc.collect()
    assert twin.evaluate("customers.csv") == scores
    assert twin.history.tobytes() == history.tobytes()


def test_a_pickle_that_has_only_a_folder_still_loads(customers):
    model = troupe.train(**FLAGS, output="model")
    state = {"folder": model.folder, "summary": {}, "_scratch": None, "_pipe": None}
    old = b"ctroupe.model\nModel\n)\x81" + pickle.dumps(state, 0)[:-1] + b"b."
    assert pickle.loads(old).evaluate("customers.csv") == model.evaluate("customers.csv")


def test_a_forked_child_leaves_the_temporary_folder_alone(here, customers):
    program = f"""
import os, sys, troupe
model = troupe.train(**{FLAGS})
if os.fork() == 0:
    sys.exit()
os.wait()
print(model.evaluate("customers.csv")["records"])"""
    assert here.run(sys.executable, "-c", program) == "500\n"


def test_export_writes_what_the_command_writes(here, customers):
    model = troupe.train(**FLAGS)
    for to, flags in ("onnx", {}), ("tsv", {"names": True}):
        model.export(to, Path("ours"), **flags)
        words = [f"--{name}" for name in flags]
        here.run("troupe", "export", model.folder, "--to", to, *words, "--output", "theirs")
        assert Path("ours").read_bytes() == Path("theirs").read_bytes() != b""
    model.export("serving", "small")
    assert troupe.load("small").evaluate("customers.csv") == model.evaluate("customers.csv")
    assert len(troupe.load("small").history) == 0
    with pytest.raises(troupe.UsageError, match='to="onnx" writes the whole model'):
        model.export("onnx", "ours", ids=True)


def test_the_history_is_a_table_of_the_learning_curve(customers):
    model = troupe.train(**FLAGS, passes=3, valid="customers.csv")
    table = pd.DataFrame(model.history)
    written = pd.read_csv(f"{model.folder}/history.csv")
    pd.testing.assert_frame_equal(table, written.astype({"ends_pass": bool}), check_dtype=False)
    assert table[table["ends_pass"]]["records_trained"].tolist() == [500, 1000, 1500]


def test_the_repr_says_what_the_model_is(customers):
    model = troupe.train(**FLAGS, passes=3, test="customers.csv")
    facts = "<troupe.Model 'lr' for 'churned', 6 columns, trained 1,500 records in 3 passes"
    assert repr(model) == f"{facts}, test auc {model.summary['test']['auc']:.4g}>"
    model.save("kept")
    assert repr(troupe.load("kept")) == f"{facts}, saved in '{Path.cwd()}/kept'>"
    assert repr(troupe.Model("gone")).endswith("gone', which cannot be read>")


def test_float64_keeps_the_digits_of_large_labels(here):
    x = np.random.default_rng(1).random(500)
    pd.DataFrame({"x": x, "label": 1e9 + x}).to_csv("large.csv", index=False)
    model = troupe.train("lr", "large.csv", passes=8, threads=1)
    printed = here.run("troupe", "predict", model.folder, "--data", "large.csv").split()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        precise = model.predict("large.csv", dtype=np.float64)
        assert model.predict("large.csv", dtype="float32").dtype == np.float32
    assert np.abs(precise - np.array(printed, float)).max() < 1e-5
    assert np.abs(precise - (1e9 + x)).mean() < 0.05
    with pytest.warns(UserWarning, match='pass dtype="float64"'):
        assert set(model.predict("large.csv").tolist()) == {1e9}
    with pytest.raises(troupe.UsageError, match="cannot return int64"):
        model.predict("large.csv", dtype=int)


def test_a_loaded_model_predicts_as_before_once_its_folder_is_retrained(here):
    Path("a.csv").write_text("label,x,y\n1,a,c\n0,b,d\n")
    troupe.train("lr", "a.csv", ignore="y", output="m")
    loaded = troupe.load("m")
    before = loaded.predict("a.csv").tolist()
    troupe.train("lr", "a.csv", ignore="x", output="m")
    assert before[0] > before[1]
    assert loaded.predict("a.csv").tolist() == before


def test_every_call_warns_of_a_doubtful_file_again(here, capsys):
    Path("quote.psv").write_text('label|x\n1|"big tv\n0|plain\n1|tv 32"\n')
    for _ in range(2):
        model = troupe.train("lr", "quote.psv", format="csv", threads=1)
        assert sum("a quote that opens" in warning for warning in model.summary["warnings"]) == 1
    for _ in range(2):
        capsys.readouterr()
        model.predict("quote.psv")
        assert "a quote that opens" in capsys.readouterr().err
