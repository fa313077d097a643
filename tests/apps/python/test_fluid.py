import json
import os
import random
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
import troupe as fluid
from troupe import layers

ROWS = [([1, 2], [3], [1], [0.5, -1]), ([2], [4, 4], [0], [2, 0.25]), ([5], [3], [1], [-1, 1])]


def slots():
    ids = [layers.data(name, [1], dtype="int64", lod_level=1) for name in "ab"]
    return *ids, layers.data("label", [1], dtype="int64"), layers.data("x", [2])


def small_net(reduce=layers.mean):
    a, b, label, x = slots()
    bags = [
        layers.sequence_pool(layers.embedding(s, [6, 3], param_attr="e"), "sum") for s in (a, b)
    ]
    slow = fluid.ParamAttr("w", learning_rate=0.5)
    hidden = layers.fc(layers.concat([*bags, x], 1), 4, param_attr=slow, act="tanh")
    prediction = layers.fc(1 - 2 * hidden, 2, bias_attr=False, act="softmax", name="out")
    return reduce(layers.cross_entropy(prediction, label)), prediction


@pytest.fixture
def feed(here):
    here.write("rows", ROWS)
    feed = here.feed("a", "b", "label", floats=["x"])
    feed.set_batch_size(3)
    return feed


def run(feed, files="rows"):
    fluid.AsyncExecutor().run(None, feed, files, 1, [])


