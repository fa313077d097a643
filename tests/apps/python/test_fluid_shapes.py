"""Compares reshape, matmul and hsigmoid with the same computations in PyTorch."""

import pytest
import torch
import troupe as fluid
from troupe import layers

IDS = torch.tensor([[1, 2, 3], [2, 2, 0], [4, 5, 1], [3, 0, 5]])
FLOATS = torch.linspace(-1, 2, 24).reshape(4, 6).sin()
LABELS = torch.tensor([1, 0, 1, 0])


@pytest.fixture
def feed(here):
    here.write("rows", zip(IDS.tolist(), LABELS[:, None].tolist(), FLOATS.tolist(), strict=True))
    feed = here.feed("ids", "label", floats=["x"])
    feed.set_batch_size(4)
    return feed


def tensor(name):
    return torch.tensor(fluid.global_scope().find_var(name).get_tensor().copy(), requires_grad=True)


def train_both(feed, loss, names, their_loss):
    """Takes three steps of SGD with troupe and with PyTorch, and compares the parameters."""
    # A run at rate 0 makes the rows, with their first values.
    fluid.optimizer.SGD(0).minimize(loss)
    fluid.AsyncExecutor().run(None, feed, "rows", 1, [])
    parameters = [tensor(name) for name in names]
    first = [each.detach().clone() for each in parameters]
    optimizer = torch.optim.SGD(parameters, lr=0.5)
    fluid.optimizer.SGD(0.5).minimize(loss)
    for _ in range(3):
        fluid.AsyncExecutor().run(None, feed, "rows", 1, [])
        optimizer.zero_grad()
        their_loss(*parameters).backward()
        optimizer.step()
    for name, before, theirs in zip(names, first, parameters, strict=True):
        assert (theirs - before).abs().max() > 1e-3
        torch.testing.assert_close(tensor(name), theirs, atol=1e-5, rtol=1e-4)
    return parameters


def fetch(batch, variable):
    scoring = fluid.default_main_program().clone(for_test=True)
    return torch.tensor(fluid.Executor().run(scoring, batch, [variable])[0])


@pytest.mark.parametrize("transpose_y", [False, True])
@pytest.mark.parametrize("transpose_x", [False, True])
def test_reshape_and_matmul_train_as_in_pytorch(feed, transpose_x, transpose_y):
    ids, label = layers.data("ids", [3], dtype="int64"), layers.data("label", [1], dtype="int64")
    column = layers.embedding(layers.reshape(ids, [-1, 1]), [6, 4], param_attr="e")
    left_shape = [3, 4] if transpose_x else [4, 3]
    right_shape = [2, 3] if transpose_y else [3, 2]
    left = layers.reshape(column, [-1, *left_shape])
    weights = layers.create_parameter([6, 6], "float32", name="w")
    hidden = layers.matmul(layers.data("x", [6]), weights)
    right = layers.reshape(hidden, [0, right_shape[0], -1], act="tanh")
    product = layers.matmul(left, right, transpose_x, transpose_y, alpha=0.5)
    assert product.shape == (-1, 4, 2)
    logit = layers.fc(layers.reshape(product, [-1, 8]), 1, param_attr="out", bias_attr=False)
    loss = layers.mean(layers.sigmoid_cross_entropy_with_logits(logit, label))

    def their_product(e, w):
        a, b = e[IDS].reshape(-1, *left_shape), (FLOATS @ w).reshape(-1, *right_shape).tanh()
        return 0.5 * (a.mT if transpose_x else a) @ (b.mT if transpose_y else b)

    def their_loss(e, w, out):
        logits = (their_product(e, w).flatten(1) @ out)[:, 0]
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, LABELS.float())

    e, w, _ = train_both(feed, loss, ["e", "w", "out"], their_loss)
    batch = {"ids": IDS.numpy(), "x": FLOATS.numpy()}
    torch.testing.assert_close(fetch(batch, product), their_product(e, w).detach())


def test_slots_with_shapes_multiply_and_the_saved_model_keeps_the_shapes(here, feed):
    ids, label = layers.data("ids", [3, 1], dtype="int64"), layers.data("label", [1], dtype="int64")
    rows = layers.embedding(ids, [6, 2], param_attr="e")
    both = layers.concat([rows, layers.data("x", [3, 2])], axis=1)
    pairs = layers.matmul(both, both, transpose_y=True)
    prediction = layers.fc(pairs, 2, param_attr="out", bias_attr=False, act="softmax")
    loss = layers.mean(layers.cross_entropy(prediction, layers.reshape(label, [-1, 1])))

    def their_pairs(e):
        both = torch.cat([e[IDS], FLOATS.reshape(-1, 3, 2)], 1)
        return both @ both.mT

    def their_loss(e, out):
        return torch.nn.functional.cross_entropy(their_pairs(e).flatten(1) @ out, LABELS)

    e, _ = train_both(feed, loss, ["e", "out"], their_loss)
    fluid.io.save_inference_model("model", ["ids", "x"], [pairs], None)
    program, _, targets = fluid.io.load_inference_model("model", None)
    (found,) = fluid.Executor().run(program, {"ids": IDS.numpy(), "x": FLOATS.numpy()}, targets)
    torch.testing.assert_close(torch.tensor(found), their_pairs(e).detach())
    with open("model/__model__", "rb") as file:
        assert file.read(16) == b"troupe model\2\0\0\0"
    export = here.start("troupe", "export", "model", "--to", "onnx", "--output", "model.onnx")
    assert 'layer "flatten_0" cannot be written as ONNX' in export.communicate(timeout=60)[1]


