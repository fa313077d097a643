"""Compares each recommender's loss and gradients with those of a twin in plain PyTorch.

A model is trained a little, and then for one more batch with SGD at the rate 1. The change in its
weights is then its gradient.
"""

import csv
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
import troupe
from torch.nn import functional

MODELS = Path(__file__).parents[3] / "config" / "models"
ITEMS = [f"i{number}" for number in range(30)]


def make_rows():
    draw = random.Random(1)
    return [
        {
            "item": item,
            "history": " ".join(draw.choices(ITEMS, k=draw.choice([0, 1, 3, 8, 25, 60]))),
            "town": draw.choice(["oslo", "lima", "pune"]),
            "brand": "brand_" + item[-1],
            "click": draw.choice("01"),
            "buy": draw.choice(["0", "1", ""]),
        }
        for item in ITEMS + draw.choices(ITEMS[:8], k=34)
    ]


ROWS = make_rows()


class Twin:
    """A saved model's weights as tensors, and the layers that the twins are made of."""

    def __init__(self, model, graph):
        self.graph = graph
        self.tables = model.tables
        self.weights = {
            name: torch.tensor(table.values, dtype=torch.float64, requires_grad=True)
            for name, table in model.tables.items()
            if table.values.size > 0
        }

    def setting(self, name):
        return float(re.search(rf"\b{name}: ([\d.]+)", self.graph)[1])

    def rows(self, table, column, values):
        names = list(self.tables[table].names)
        return self.weights[table][[names.index(f"{column}={value}") for value in values]]

    def column(self, table, column):
        return self.rows(table, column, [row[column] for row in ROWS])

    def recent(self, row):
        return row["history"].split()[-int(self.setting("last")) :]

    def fields(self, table):
        """Returns [records, slots, width]. A history of n items is their sum over sqrt(n)."""
        histories = [self.rows(table, "item", row["history"].split()) for row in ROWS]
        history = torch.stack([rows.sum(0) / max(len(rows), 1) ** 0.5 for rows in histories])
        item, town, brand = (self.column(table, name) for name in ("item", "town", "brand"))
        return torch.stack([item, history, town, brand], 1)

    def linear(self, name, x):
        return x @ self.weights[f"{name}.weights"] + self.weights[f"{name}.bias"][0]

    def deep(self, name, x):
        if f"{name}.weights" in self.weights:
            return self.linear(name, x).relu()
        for depth in range(1, 9):
            if f"{name}.{depth}.weights" in self.weights:
                x = self.linear(f"{name}.{depth}", x).relu()
        return x

    def norm(self, name, x):
        gain, bias = (self.weights[f"{name}.{part}"][0] for part in ("gain", "bias"))
        return functional.layer_norm(x, x.shape[-1:], 1 + gain, bias)

    def placed(self, name, x):
        return x + self.weights[f"{name}.weights"][: len(x)].flip(0)

    def attention(self, name, x):
        w = self.weights
        steps = (torch.arange(len(x))[:, None] - torch.arange(len(x))).double()
        penalties = (-self.setting("distance_penalty") * steps).masked_fill(steps < 0, -torch.inf)
        return functional.multi_head_attention_forward(
            *(x, x, x, x.shape[1], int(self.setting("heads"))),
            *(w[f"{name}.qkv.weights"].T, w[f"{name}.qkv.bias"][0], None, None, False, 0.0),
            *(w[f"{name}.out.weights"].T, w[f"{name}.out.bias"][0]),
            attn_mask=penalties,
        )[0]

    def items(self, table, names):
        brands = ["brand_" + name[-1] for name in names]
        return self.rows(table, "item", names) + self.rows(table, "brand", brands)


# Each twin returns the sum of its losses, and the number of examples that the sum is over.


def label_loss(logits, label="click"):
    known = [at for at, row in enumerate(ROWS) if row[label]]
    truth = torch.tensor([float(ROWS[at][label]) for at in known], dtype=torch.float64)
    logits = logits.flatten()[known]
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="sum")


def item_loss(users, targets, histories, vectors_of):
    candidates = sorted(set(targets))
    counts = Counter(row["item"] for row in ROWS)
    shares = torch.tensor([counts[name] / len(ROWS) for name in candidates], dtype=torch.float64)
    scores = users @ vectors_of(candidates).T - torch.log(1 - torch.exp(-len(targets) * shares))
    had = [
        [name in history and name != target for name in candidates]
        for history, target in zip(histories, targets, strict=True)
    ]
    scores = scores.masked_fill(torch.tensor(had), -torch.inf)
    right = torch.tensor([candidates.index(name) for name in targets])
    return functional.cross_entropy(scores, right, reduction="sum"), len(targets)


def retrieval(twin):
    sums = []
    for row in ROWS:
        rows = twin.rows("embedding", "item", twin.recent(row)).flip(0)
        sums.append(twin.setting("history_decay") ** torch.arange(len(rows)).double() @ rows)
    users = functional.normalize(torch.stack(sums) + twin.column("embedding", "town"))
    return item_loss(
        users / twin.setting("temperature"),
        [row["item"] for row in ROWS],
        [row["history"].split() for row in ROWS],
        lambda names: functional.normalize(twin.items("embedding", names)),
    )