def tensor(name):
    return torch.tensor(fluid.global_scope().find_var(name).get_tensor().copy(), requires_grad=True)


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize("name", ["SGD", "Adagrad"])
def test_runs_take_the_steps_that_pytorch_takes(feed, name, summed):
    loss, prediction = small_net(layers.reduce_sum if summed else layers.mean)
    scoring = fluid.default_main_program().clone(for_test=True)
    ours, theirs = getattr(fluid.optimizer, name), getattr(torch.optim, name)
    decay = {"regularization": fluid.regularizer.L2Decay(0.1)} if name == "SGD" else {}
    # A run at rate 0 makes the rows, with their first values.
    ours(0, **decay).minimize(loss)
    run(feed)
    e, w, bias, out = map(tensor, ["e", "w", "fc_0.b_0", "out.w_0"])
    settings = {"weight_decay": 0.1} if name == "SGD" else {"eps": 0.01}
    groups = [{"params": [w], "lr": 0.05}, {"params": [e, bias, out]}]
    optimizer = theirs(groups, lr=0.1, **settings)

    def forward():
        inputs = [torch.cat([e[a].sum(0), e[b].sum(0), torch.tensor(x)]) for a, b, _, x in ROWS]
        logits = (1 - 2 * torch.tanh(torch.stack(inputs) @ w + bias)) @ out
        labels, reduction = torch.tensor([1, 0, 1]), "sum" if summed else "mean"
        return torch.nn.functional.cross_entropy(logits, labels, reduction=reduction), logits

    fluid.Executor().run(fluid.default_startup_program())
    ours(0.1, **(decay or {"epsilon": 0.01})).minimize(loss)
    for _ in range(3):
        run(feed)
        optimizer.zero_grad()
        forward()[0].backward()
        optimizer.step()
    batch = fluid.DataFeeder(["a", "b", "label", "x"]).feed(ROWS)
    fetched = fluid.Executor().run(scoring, batch, [loss, prediction])
    assert fetched[0][0] == pytest.approx(forward()[0].item(), rel=1e-4)
    assert fetched[1] == pytest.approx(forward()[1].softmax(1).detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("kind", ["cnn", "lstm", "gru"])
def test_sequence_networks_learn_an_order_that_no_bag_can(here, kind):
    words, label = layers.data("words", [1], dtype="int64", lod_level=1), slots()[2]
    rows = layers.embedding(words, [4, 16], param_attr=fluid.ParamAttr(learning_rate=3))
    if kind == "cnn":
        vector = fluid.nets.sequence_conv_pool(rows, 16, 3, act="tanh")
    elif kind == "lstm":
        vector = layers.sequence_pool(layers.dynamic_lstm(layers.fc(rows, 64), 64)[0], "max")
    else:
        vector = layers.sequence_last_step(layers.dynamic_gru(layers.fc(rows, 48), 16))
    prediction = layers.fc(layers.dropout(vector, 0.1), 2, act="softmax")
    fluid.optimizer.Adagrad(0.05).minimize(layers.mean(layers.cross_entropy(prediction, label)))
    orders = [random.Random(seed).sample(range(4), 4) for seed in range(4000)]
    here.write("rows", [(o, [int(o.index(0) + 1 == o.index(1))]) for o in orders])
    for _ in range(3):
        run(here.feed("words", "label"))
    fluid.io.save_persistables(None, "model")
    assert here.cli("eval", "model", "--data", "rows")["accuracy"] > 0.95


def test_a_saved_model_goes_on_as_the_runs_would_have_and_so_does_the_command_line(here, feed):
    fluid.optimizer.Adam(0.1, lazy_mode=True).minimize(small_net()[0])
    here.write("one", ROWS[:1])
    run(feed, "one")
    fluid.io.save_persistables(None, "first")
    run(feed, "one")
    fluid.io.save_persistables(None, "second")
    digest = here.cli("inspect", "second")["model_digest"]
    assert here.cli("inspect", "first")["model_digest"] != digest
    continued = here.cli("train", "--init-from", "first", "--train", "one", "--output", "third")
    assert continued["model_digest"] == digest
    fluid.io.load_persistables(None, "first")
    run(feed, "one")
    fluid.io.save_persistables(None, "again")
    assert here.cli("inspect", "again")["model_digest"] == digest


def test_a_model_of_the_command_line_loads_for_inference(here, feed):
    flags = "--feed", "data_feed.proto", "--use-slots", "a,x", "--train", "rows"
    here.cli("train", "--model", "ctr-dnn", *flags, "--output", "model")
    program, names, targets = fluid.io.load_inference_model("model", None)
    assert names == ["a", "x"]
    batch = {
        "a": fluid.create_lod_tensor([[1, 2], [2], [5]], [[2, 1, 1]]),
        "x": [r[3] for r in ROWS],
    }
    (scores,) = fluid.Executor().run(program, batch, targets)
    printed = here.run("troupe", "predict", "model", "--data", "rows")
    assert scores.shape == (3, 1)
    assert scores[:, 0].tolist() == np.array(printed.split(), np.float32).tolist()


def test_a_network_that_is_built_again_scores_with_loaded_parameters(here, feed):
    fluid.optimizer.SGD(0.1).minimize(small_net()[0])
    feed.set_batch_size(np.int64(2))
    run(feed)
    fluid.io.save_persistables(None, "model")
    model = fluid.load("model")
    batch = fluid.DataFeeder(["a", "b", "label", "x"]).feed(ROWS)
    with fluid.program_guard(fluid.Program()), fluid.scope_guard(fluid.Scope()):
        prediction = small_net()[1]
        fluid.io.load_persistables(None, "model")
        (scores,) = fluid.Executor().run(feed=batch, fetch_list=[prediction])
        assert scores.shape == (3, 2)
        assert scores == pytest.approx(model.predict("rows"))
        assert np.array_equal(tensor("e").detach()[1:], model.tables["e"].values)
        assert np.array_equal(tensor("out.w_0").detach(), model.tables["out.weights"].values)
        with pytest.raises(ValueError, match="the feed lacks 'b'"):
            fluid.Executor().run(feed={"a": [[1]], "x": [[1, 2]]}, fetch_list=[prediction])
    with fluid.program_guard(fluid.Program()), pytest.raises(ValueError, match="no such layers"):
        other = layers.fc(slots()[3], 2, name="out")
        fluid.Executor().run(feed=batch, fetch_list=[other])


def test_names_of_format_1_load(here, feed):
    loss, prediction = small_net()
    fluid.optimizer.SGD(0.1).minimize(loss)
    run(feed)
    fluid.io.save_inference_model("model", ["a", "b", "x"], [prediction], None)
    batch = fluid.DataFeeder(["a", "b", "label", "x"]).feed(ROWS)
    shutil.copy(Path(__file__).parents[2] / "fixtures/format-1/__fluid__.json", "model")
    program, names, targets = fluid.io.load_inference_model("model", None)
    probabilities, accuracy = fluid.Executor().run(program, batch, targets)
    assert probabilities == pytest.approx(fluid.load("model").predict("rows"))
    assert accuracy[0] == pytest.approx(fluid.load("model").evaluate("rows")["accuracy"])
    Path("model/__fluid__.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(fluid.Error, match="upgrade troupe"):
        fluid.io.load_inference_model("model", None)


def test_runs_that_fail_before_they_train_change_nothing(here, feed):
    fluid.optimizer.Adam(0.1, lazy_mode=True).minimize(small_net()[0])
    Path("bad").write_text("1 7\n")
    digests = []
    for fails in False, True:
        fluid.Executor().run(fluid.default_startup_program())
        for _ in range(2):
            if fails:
                with pytest.raises(fluid.Error, match="absent"):
                    run(feed, "absent")
                with pytest.raises(fluid.Error, match='bad:1: the line ends before slot "b"'):
                    run(feed, "bad")
            run(feed)
        fluid.io.save_persistables(None, "model")
        digests.append(here.cli("inspect", "model")["model_digest"])
    assert digests[0] == digests[1]


def test_parameters_keep_what_a_failed_run_trained_and_say_so(here, feed):
    fluid.optimizer.SGD(0.1).minimize(small_net()[0])
    run(feed)
    here.write("bad", [([8], [9], [1], [0, 0])] * 200_000 + [([7],)])
    with pytest.raises(fluid.Error, match="(?s)bad:200001: .*keep what this run trained"):
        run(feed, "bad")
    fluid.io.save_persistables(None, "model")
    trained = here.counts("model")[8]
    assert 0 < trained <= 200_000
    run(feed)
    fluid.io.save_persistables(None, "model")
    assert here.counts("model") == {1: 2, 2: 4, 3: 4, 4: 4, 5: 2, 8: trained, 9: trained}


def test_parameters_outlive_ctrl_c(here, feed):
    fluid.optimizer.SGD(0.1).minimize(small_net()[0])
    run(feed)
    feed.set_pipe_command(f"kill -INT {os.getpid()}; sleep 60")
    with pytest.raises(KeyboardInterrupt):
        run(feed)
    feed.set_pipe_command("cat")
    run(feed)
    fluid.io.save_persistables(None, "model")
    assert here.counts("model") == {1: 2, 2: 4, 3: 4, 4: 4, 5: 2}


def test_parameters_that_have_diverged_are_never_trained_on_in_silence(here, feed):
    loss = small_net()[0]
    fluid.optimizer.SGD(0.1, fluid.regularizer.L2Decay(1e9)).minimize(loss)
    run(feed)
    fluid.optimizer.SGD(1e30, fluid.regularizer.L2Decay(1e9)).minimize(loss)
    with pytest.raises(fluid.Error, match="NaN or infinite"):
        run(feed)
    fluid.optimizer.SGD(0.1, fluid.regularizer.L2Decay(1e9)).minimize(loss)
    with pytest.raises(fluid.Error, match="the parameters were lost"):
        run(feed)
    fluid.Executor().run(fluid.default_startup_program())
    run(feed)
    fluid.io.save_persistables(None, "model")
    assert here.counts("model") == {1: 1, 2: 2, 3: 2, 4: 2, 5: 1}


def test_calls_that_are_wrong_say_so(here, feed):
    loss, prediction = small_net()
    executor = fluid.AsyncExecutor()
    with pytest.raises(ValueError, match="minimize"):
        run(feed)
    with pytest.warns(UserWarning, match="lazily"):
        fluid.optimizer.Adam().minimize(loss)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fluid.optimizer.Adam(lazy_mode=True).minimize(loss)
    for arguments in [], [None, feed], [None, feed, "rows", 1]:
        with pytest.raises(TypeError, match="missing .* required"):
            executor.run(*arguments)
    for *arguments, cause in (
        (None, "rows", "needs a data_feed"),
        (feed, None, "and a filelist"),
        (feed, [], "the filelist is empty"),
    ):
        with pytest.raises(ValueError, match=cause):
            executor.run(None, *arguments, 1, [])
    for call in executor.stop, executor.get_instance, lambda: executor.save_model("model"):
        with pytest.raises(ValueError, match="config_distributed_nodes"):
            call()
    with pytest.raises(ValueError, match="set_use_slots"):
        run(fluid.DataFeedDesc("data_feed.proto"))
    with pytest.raises(ValueError, match="trainable"):
        layers.fc(slots()[3], 3).stop_gradient = True
    with pytest.raises(KeyError, match="absent"):
        feed.set_use_slots(["absent"])
    with pytest.raises(ValueError, match="the loss .* is not supported"):
        fluid.optimizer.SGD(0.1).minimize(layers.mean(prediction))
    with pytest.raises(ValueError, match="AsyncExecutor"):
        fluid.Executor().run(feed={"a": [[1]]}, fetch_list=[loss])
    with pytest.raises(AttributeError, match="no layer 'conv2d'"):
        layers.conv2d  # noqa: B018


def test_a_feed_description_reads_what_it_prints(feed):
    feed.set_dense_slots(["x"])
    feed.proto_desc.pipe_command = 'awk "1"'
    Path("again").write_text(feed.desc())
    assert fluid.DataFeedDesc("again").proto_desc == feed.proto_desc