def test_shapes_that_would_mix_records_or_axes_are_refused(here):
    x, ids = layers.data("x", [6]), layers.data("ids", [3], dtype="int64")
    column = layers.embedding(layers.reshape(ids, [-1, 1]), [6, 4])
    matrix = layers.reshape(x, [-1, 2, 3])
    weights = layers.create_parameter([5, 2], "float32")
    for call, cause in (
        (lambda: layers.reshape(x, [4, 6]), "fixes the number of records"),
        (lambda: layers.reshape(x, [-1, 3]), "between records"),
        (lambda: layers.reshape(x, [0, 4, -1]), "does not fit"),
        (lambda: layers.reshape(column, [-1, 2, 4]), "between records"),
        (lambda: layers.matmul(x, x, transpose_y=True), "one matrix for each record"),
        (lambda: layers.matmul(matrix, matrix), "2 x 3.*2 x 3"),
        (lambda: layers.matmul(x, weights), "by the parameter"),
        (lambda: layers.matmul(weights, x), "must be the second factor"),
        (lambda: layers.softmax(matrix), "one row for each record"),
        (lambda: layers.concat([matrix, matrix], -1), "cannot join"),
        (lambda: layers.reduce_sum(matrix * matrix, 1), "dim is not supported"),
        (lambda: matrix + layers.reshape(x, [-1, 3, 2]), "the same shape"),
        (lambda: layers.hsigmoid(x, ids, 5, path_table=ids), "all of is_custom"),
        (lambda: layers.hsigmoid(x, x, 5), "type int64"),
    ):
        with pytest.raises(fluid.UsageError, match=cause):
            call()


def test_padding_is_refused_where_it_would_shift_rows(here):
    ids, label = layers.data("ids", [3, 1], dtype="int64"), layers.data("label", [1], dtype="int64")
    for padding, optimizer in (0, fluid.optimizer.SGD(0.1)), (None, fluid.DownpourSGD()):
        logit = layers.fc(layers.embedding(ids, [6, 2], padding_idx=padding), 1)
        with pytest.raises(fluid.UsageError, match="reads ids by their position"):
            optimizer.minimize(layers.mean(layers.sigmoid_cross_entropy_with_logits(logit, label)))


# These are the paths of Paddle's tree of five classes, as (node, choice) from the root down.
PATHS = [
    [(0, 0), (1, 1)],
    [(0, 1), (2, 0)],
    [(0, 1), (2, 1)],
    [(0, 0), (1, 0), (3, 0)],
    [(0, 0), (1, 0), (3, 1)],
]


@pytest.mark.parametrize("is_custom", [False, True])
def test_hsigmoid_trains_as_its_formula_does_in_pytorch(here, is_custom):
    classes = [4, 0, 2, 3, 1, 4]
    padded = [PATHS[each] + [(-1 % 2**64, 0)] * (3 - len(PATHS[each])) for each in classes]
    batch = {
        "word": [[word] for word in range(6)],
        "label": [[each] for each in classes],
        "nodes": [[node for node, _ in path] for path in padded],
        "codes": [[code for _, code in path] for path in padded],
    }
    here.write("rows", zip(*batch.values(), strict=True))
    feed = here.feed(*batch)
    word, label, nodes, codes = (
        layers.data(name, [len(rows[0])], dtype="int64") for name, rows in batch.items()
    )
    tree = {"path_table": nodes, "path_code": codes, "is_custom": True} if is_custom else {}
    vector = layers.embedding(word, [6, 3], param_attr="e")
    cost = layers.hsigmoid(vector, label, 4 if is_custom else 5, "w", "b", **tree)

    def their_costs(e, w, b):
        def cost_of(word, path):
            nodes, codes = torch.tensor(path).T
            return torch.nn.functional.binary_cross_entropy_with_logits(
                w[nodes] @ e[word] + b[nodes, 0], codes.float(), reduction="sum"
            )

        return torch.stack([cost_of(word, PATHS[each]) for word, each in enumerate(classes)])

    parameters = train_both(feed, layers.mean(cost), "ewb", lambda *p: their_costs(*p).mean())
    torch.testing.assert_close(fetch(batch, cost)[:, 0], their_costs(*parameters).detach())
    fluid.io.save_persistables(None, "model")
    loss = here.cli("eval", "model", "--data", "rows")["loss"]
    assert loss == pytest.approx(their_costs(*parameters).mean().item(), rel=1e-4)
    export = here.start("troupe", "export", "model", "--to", "onnx", "--output", "model.onnx")
    assert "does not support hierarchical_sigmoid" in export.communicate(timeout=60)[1]


def test_a_class_outside_hsigmoids_tree_fails_the_run(here):
    here.write("rows", [([1], [5])])
    word, label = (layers.data(name, [1], dtype="int64") for name in ("word", "label"))
    cost = layers.hsigmoid(layers.embedding(word, [6, 3]), label, 5, bias_attr=False)
    fluid.optimizer.SGD(0.1).minimize(layers.mean(cost))
    with pytest.raises(fluid.Error, match='slot "label" has the class 5'):
        fluid.AsyncExecutor().run(None, here.feed("word", "label"), "rows", 1, [])