def sasrec(twin):
    users, targets, histories = [], [], []
    for row in ROWS:
        if not (recent := twin.recent(row)):
            continue
        x = twin.norm("scaled", twin.placed("placed", twin.rows("embedding", "item", recent)))
        x = twin.norm("mixed_scaled", x + twin.attention("attended", x))
        users.append(functional.normalize(x + twin.linear("change", twin.deep("hidden", x))))
        targets += [*recent[1:], row["item"]]
        had = row["history"].split()
        histories += [had[: len(had) - later] for later in reversed(range(len(recent)))]
    return item_loss(
        torch.cat(users) / twin.setting("temperature"),
        targets,
        histories,
        lambda names: functional.normalize(twin.items("embedding", names)),
    )


def din(twin):
    candidates = twin.column("embedding", "item")
    interests = []
    for row, candidate in zip(ROWS, candidates, strict=True):
        recent = twin.rows("embedding", "item", twin.recent(row))
        judged = twin.placed("placed", twin.linear("judged", candidate * recent)).relu()
        interests.append((twin.linear("attention", judged) * recent).sum(0))
    interest = torch.stack(interests)
    others = [twin.column("embedding", name) for name in ("town", "brand")]
    features = torch.cat([candidates, interest, interest * candidates, *others], 1)
    return label_loss(twin.linear("logit", twin.deep("hidden", features))), len(ROWS)


def dcn(twin):
    cross = features = twin.fields("embedding").flatten(1)
    for name in "map_1", "map_2":
        cross = features * twin.linear(name, cross) + cross
    both = torch.cat([cross, twin.deep("hidden", features)], 1)
    return label_loss(twin.linear("logit", both)), len(ROWS)


def mmoe(twin):
    features = twin.fields("embedding").flatten(1)
    experts = twin.deep("experts", features).view(len(ROWS), int(twin.setting("inner")), -1)
    loss = 0
    for label in "click", "buy":
        shares = twin.linear(f"gate_{label}", features).softmax(1)
        hidden = twin.deep(f"hidden_{label}", torch.einsum("re,rew->rw", shares, experts))
        loss += label_loss(twin.linear(f"logit_{label}", hidden), label)
    return loss, len(ROWS)


def ffm(twin):
    x = twin.fields("embedding").view(len(ROWS), 4, 4, -1)
    pairs = torch.einsum("rfgk,rgfk->rfg", x, x).triu(1).sum((1, 2))
    linear = twin.fields("weights").sum((1, 2)) + twin.weights["linear.bias"][0]
    return label_loss(pairs + linear), len(ROWS)


CLICKS = ["--label", "click", "--ignore", "buy"]
FLAGS = {
    retrieval: ["--user-features", "town", "--item-features", "brand"],
    sasrec: ["--item-features", "brand"],
    din: CLICKS,
    dcn: CLICKS,
    mmoe: ["--labels", "click,buy"],
    ffm: CLICKS,
}


@pytest.mark.parametrize("loss_of", FLAGS, ids=lambda twin: twin.__name__)
def test_a_model_has_the_loss_and_the_gradients_of_its_twin(here, loss_of):
    with open("rows.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(ROWS[0]))
        writer.writeheader()
        writer.writerows(ROWS)
    # The twins draw nothing at random, and train all their weights alike.
    graph = (MODELS / f"{loss_of.__name__}.txtpb").read_text()
    graph = re.sub(r"\b(rate|negatives|l2): [\d.e-]+", r"\1: 0", graph)
    graph = re.sub(r"\brate_factor: [\d.]+", "", graph)
    # With small embeddings, some gradients would be lost in the rounding of the weights.
    graph = re.sub(r"\binit_range: [\d.]+", "init_range: 0.5", graph)
    Path("graph.txtpb").write_text(graph)

    train = ["train", "--train", "rows.csv", "--threads", 1, "--schedule", "constant"]
    columns = ["--item", "item", "--history", "history", *FLAGS[loss_of]]
    start = ["--model", "graph.txtpb", "--batch-size", 16, "--passes", 2]
    here.cli(*train, *columns, *start, "--output", "before")
    step = ["--optimizer", "sgd", "--learning-rate", 1, "--batch-size", len(ROWS), "--passes", 1]
    summary = here.cli(*train, *step, "--init-from", "before", "--output", "after")

    twin = Twin(troupe.load("before"), graph)
    loss, examples = loss_of(twin)
    assert summary["train"]["loss"] == pytest.approx(loss.item() / examples, rel=1e-4)
    (loss / len(ROWS)).backward()
    after = troupe.load("after").tables
    for name, weights in twin.weights.items():
        expected = weights.grad.numpy()
        largest = np.abs(expected).max()
        assert largest > 1e-5, name
        change = twin.tables[name].values - after[name].values
        np.testing.assert_allclose(change, expected, atol=1e-3 * largest, err_msg=name)
